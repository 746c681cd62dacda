/* Sums and latencies of events, and their series. Not thread-safe. */
#ifndef NIXL_TOTALS_H
#define NIXL_TOTALS_H

#include "base/histogram.h"
#include "base/sample.h"
#include "nixl/ring_file.h"

/* NIXL's 18 bounds, and infinity. */
#define TOTALS_BUCKETS 19

#define TOTALS_SIZES 5

/* Of joined transfers. All zero is an empty one. */
struct transfer_totals {
  struct size_totals {
    uint64_t count, bytes, time;
  } sizes[TOTALS_SIZES];
  uint64_t slow;
};

/* Which series there are beside the usual ones. */
struct totals_series {
  bool buckets, sizes, slow;
};

/* Since the start. All zero is an empty one. */
struct nixl_totals {
  uint64_t sums[EVENT_UNKNOWN];
  uint64_t buckets[EVENT_TIMES][TOTALS_BUCKETS]; /* not cumulative */
  uint64_t unknown_events;
  uint64_t ring_full;
  uint64_t ring_resets;
  struct transfer_totals transfers;
};

/* Since the last round. All zero is an empty one. */
struct nixl_latencies {
  struct histogram times[EVENT_TIMES];
};

/* `latencies` may be NULL. An event that is not usable counts as unknown. */
void totals_add(struct nixl_totals *totals, struct nixl_latencies *latencies,
                const struct ring_entries *entries);

/* Counts a whole transfer in its size class. */
void totals_add_transfer(struct transfer_totals *totals,
                         const struct nixl_transfer *transfer);

void totals_merge_transfers(struct transfer_totals *into,
                            const struct transfer_totals *from);

/* Such as "64k_1m": over 64 KiB, and up to 1 MiB. */
const char *totals_size_name(size_t size);

/* Counts full rings and restarts. */
void totals_count_change(struct nixl_totals *totals, enum ring_change change);

/* Adds the series of one instance to the batch, and empties `latencies`. */
void totals_report(const struct nixl_totals *totals,
                   struct nixl_latencies *latencies,
                   struct totals_series series, const char *instance,
                   struct batch *batch);

#endif
