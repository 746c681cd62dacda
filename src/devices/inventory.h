/* Every selected device of the host, kept up to date round by round. Workers do
 * all the reading, so no call waits long. One thread at a time makes the calls.
 */
#ifndef DEVICES_INVENTORY_H
#define DEVICES_INVENTORY_H

#include "devices/device_entry.h"

struct inventory {
  /* After a round. An entry's `device`, `plan`, `is_unknown` and
   * `stalled_since` are for the owner to read. */
  struct device_entry **entries; /* in natural order: mlx5_2 before mlx5_10 */
  size_t count;
  bool is_complete; /* every name in sysfs has an entry */
  struct rounds rounds;

  size_t capacity;
  struct pool_job list;
  struct device_listing listing;
  int list_status;
  struct retry list_retry;
  bool has_listed, refusal_logged;
  struct device_entry *retired; /* waiting for their last job */
};

/* `interval` is the time between rounds. Returns NULL without memory. */
struct inventory *inventory_create(const struct device_options *options,
                                   const struct planner *planner,
                                   uint64_t interval);

/* Finds the devices and their readings ahead of the first round. */
void inventory_discover(struct inventory *inventory);

/* Follows changes, and reads what is needed. Takes at most half an interval,
 * and waits at most a second for any one job. */
void inventory_round(struct inventory *inventory);

/* Returns false if a read still blocks at the deadline. Nothing is freed then,
 * and the options must stay alive. */
bool inventory_destroy(struct inventory *inventory, uint64_t deadline);

#endif
