/* How a job shows that it is slow, and not stuck. */
#ifndef DEVICES_PROGRESS_H
#define DEVICES_PROGRESS_H

#include "base/clock.h"

#include <stdatomic.h>
#include <stddef.h>

/* The job's thread writes it, and any thread may read it. */
struct progress {
  _Atomic uint64_t time; /* when the job started, or its last read returned */
  _Atomic uint64_t took; /* how long that read took */
};

static inline uint64_t progress_age(const struct progress *progress,
                                    uint64_t now) {
  uint64_t time = progress->time;
  return now > time ? now - time : 0;
}

/* Notes that a read has returned, and gives the time. Takes NULL too. */
static inline uint64_t progress_note(struct progress *progress) {
  uint64_t now = clock_now();
  if (progress != NULL) {
    atomic_store_explicit(&progress->took, progress_age(progress, now),
                          memory_order_relaxed);
    atomic_store_explicit(&progress->time, now, memory_order_relaxed);
  }
  return now;
}

#endif
