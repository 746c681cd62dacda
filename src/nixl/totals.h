/* Sums and latencies of events, and their series. Not thread-safe. */
#ifndef NIXL_TOTALS_H
#define NIXL_TOTALS_H

#include "base/histogram.h"
#include "base/sample.h"
#include "nixl/ring_file.h"

/* NIXL's 18 bounds, and infinity. */
#define TOTALS_BUCKETS 19

/* Since the start. All zero is an empty one. */
struct nixl_totals {
  uint64_t sums[EVENT_UNKNOWN];
  uint64_t buckets[EVENT_TIMES][TOTALS_BUCKETS]; /* not cumulative */
  uint64_t unknown_events;
  uint64_t ring_full;
  uint64_t ring_resets;
};

/* Since the last round. All zero is an empty one. */
struct nixl_latencies {
  struct histogram times[EVENT_TIMES];
};

/* `latencies` may be NULL. A value of 2^63 or more is no real size or time, and
 * would turn its sum back: that event counts as unknown. */
void totals_add(struct nixl_totals *totals, struct nixl_latencies *latencies,
                const struct ring_entries *entries);

/* Counts full rings and restarts. */
void totals_count_change(struct nixl_totals *totals, enum ring_change change);

/* Adds the series of one instance to the batch, and empties `latencies`. */
void totals_report(const struct nixl_totals *totals,
                   struct nixl_latencies *latencies, bool with_buckets,
                   const char *instance, struct batch *batch);

#endif
