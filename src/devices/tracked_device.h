/* One name in the inventory: the device behind it, its jobs, and when each of
 * them is due. Only the thread that runs the rounds makes these calls. */
#ifndef DEVICES_TRACKED_DEVICE_H
#define DEVICES_TRACKED_DEVICE_H

#include "devices/inventory.h"
#include "devices/pool.h"
#include "devices/read_job.h"

/* What all entries share. */
struct rounds {
  const struct device_options *options;
  struct planner planner;
  struct pool *pool;
  uint64_t interval;
  uint64_t number; /* of the current round */
  uint64_t start;
  uint64_t errors;
  uint64_t versions; /* given out so far */
};

/* When to look again: soon at first, and then about once a minute. */
struct schedule {
  uint64_t due;
  uint64_t delay;
};

struct scheduled_job {
  struct pool_job job;
  struct read_job lane;
  struct schedule scan;
  uint64_t round; /* the last one in which it was sent to read */
};

struct tracked_device {
  struct pool_job open; /* finds out which device the name stands for */
  struct device_entry entry;

  const struct device_options *options;
  struct device *opened;
  int open_status;
  struct schedule reopen;
  struct retry open_retry;
  bool is_new, stall_logged;
  struct scheduled_job lanes[READ_JOB_COUNT];
  uint64_t listed_in; /* the last round whose listing had it */
  struct tracked_device *next_retired;
};

/* `is_new` means that it has only just appeared, and may still be growing. */
struct tracked_device *tracked_device_create(const struct rounds *rounds,
                                             const struct listed_device *listed,
                                             bool is_new);

/* Forgets the last round's values. */
void tracked_device_begin_round(struct tracked_device *tracked);

/* Submits the jobs that are due; reads only if `read`. Returns their number. */
unsigned tracked_device_submit(struct tracked_device *tracked,
                               struct rounds *rounds, bool read);

/* Takes over what finished jobs found. Returns false if the entry is to be
 * replaced, because its name now stands for another device. */
bool tracked_device_harvest(struct tracked_device *tracked,
                            struct rounds *rounds);

/* Notes and logs whether a job is late. */
void tracked_device_end_round(struct tracked_device *tracked,
                              const struct rounds *rounds);

bool tracked_device_is_busy(const struct tracked_device *tracked);

/* No job of the entry may be running. */
void tracked_device_destroy(struct tracked_device *tracked,
                            const struct rounds *rounds);

#endif
