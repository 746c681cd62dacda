#include "collector/collector.h"

#include "base/clock.h"
#include "base/log.h"
#include "series/groups.h"

#include <stdlib.h>

#define DISCOVERY_TIME (2 * SECOND)

struct collector {
  const struct selection *selection;
  struct inventory *inventory;
  bool explained_missing_folders;
  bool was_late; /* a device has been, in any round */
};

static void free_plan(void *plan) {
  plan_clear(plan);
  free(plan);
}

static void explain_missing_folders(struct collector *collector,
                                    const struct node *port) {
  if (collector->explained_missing_folders || !node_lacks_counter_folders(port))
    return;
  collector->explained_missing_folders = true;
  log_warning("%s has no counter folders in sysfs, so only what netlink offers "
              "is reported. The kernel hides them in a container's network "
              "namespace: use the host's network, or point SysfsRoot at the "
              "host's /sys. A few drivers, such as siw, have none.",
              port->instance);
}

static void *make_plan(struct device *device, void *context) {
  struct collector *collector = context;
  struct plan *plan = malloc(sizeof(*plan));
  if (plan == NULL)
    return NULL;
  *plan = (struct plan){.device = device, .selection = collector->selection};
  groups_plan(plan);
  if (plan->failed) {
    free_plan(plan);
    return NULL;
  }

  for (size_t i = 1; i < device->node_count; i++) {
    const struct node *port = &device->nodes[i];
    struct reading *state = counter_set_find(&port->sets[SET_LINK], "state");
    if (state != NULL)
      state->needed = true; /* for ports_active */
    explain_missing_folders(collector, port);
  }
  return plan;
}

struct collector *collector_create(const struct device_options *options,
                                   const struct selection *selection,
                                   uint64_t interval) {
  struct collector *collector = calloc(1, sizeof(*collector));
  if (collector == NULL)
    return NULL;
  struct planner planner = {groups_sets(selection) | SET_BIT(SET_LINK),
                            make_plan, free_plan, collector};
  collector->selection = selection;
  collector->inventory = inventory_create(options, &planner, interval);
  if (collector->inventory == NULL) {
    free(collector);
    return NULL;
  }
  inventory_discover(collector->inventory, DISCOVERY_TIME);
  return collector;
}

struct device_counts {
  unsigned devices, stalled, late, ports, active;
  bool lacks_devices, lacks_ports, lacks_state;
};

static void count_entry(struct device_counts *counts,
                        const struct device_options *options,
                        const struct device_entry *entry) {
  counts->stalled += entry->stalled_since != 0;
  counts->late += entry->is_late;
  if (entry->is_unknown) {
    bool is_selected =
        patterns_empty(&options->ports) && options->virtual_functions;
    counts->devices++;
    counts->lacks_devices |= !is_selected;
    counts->lacks_ports = true;
  }
  if (entry->device == NULL)
    return;
  counts->devices++;
  for (size_t i = 1; i < entry->device->node_count; i++) {
    const struct counter_set *link = &entry->device->nodes[i].sets[SET_LINK];
    const struct reading *state = counter_set_find(link, "state");
    counts->ports++;
    counts->lacks_state |= !link->scanned || (state != NULL && !state->known);
    counts->active += state != NULL && state->value == STATE_ACTIVE;
  }
}

static void add_counts(struct collector *collector, struct batch *batch) {
  const struct inventory *inventory = collector->inventory;
  struct device_counts counts = {
      .lacks_devices = !inventory_status(inventory).is_complete,
      .lacks_ports = !inventory_status(inventory).is_complete};
  for (size_t i = 0; i < inventory_status(inventory).count; i++)
    count_entry(&counts, inventory_status(inventory).options,
                inventory_at(inventory, i));
  if (!counts.lacks_devices)
    batch_add_gauge(batch, "plugin", "devices", counts.devices);
  if (!counts.lacks_ports)
    batch_add_gauge(batch, "plugin", "ports", counts.ports);
  if (!counts.lacks_ports && !counts.lacks_state)
    batch_add_gauge(batch, "plugin", "ports_active", counts.active);
  batch_add_gauge(batch, "plugin", "devices_stalled", counts.stalled);
  collector->was_late |= counts.late > 0;
  if (collector->was_late)
    batch_add_gauge(batch, "plugin", "devices_late", counts.late);
  batch_add_derive(batch, "plugin", "read_errors",
                   inventory_status(inventory).errors);
}

static void add_samples(struct collector *collector, struct batch *batch) {
  const struct inventory *inventory = collector->inventory;
  /* Values share the round's time, unless that would bend their rates. */
  uint64_t tolerance =
      MAX_OF(inventory_status(inventory).interval / 100, 25 * MILLISECOND);
  for (size_t i = 0; i < inventory_status(inventory).count; i++)
    if (inventory_at(inventory, i)->plan != NULL)
      plan_emit(inventory_at(inventory, i)->plan, batch,
                inventory_status(inventory).start, tolerance);
  add_counts(collector, batch);
}

void collector_round(struct collector *collector, struct batch *batch) {
  inventory_round(collector->inventory);
  add_samples(collector, batch);
}

void collector_whole_round(struct collector *collector, struct batch *batch,
                           uint64_t stall_time) {
  inventory_whole_round(collector->inventory, stall_time);
  add_samples(collector, batch);
}

struct inventory *collector_inventory(const struct collector *collector) {
  return collector->inventory;
}

bool collector_destroy(struct collector *collector, uint64_t deadline) {
  if (!inventory_destroy(collector->inventory, deadline))
    return false;
  free(collector);
  return true;
}
