# <Processes> and rdmastat ps.

.PHONY: check-jobs deps-jobs

# These tests play the kernel, and make calls fail.
PROCESSES_FAKES := restrack_count restrack_dump task_has_ended
$(BUILD)/unit/test_processes_scan: private EXTRA_LIBS = $(patsubst %,-Xlinker --wrap=%, \
	$(FAILING_CALLS) $(PROCESSES_FAKES) inventory_at inventory_status)
$(BUILD)/unit/test_processes_traffic: private EXTRA_LIBS = $(patsubst %,-Xlinker --wrap=%, \
	$(FAILING_CALLS) $(PROCESSES_FAKES) netlink_exchange task_process task_name task_job)

# Slurm, thousands of QPs and slow scans take too long for `make check`.
SLURM_SERVERS := munge slurmctld slurmd
deps-jobs:
	@NOT_AT_BOOT='$(SLURM_SERVERS)' scripts/install-packages $(SLURM_SERVERS) slurm-client procps
check-jobs:
	@$(SUBMAKE) programs
	tests/kernel/guest -- $(PYTEST) tests/jobs $(TESTS)
