/* What the BPF program and user space share.
 *
 * The kernel knows processes by name. It announces a name that it has not met,
 * user space answers with a slot, and from then on every call of every process
 * of that name is added to the slot. No process ID crosses the border, so
 * neither their reuse nor a PID namespace can misplace a call. */
#ifndef SYSCALLS_LIVE_PROBE_MAPS_H
#define SYSCALLS_LIVE_PROBE_MAPS_H

#include "base/histogram.h"
#include "syscalls/call_table.h"

#define PROBE_CALL_NUMBERS 512
#define PROBE_MAX_NAMES 8192
#define PROBE_MAX_PROCESSES 16384 /* that use an RDMA device */
#define PROBE_MAX_THREADS 32768
#define PROBE_MAX_DEVICES 4096

/* Answers that are not slots. */
#define PROBE_PENDING (UINT32_MAX - 1)
#define PROBE_IGNORED UINT32_MAX

/* The name of a process's first thread, padded with zeros. */
union probe_name {
  char text[16];
  uint64_t words[2];
};

/* Fixed before the program loads. */
struct probe_settings {
  struct call_rule rules[PROBE_CALL_NUMBERS];
  uint32_t cpus;
  bool rdma_users_only;
};

/* Which table had no room. */
enum probe_overflow {
  OVERFLOW_NAMES,
  OVERFLOW_PROCESSES,
  OVERFLOW_THREADS,
  OVERFLOW_KINDS
};

struct probe_status {
  uint64_t overflows[OVERFLOW_KINDS];
  uint64_t own_pid; /* as the kernel numbers it */
};

/* One for each slot and CPU, on cache lines of its own. */
struct probe_sums {
  struct probe_kind_sums {
    uint64_t errors, time, bytes, max;
  } kinds[CALL_KINDS];
};

/* One for each slot and kind: too large to keep for every CPU. */
struct probe_buckets {
  uint64_t counts[HISTOGRAM_BUCKETS];
};

/* histogram_bucket, for a machine that cannot count leading zeros. */
static inline uint64_t probe_bucket(uint64_t value) {
  if (value >> HISTOGRAM_TOP_BIT)
    return HISTOGRAM_BUCKETS - 1;
  uint64_t shift = 0;
  for (uint64_t step = 32; step > 0; step /= 2) {
    /* Without a branch, so that the verifier has one path to follow. */
    uint64_t is_wider = -(value >> (HISTOGRAM_STEP_BITS + step)) >> 63;
    value >>= step * is_wider;
    shift += step * is_wider;
  }
  return (shift << HISTOGRAM_STEP_BITS) + value;
}

#endif
