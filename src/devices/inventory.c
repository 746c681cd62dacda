#include "devices/inventory.h"

#include "base/clock.h"
#include "base/log.h"
#include "devices/tracked_device.h"
#include "kernel/sysfs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_JOB_WAIT SECOND
/* Replace a device, open it, scan it, read it. */
#define PASSES 4

struct inventory {
  struct inventory_status status;
  struct tracked_device **entries;
  size_t capacity;
  struct rounds rounds;
  struct pool_job list;
  struct device_listing listing;
  int list_status;
  struct retry list_retry;
  bool has_listed, refusal_logged;
  struct tracked_device *retired; /* waiting for their last job */
};

static void run_list(struct pool_job *job, struct sockets *sockets) {
  struct inventory *inventory =
      (void *)((char *)job - offsetof(struct inventory, list));
  (void)sockets;
  inventory->list_status =
      device_list(inventory->rounds.options, &inventory->listing);
}

struct inventory *inventory_create(const struct device_options *options,
                                   const struct planner *planner,
                                   uint64_t interval) {
  uint64_t timeout =
      MIN_OF(MAX_OF(interval / 20, 5 * MILLISECOND), 200 * MILLISECOND);
  struct inventory *inventory = calloc(1, sizeof(*inventory));
  struct pool *pool = inventory != NULL ? pool_create(timeout) : NULL;
  if (pool == NULL) {
    free(inventory);
    return NULL;
  }
  inventory->list.run = run_list;
  inventory->rounds = (struct rounds){.options = options,
                                      .planner = *planner,
                                      .pool = pool,
                                      .interval = interval};
  return inventory;
}

/* Where the name is, or would go. */
static size_t position_of(const struct inventory *inventory, const char *name) {
  size_t low = 0, high = inventory->status.count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (strverscmp(inventory->entries[middle]->entry.listed.name, name) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static struct tracked_device *insert(struct inventory *inventory, size_t at,
                                     const struct listed_device *listed) {
  struct tracked_device *tracked = NULL;
  if (array_reserve(&inventory->entries, &inventory->capacity,
                    inventory->status.count + 1,
                    sizeof(struct tracked_device *)) == 0)
    tracked = tracked_device_create(&inventory->rounds, listed,
                                  inventory->has_listed);
  if (tracked == NULL) {
    inventory->status.is_complete = false;
    return NULL;
  }
  memmove(&inventory->entries[at + 1], &inventory->entries[at],
          (inventory->status.count++ - at) * sizeof(struct tracked_device *));
  inventory->entries[at] = tracked;
  return tracked;
}

static void retire(struct inventory *inventory, size_t at) {
  struct tracked_device *tracked = inventory->entries[at];
  memmove(&inventory->entries[at], &inventory->entries[at + 1],
          (--inventory->status.count - at) * sizeof(struct tracked_device *));
  tracked->next_retired = inventory->retired;
  inventory->retired = tracked;
}

static void free_retired(struct inventory *inventory) {
  for (struct tracked_device **link = &inventory->retired; *link != NULL;) {
    struct tracked_device *tracked = *link;
    if (tracked_device_is_busy(tracked)) {
      link = &tracked->next_retired;
    } else {
      *link = tracked->next_retired;
      tracked_device_destroy(tracked, &inventory->rounds);
    }
  }
}

static void follow_listing(struct inventory *inventory) {
  const struct device_listing *listing = &inventory->listing;
  uint64_t round = inventory->rounds.number;
  inventory->status.is_complete = true;
  for (size_t i = 0; i < listing->count; i++) {
    const struct listed_device *listed = &listing->items[i];
    size_t at = position_of(inventory, listed->name);
    struct tracked_device *tracked =
        at < inventory->status.count ? inventory->entries[at] : NULL;
    if (tracked == NULL ||
        strcmp(tracked->entry.listed.name, listed->name) != 0) {
      tracked = insert(inventory, at, listed);
    } else if (tracked->entry.listed.inode != listed->inode) {
      retire(inventory, at);
      tracked = insert(inventory, at, listed);
    }
    if (tracked != NULL)
      tracked->listed_in = round;
  }
  for (size_t at = inventory->status.count; at-- > 0;)
    if (inventory->entries[at]->listed_in != round)
      retire(inventory, at);

  if (listing->refused > 0 && !inventory->refusal_logged)
    log_warning("%zu devices are left out: the limits are %d devices and names "
                "of %d bytes.",
                listing->refused, DEVICE_LIMIT, NAME_SIZE - 1);
  inventory->status.left_out = listing->refused;
  inventory->refusal_logged = listing->refused > 0;
}

static void list_devices(struct inventory *inventory, uint64_t deadline) {
  struct rounds *rounds = &inventory->rounds;
  if (inventory->list.state == JOB_IDLE) {
    pool_submit(rounds->pool, &inventory->list);
    pool_wait(rounds->pool, deadline, LONGEST_JOB_WAIT);
  }
  inventory->status.list_error = -ETIMEDOUT;
  if (!pool_take(&inventory->list))
    return;

  int status = inventory->status.list_error = inventory->list_status;
  if (status != 0 && retry_failed(&inventory->list_retry, rounds->start))
    log_warning("Cannot list the devices under %s: %s.",
                rounds->options->sysfs_root, error_text(status));
  else if (status == 0 && retry_succeeded(&inventory->list_retry))
    log_notice("The devices can be listed again.");

  if (status == 0 || sysfs_is_absent(status)) {
    follow_listing(inventory);
    inventory->has_listed = true;
  } else {
    rounds->errors++;
  }
}

static void harvest(struct inventory *inventory) {
  for (size_t at = inventory->status.count; at-- > 0;) {
    struct tracked_device *tracked = inventory->entries[at];
    if (!tracked_device_harvest(tracked, &inventory->rounds)) {
      retire(inventory, at);
      insert(inventory, at, &tracked->entry.listed);
    }
  }
}

static void run_round(struct inventory *inventory, uint64_t time, bool read) {
  struct rounds *rounds = &inventory->rounds;
  rounds->number++;
  rounds->start = clock_now();
  for (size_t i = 0; i < inventory->status.count; i++)
    tracked_device_begin_round(inventory->entries[i]);
  list_devices(inventory, rounds->start + time / 2);

  /* A job that was late for the last round may have its values now. */
  harvest(inventory);
  for (int pass = 0; pass < PASSES; pass++) {
    unsigned jobs = 0;
    for (size_t i = 0; i < inventory->status.count; i++)
      jobs += tracked_device_submit(inventory->entries[i], rounds, read);
    if (jobs == 0)
      break;
    pool_wait(rounds->pool, rounds->start + time, LONGEST_JOB_WAIT);
    harvest(inventory);
  }

  for (size_t i = 0; i < inventory->status.count; i++)
    tracked_device_end_round(inventory->entries[i], rounds);
  free_retired(inventory);
}

void inventory_discover(struct inventory *inventory, uint64_t time) {
  run_round(inventory, time, false);
}

void inventory_round(struct inventory *inventory) {
  run_round(inventory, inventory->rounds.interval / 2, true);
}

void inventory_whole_round(struct inventory *inventory, uint64_t stall_time) {
  run_round(inventory, 2 * stall_time, true);
}

void inventory_request_scan(struct inventory *inventory, size_t index) {
  for (size_t id = 0; id < READ_JOB_COUNT; id++)
    inventory->entries[index]->lanes[id].scan.due = 0;
}

struct inventory_status inventory_status(const struct inventory *inventory) {
  struct inventory_status status = inventory->status;
  status.options = inventory->rounds.options;
  status.interval = inventory->rounds.interval;
  status.start = inventory->rounds.start;
  status.errors = inventory->rounds.errors;
  return status;
}

const struct device_entry *inventory_at(const struct inventory *inventory,
                                        size_t index) {
  return index < inventory->status.count ? &inventory->entries[index]->entry
                                         : NULL;
}

bool inventory_next_port(const struct inventory *inventory,
                         struct port_iterator *at) {
  for (; (at->entry = inventory_at(inventory, at->entry_index)) != NULL;
       at->entry_index++, at->node_index = 0) {
    const struct device *device = at->entry->device;
    if (device != NULL && ++at->node_index < device->node_count) {
      at->port = &device->nodes[at->node_index];
      return true;
    }
  }
  return false;
}

bool inventory_destroy(struct inventory *inventory, uint64_t deadline) {
  if (!pool_destroy(inventory->rounds.pool, deadline))
    return false;
  while (inventory->status.count > 0)
    retire(inventory, inventory->status.count - 1);
  for (struct tracked_device *tracked = inventory->retired, *next;
       tracked != NULL; tracked = next) {
    next = tracked->next_retired;
    tracked_device_destroy(tracked, &inventory->rounds);
  }
  free(inventory->entries);
  free(inventory->listing.items);
  free(inventory);
  return true;
}
