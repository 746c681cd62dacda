#include "devices/inventory.h"

#include "base/clock.h"
#include "base/log.h"
#include "kernel/sysfs.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_JOB_WAIT SECOND
#define DISCOVERY_TIME (2 * SECOND)
/* Replace a device, open it, scan it, read it. */
#define PASSES 4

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
  size_t low = 0, high = inventory->count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (strverscmp(inventory->entries[middle]->listed.name, name) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static struct device_entry *insert(struct inventory *inventory, size_t at,
                                   const struct listed_device *listed) {
  struct device_entry *entry = NULL;
  if (array_reserve(&inventory->entries, &inventory->capacity,
                    inventory->count + 1, sizeof(struct device_entry *)) == 0)
    entry =
        device_entry_create(&inventory->rounds, listed, inventory->has_listed);
  if (entry == NULL) {
    inventory->is_complete = false;
    return NULL;
  }
  memmove(&inventory->entries[at + 1], &inventory->entries[at],
          (inventory->count++ - at) * sizeof(struct device_entry *));
  inventory->entries[at] = entry;
  return entry;
}

static void retire(struct inventory *inventory, size_t at) {
  struct device_entry *entry = inventory->entries[at];
  memmove(&inventory->entries[at], &inventory->entries[at + 1],
          (--inventory->count - at) * sizeof(struct device_entry *));
  entry->next_retired = inventory->retired;
  inventory->retired = entry;
}

static void free_retired(struct inventory *inventory) {
  for (struct device_entry **link = &inventory->retired; *link != NULL;) {
    struct device_entry *entry = *link;
    if (device_entry_is_busy(entry)) {
      link = &entry->next_retired;
    } else {
      *link = entry->next_retired;
      device_entry_destroy(entry, &inventory->rounds);
    }
  }
}

static void follow_listing(struct inventory *inventory) {
  const struct device_listing *listing = &inventory->listing;
  uint64_t round = inventory->rounds.number;
  inventory->is_complete = true;
  for (size_t i = 0; i < listing->count; i++) {
    const struct listed_device *listed = &listing->items[i];
    size_t at = position_of(inventory, listed->name);
    struct device_entry *entry =
        at < inventory->count ? inventory->entries[at] : NULL;
    if (entry == NULL || strcmp(entry->listed.name, listed->name) != 0) {
      entry = insert(inventory, at, listed);
    } else if (entry->listed.inode != listed->inode) {
      retire(inventory, at);
      entry = insert(inventory, at, listed);
    }
    if (entry != NULL)
      entry->listed_in = round;
  }
  for (size_t at = inventory->count; at-- > 0;)
    if (inventory->entries[at]->listed_in != round)
      retire(inventory, at);

  if (listing->refused > 0 && !inventory->refusal_logged)
    log_warning("%zu devices are left out: the limits are %d devices and names "
                "of %d bytes.",
                listing->refused, DEVICE_LIMIT, NAME_SIZE - 1);
  inventory->refusal_logged = listing->refused > 0;
}

static void list_devices(struct inventory *inventory, uint64_t deadline) {
  struct rounds *rounds = &inventory->rounds;
  if (inventory->list.state == JOB_IDLE) {
    pool_submit(rounds->pool, &inventory->list);
    pool_wait(rounds->pool, deadline, LONGEST_JOB_WAIT);
  }
  if (!pool_take(&inventory->list))
    return;

  int status = inventory->list_status;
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
  for (size_t at = inventory->count; at-- > 0;) {
    struct device_entry *entry = inventory->entries[at];
    if (!device_entry_harvest(entry, &inventory->rounds)) {
      retire(inventory, at);
      insert(inventory, at, &entry->listed);
    }
  }
}

static void run_round(struct inventory *inventory, uint64_t time, bool read) {
  struct rounds *rounds = &inventory->rounds;
  rounds->number++;
  rounds->start = clock_now();
  for (size_t i = 0; i < inventory->count; i++)
    device_entry_begin_round(inventory->entries[i]);
  list_devices(inventory, rounds->start + time / 2);

  /* A job that was late for the last round may have its values now. */
  harvest(inventory);
  for (int pass = 0; pass < PASSES; pass++) {
    unsigned jobs = 0;
    for (size_t i = 0; i < inventory->count; i++)
      jobs += device_entry_submit(inventory->entries[i], rounds, read);
    if (jobs == 0)
      break;
    pool_wait(rounds->pool, rounds->start + time, LONGEST_JOB_WAIT);
    harvest(inventory);
  }

  for (size_t i = 0; i < inventory->count; i++)
    device_entry_end_round(inventory->entries[i], rounds);
  free_retired(inventory);
}

void inventory_discover(struct inventory *inventory) {
  run_round(inventory, DISCOVERY_TIME, false);
}

void inventory_round(struct inventory *inventory) {
  run_round(inventory, inventory->rounds.interval / 2, true);
}

bool inventory_destroy(struct inventory *inventory, uint64_t deadline) {
  if (!pool_destroy(inventory->rounds.pool, deadline))
    return false;
  while (inventory->count > 0)
    retire(inventory, inventory->count - 1);
  for (struct device_entry *entry = inventory->retired, *next; entry != NULL;
       entry = next) {
    next = entry->next_retired;
    device_entry_destroy(entry, &inventory->rounds);
  }
  free(inventory->entries);
  free(inventory->listing.items);
  free(inventory);
  return true;
}
