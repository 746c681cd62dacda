#include "devices/inventory.h"

#include "base/clock.h"
#include "base/log.h"
#include "kernel/sysfs.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_JOB_WAIT SECOND
#define DISCOVERY_TIME (2 * SECOND)
/* Replace a device, open it, survey it, read it. */
#define PASSES 4

static void run_list(struct job *job, struct tools *tools) {
  struct inventory *inventory =
      (void *)((char *)job - offsetof(struct inventory, list));
  (void)tools;
  inventory->list_status =
      device_list(inventory->rounds.options, &inventory->listing);
}

struct inventory *inventory_create(const struct device_options *options,
                                   const struct planner *planner,
                                   uint64_t interval) {
  uint64_t patience =
      MIN_OF(MAX_OF(interval / 20, 5 * MILLISECOND), 200 * MILLISECOND);
  struct inventory *inventory = calloc(1, sizeof(*inventory));
  struct pool *pool = inventory != NULL ? pool_create(patience) : NULL;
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
    if (strverscmp(inventory->slots[middle]->listed.name, name) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static struct slot *insert(struct inventory *inventory, size_t at,
                           const struct listed_device *listed) {
  struct slot *slot = NULL;
  if (array_reserve(&inventory->slots, &inventory->capacity,
                    inventory->count + 1, sizeof(struct slot *)) == 0)
    slot = slot_create(&inventory->rounds, listed, inventory->has_listed);
  if (slot == NULL) {
    inventory->is_complete = false;
    return NULL;
  }
  memmove(&inventory->slots[at + 1], &inventory->slots[at],
          (inventory->count++ - at) * sizeof(struct slot *));
  inventory->slots[at] = slot;
  return slot;
}

static void retire(struct inventory *inventory, size_t at) {
  struct slot *slot = inventory->slots[at];
  memmove(&inventory->slots[at], &inventory->slots[at + 1],
          (--inventory->count - at) * sizeof(struct slot *));
  slot->next_retired = inventory->retired;
  inventory->retired = slot;
}

static void free_retired(struct inventory *inventory) {
  for (struct slot **link = &inventory->retired; *link != NULL;) {
    struct slot *slot = *link;
    if (slot_is_busy(slot)) {
      link = &slot->next_retired;
    } else {
      *link = slot->next_retired;
      slot_destroy(slot, &inventory->rounds);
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
    struct slot *slot = at < inventory->count ? inventory->slots[at] : NULL;
    if (slot == NULL || strcmp(slot->listed.name, listed->name) != 0) {
      slot = insert(inventory, at, listed);
    } else if (slot->listed.inode != listed->inode) {
      retire(inventory, at);
      slot = insert(inventory, at, listed);
    }
    if (slot != NULL)
      slot->listed_in = round;
  }
  for (size_t at = inventory->count; at-- > 0;)
    if (inventory->slots[at]->listed_in != round)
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
    struct slot *slot = inventory->slots[at];
    if (!slot_harvest(slot, &inventory->rounds)) {
      retire(inventory, at);
      insert(inventory, at, &slot->listed);
    }
  }
}

static void run_round(struct inventory *inventory, uint64_t time, bool read) {
  struct rounds *rounds = &inventory->rounds;
  rounds->number++;
  rounds->start = clock_now();
  for (size_t i = 0; i < inventory->count; i++)
    slot_begin_round(inventory->slots[i]);
  list_devices(inventory, rounds->start + time / 2);

  /* A job that was late for the last round may have its values now. */
  harvest(inventory);
  for (int pass = 0; pass < PASSES; pass++) {
    unsigned jobs = 0;
    for (size_t i = 0; i < inventory->count; i++)
      jobs += slot_submit(inventory->slots[i], rounds, read);
    if (jobs == 0)
      break;
    pool_wait(rounds->pool, rounds->start + time, LONGEST_JOB_WAIT);
    harvest(inventory);
  }

  for (size_t i = 0; i < inventory->count; i++)
    slot_end_round(inventory->slots[i], rounds);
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
  for (struct slot *slot = inventory->retired, *next; slot != NULL;
       slot = next) {
    next = slot->next_retired;
    slot_destroy(slot, &inventory->rounds);
  }
  free(inventory->slots);
  free(inventory->listing.items);
  free(inventory);
  return true;
}
