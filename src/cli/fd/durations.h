/* A histogram that keeps only the buckets in use, in four bytes each. A whole
 * one takes 10 KiB, and most processes in a trace make a few calls. */
#ifndef CLI_FD_DURATIONS_H
#define CLI_FD_DURATIONS_H

#include "base/histogram.h"

#include <stdbool.h>

/* All zero is empty. */
struct fd_durations {
  struct fd_bucket *buckets; /* in rising order; a full one gets a second */
  uint32_t count, capacity;
  uint64_t max;
};

/* Returns false if there is no memory. */
bool fd_durations_add(struct fd_durations *durations, uint64_t duration);

void fd_durations_expand(const struct fd_durations *durations,
                         struct histogram *histogram);

void fd_durations_free(struct fd_durations *durations);

#endif
