/* One name in the inventory: the device behind it, its jobs, and when each of
 * them is due. Only the thread that runs the rounds makes these calls. */
#ifndef DEVICES_DEVICE_ENTRY_H
#define DEVICES_DEVICE_ENTRY_H

#include "devices/device.h"
#include "devices/pool.h"
#include "devices/read_job.h"

/* How the owner of the inventory says which readings it needs. */
struct planner {
  unsigned sets; /* the SET_BITs that are worth scanning */
  /* Called whenever a device's readings change. Sets `needed` on them, and
   * returns the owner's plan for the device, or NULL to be called again. */
  void *(*plan)(struct device *device, void *context);
  void (*free_plan)(void *plan);
  void *context;
};

/* What all entries share. */
struct rounds {
  const struct device_options *options;
  struct planner planner;
  struct pool *pool;
  uint64_t interval;
  uint64_t number; /* of the current round */
  uint64_t start;
  uint64_t errors;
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

struct device_entry {
  struct pool_job open; /* finds out which device the name stands for */
  struct listed_device listed;
  struct device *device; /* NULL until it is open, and if it is not selected */
  void *plan;
  bool is_unknown; /* it could not yet be told whether there is a device */
  uint64_t stalled_since; /* when a job that is late was sent; otherwise 0 */

  const struct device_options *options;
  struct device *opened;
  int open_status;
  struct schedule reopen;
  struct retry open_retry;
  bool is_new, stall_logged;
  struct scheduled_job lanes[READ_JOB_COUNT];
  uint64_t listed_in; /* the last round whose listing had it */
  struct device_entry *next_retired;
};

/* `is_new` means that it has only just appeared, and may still be growing. */
struct device_entry *device_entry_create(const struct rounds *rounds,
                                         const struct listed_device *listed,
                                         bool is_new);

/* Forgets the last round's values. */
void device_entry_begin_round(struct device_entry *entry);

/* Submits the jobs that are due; reads only if `read`. Returns their number. */
unsigned device_entry_submit(struct device_entry *entry, struct rounds *rounds,
                             bool read);

/* Takes over what finished jobs found. Returns false if the entry is to be
 * replaced, because its name now stands for another device. */
bool device_entry_harvest(struct device_entry *entry, struct rounds *rounds);

/* Notes and logs whether a job is late. */
void device_entry_end_round(struct device_entry *entry,
                            const struct rounds *rounds);

bool device_entry_is_busy(const struct device_entry *entry);

/* No job of the entry may be running. */
void device_entry_destroy(struct device_entry *entry,
                          const struct rounds *rounds);

#endif
