# The test of NIXL's failure paths stands between our code and these calls.

NIXL_FAILING_CALLS = $(FAILING_CALLS) openat fdopendir readdir glob pread mmap
$(BUILD)/unit/test_nixl_faults: private EXTRA_LIBS = $(NIXL_FAILING_CALLS:%=-Wl,--wrap=%)
