# These tests stand between our code and calls that can fail, or need a device.

FAILING_CALLS := malloc calloc reallocarray strdup open pthread_create
$(BUILD)/unit/test_health_doctor: private EXTRA_LIBS = $(FAILING_CALLS:%=-Wl,--wrap=%)
$(BUILD)/unit/test_health_day: private EXTRA_LIBS = $(FAILING_CALLS:%=-Wl,--wrap=%) \
	-Wl,--wrap=clock_now
