/* Sums and latencies of events, and their series. Not thread-safe. */
#ifndef NIXL_TALLY_H
#define NIXL_TALLY_H

#include "base/histogram.h"
#include "base/sample.h"
#include "nixl/source.h"

/* NIXL's 18 bounds, and infinity. */
#define TALLY_BUCKETS 19

/* Since the start. All zero is an empty one. */
struct tally {
  uint64_t sums[EVENT_UNKNOWN];
  uint64_t buckets[EVENT_TIMES][TALLY_BUCKETS]; /* not cumulative */
  uint64_t unknown_events;
  uint64_t ring_full;
  uint64_t ring_resets;
};

/* Since the last round. All zero is an empty one. */
struct latencies {
  struct histogram times[EVENT_TIMES];
};

/* `latencies` may be NULL. A value of 2^63 or more is no real size or time, and
 * would turn its sum back: that event counts as unknown. */
void tally_add(struct tally *tally, struct latencies *latencies,
               const struct slots *slots);

/* Counts full rings and restarts. */
void tally_hear(struct tally *tally, enum source_news news);

/* Adds the series of one instance to the batch, and empties `latencies`. */
void tally_report(const struct tally *tally, struct latencies *latencies,
                  bool with_buckets, const char *instance, struct batch *batch);

#endif
