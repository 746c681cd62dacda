# <Processes> and rdmastat ps.

# This test plays the kernel's lists and the inventory, and makes calls fail.
PROCESSES_FAKES := restrack_count restrack_dump task_has_ended inventory_at inventory_status
$(BUILD)/unit/test_processes_scan: private EXTRA_LIBS = $(FAILING_CALLS:%=-Wl,--wrap=%) \
	$(PROCESSES_FAKES:%=-Wl,--wrap=%)
