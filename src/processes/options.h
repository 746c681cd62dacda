/* What the resource scan finds out, and how it is summed. */
#ifndef PROCESSES_OPTIONS_H
#define PROCESSES_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

/* What the processes of one instance have in common. */
enum process_grouping { GROUP_BY_NAME, GROUP_BY_JOB, GROUP_BY_PID };

/* To list the processes on ports, `interval` is all that needs to be set. */
struct processes_options {
  uint64_t interval; /* between scans, if they are quick enough */
  enum process_grouping grouping;
  unsigned limit; /* how many instances there may be */
  bool per_port;
  /* The inventory must scan PORT_SAMPLER_SETS for this. */
  bool traffic;
  bool
      bind_counters; /* with `traffic`; the only option that changes a device */
  unsigned set_limit; /* per-QP counter sets on a port; 0 for any number */
};

#endif
