# These tests stand between our code and calls that can fail, or need a device.

FAILING_CALLS := malloc calloc reallocarray strdup open pthread_create
$(BUILD)/unit/test_health_checkup: private EXTRA_LIBS = $(FAILING_CALLS:%=-Wl,--wrap=%)

FAKED_CALLS := sysfs_is_live nldev_find_device restrack_count restrack_dump task_has_ended
$(BUILD)/unit/test_processes_sweep: private EXTRA_LIBS = $(FAILING_CALLS:%=-Wl,--wrap=%) \
	$(FAKED_CALLS:%=-Wl,--wrap=%)
