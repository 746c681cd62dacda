/* The totals of a group of calls, and the series that they become. */
#ifndef SYSCALLS_CALL_TOTALS_H
#define SYSCALLS_CALL_TOTALS_H

#include "base/histogram.h"
#include "base/sample.h"
#include "syscalls/call_table.h"

/* The instance for the names that exceed a limit, and the limit's range. */
#define CALL_TOTALS_OTHER "syscalls_other"
#define CALL_TOTALS_DEFAULT_LIMIT 50
#define CALL_TOTALS_MAX_LIMIT 1000

/* No report has more samples. */
#define CALL_TOTALS_MAX_SERIES (7 * CALL_KINDS)

struct kind_totals {
  uint64_t calls;
  uint64_t errors;
  uint64_t time;
  uint64_t bytes;
  struct histogram durations; /* since the last report */
};

/* All zero is no calls. It takes 60 KiB. */
struct call_totals {
  struct kind_totals kinds[CALL_KINDS];
};

/* Likewise, in 90 KiB. */
struct verb_totals {
  struct kind_totals verbs[VERBS];
};

void call_totals_add(struct kind_totals *totals, uint64_t duration, bool failed,
                     uint64_t bytes);

void call_totals_merge(struct kind_totals *into,
                       const struct kind_totals *from);

/* The instance for processes of this name. Names that collide share one. */
void call_totals_instance(char instance[NAME_SIZE], const char *process);

/* Both add every counter, and the percentiles of what had a call since the last
 * report. `kinds` has a CALL_BIT for each kind to report. */
void call_totals_report(struct call_totals *totals, unsigned kinds,
                        const char *instance, struct batch *batch);
void verb_totals_report(struct verb_totals *totals, const char *instance,
                        struct batch *batch);

#endif
