# These tests stand between our code and calls that can fail, or need a device.

$(BUILD)/unit/test_health_doctor: private EXTRA_LIBS = $(FAILING_CALLS:%=-Wl,--wrap=%)
$(BUILD)/unit/test_health_day: private EXTRA_LIBS = $(FAILING_CALLS:%=-Wl,--wrap=%) \
	-Wl,--wrap=clock_now
