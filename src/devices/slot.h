/* One name in the inventory: the device behind it, its jobs, and when each of
 * them is due. Only the thread that runs the rounds makes these calls. */
#ifndef DEVICES_SLOT_H
#define DEVICES_SLOT_H

#include "devices/device.h"
#include "devices/lane.h"
#include "devices/pool.h"

/* How the owner of the inventory says which readings it needs. */
struct planner {
  unsigned banks; /* the BANK_BITs that are worth surveying */
  /* Called whenever a device's readings change. Sets `needed` on them, and
   * returns the owner's plan for the device, or NULL to be called again. */
  void *(*plan)(struct device *device, void *context);
  void (*free_plan)(void *plan);
  void *context;
};

/* What all slots share. */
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

struct lane_job {
  struct job job;
  struct lane lane;
  struct schedule survey;
  uint64_t round; /* the last one in which it was sent to read */
};

struct slot {
  struct job open; /* finds out which device the name stands for */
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
  struct lane_job lanes[LANE_COUNT];
  uint64_t listed_in; /* the last round whose listing had it */
  struct slot *next_retired;
};

/* `is_new` means that it has only just appeared, and may still be growing. */
struct slot *slot_create(const struct rounds *rounds,
                         const struct listed_device *listed, bool is_new);

/* Forgets the last round's values. */
void slot_begin_round(struct slot *slot);

/* Submits the jobs that are due; reads only if `read`. Returns their number. */
unsigned slot_submit(struct slot *slot, struct rounds *rounds, bool read);

/* Takes over what finished jobs found. Returns false if the slot is to be
 * replaced, because its name now stands for another device. */
bool slot_harvest(struct slot *slot, struct rounds *rounds);

/* Notes and logs whether a job is late. */
void slot_end_round(struct slot *slot, const struct rounds *rounds);

bool slot_is_busy(const struct slot *slot);

/* No job of the slot may be running. */
void slot_destroy(struct slot *slot, const struct rounds *rounds);

#endif
