#include "health/device_plan.h"

#include "health/check.h"
#include "series/groups.h"

#include <stdlib.h>
#include <string.h>

#define PEER_PREFIX "peer_"

static void plan_node(struct plan *plan, const struct node *node) {
  if (node->is_port) {
    link_plan(plan, node);
    events_plan(plan, node);
  }
  const struct counter_set *set =
      &node->sets[node->is_port ? SET_PMA : SET_PCIE];
  for (size_t i = 0; i < ERROR_COUNTER_COUNT; i++) {
    const struct error_counter *counter = &error_counters[i];
    if (counter->type == TYPE_DERIVE)
      plan_single(plan, node,
                  (struct recipe){TYPE_DERIVE, .name = counter->name},
                  counter_set_find(set, counter->name));
  }
  plan_counter_set(plan, node, SET_PEER);
}

/* Where the series goes in `counted`, or -1. */
static int counted_index(const char *name) {
  if (strcmp(name, "link_downs") == 0)
    return COUNTED_DOWNS;
  if (!text_starts_with(name, PEER_PREFIX))
    return error_counter_find(name);
  int index = error_counter_find(name + strlen(PEER_PREFIX));
  return index >= 0 && index < PEER_COUNTER_COUNT ? COUNTED_PEER + index : -1;
}

static void bind_series(const struct plan *plan, const struct series *series,
                        struct node_plan *bound) {
  if (strcmp(series->recipe.name, "capacity_bits_per_second") == 0)
    bound->capacity = series;
  int index = counted_index(series->recipe.name);
  if (index < 0)
    return;
  const struct node *node = series->node;
  bool is_far = index >= COUNTED_PEER && index < COUNTED_DOWNS;
  uint32_t source =
      name_hash(is_far ? counter_set_text(&node->sets[SET_PEER], "peer_guid")
                       : node->sets[SET_NETDEV].readings.netdev);
  for (size_t i = 0; i < series->counts[0]; i++)
    source = source * 31 + name_hash(plan->terms[series->first + i]->source);
  bound->counted[index] = series;
  bound->sources[index] = source;
}

static void bind_port(const struct node *port, struct node_plan *bound) {
  const struct counter_set *link = &port->sets[SET_LINK];
  const struct counter_set *netdev = &port->sets[SET_NETDEV];
  bound->state = counter_set_find(link, "state");
  bound->phys_state = counter_set_find(link, "phys_state");
  bound->rate = counter_set_find(link, "rate");
  bound->mtu = counter_set_find(link, "mtu");
  bound->netdev_mtu = node_find(port, "netdev_mtu");
  bound->peer_port = counter_set_find(&port->sets[SET_PEER], "peer_port");
  bound->is_bond = counter_set_find(netdev, "member_carrier") != NULL;
  bound->has_vport_counters =
      counter_set_find(&port->sets[SET_HW], "hw_vport_rx_write_requests");
}

static void bind_device(const struct node *node, struct node_plan *bound) {
  const struct counter_set *pcie = &node->sets[SET_PCIE];
  bound->device_node =
      counter_set_find(&node->sets[SET_IDENTITY], "device_node");
  bound->pcie_most[PCIE_SPEED] = counter_set_find(pcie, "pcie_max_speed_gts");
  bound->pcie_most[PCIE_WIDTH] = counter_set_find(pcie, "pcie_max_width");
  for (size_t hop = 0; hop < PCIE_HOP_LIMIT; hop++)
    for (size_t trait = 0; trait < PCIE_TRAIT_COUNT; trait++)
      bound->pcie[hop][trait] =
          counter_set_find(pcie, pcie_hop_readings[hop][trait]);
}

bool device_plan_bind(struct device_plan *plan, const struct device *device) {
  static const struct selection everything;
  struct plan *judged = &plan->judged;
  *judged = (struct plan){.device = device, .selection = &everything};
  plan->nodes = calloc(device->node_count, sizeof(*plan->nodes));
  if (plan->nodes == NULL)
    return false;

  for (size_t i = 0; i < device->node_count; i++) {
    const struct node *node = &device->nodes[i];
    struct node_plan *bound = &plan->nodes[i];
    plan_node(judged, node);
    bound->firmware = counter_set_text(&node->sets[SET_IDENTITY], "firmware");
    bound->peer = counter_set_text(&node->sets[SET_PEER], "peer");
    if (node->is_port)
      bind_port(node, bound);
    else
      bind_device(node, bound);
  }
  for (size_t i = 0; !judged->failed && i < judged->count; i++)
    bind_series(judged, &judged->series[i],
                &plan->nodes[judged->series[i].node - device->nodes]);
  return !judged->failed;
}

static void mark(struct reading *reading) {
  if (reading != NULL)
    reading->needed = true;
}

static void mark_series(const struct plan *plan, const struct series *series) {
  for (size_t i = 0; series != NULL && i < series->counts[0]; i++)
    mark(plan->terms[series->first + i]);
}

static void mark_node(const struct plan *judged, const struct node *node,
                      const struct node_plan *bound) {
  struct reading *const readings[] = {
      bound->phys_state,   bound->rate,       bound->mtu,
      bound->netdev_mtu,   bound->peer_port,  bound->pcie_most[0],
      bound->pcie_most[1], bound->pcie[0][0], bound->pcie[0][1]};
  for (size_t i = 0; i < COUNT_OF(readings); i++)
    mark(readings[i]);
  mark_series(judged, bound->capacity);
  for (size_t i = 0; i < COUNTED_COUNT; i++)
    mark_series(judged, bound->counted[i]);
  for (size_t id = 0; id < CHECK_COUNT; id++)
    if (checks[id]->need != NULL && node->is_port)
      checks[id]->need(node);
}

void device_plan_mark(const struct device_plan *plan, bool everything) {
  const struct device *device = plan->judged.device;
  for (size_t i = 0; everything && i < device->node_count; i++)
    mark_node(&plan->judged, &device->nodes[i], &plan->nodes[i]);

  const struct node_plan *own = &plan->nodes[0];
  mark(own->device_node);
  for (size_t trait = 0; trait < PCIE_TRAIT_COUNT; trait++)
    for (size_t hop = 1; hop < PCIE_HOP_LIMIT; hop++)
      if (own->pcie[0][trait] != NULL && own->pcie[0][trait]->needed)
        mark(own->pcie[hop][trait]);
}

void device_plan_clear(struct device_plan *plan) {
  plan_clear(&plan->series);
  plan_clear(&plan->judged);
  free(plan->nodes);
  plan->nodes = NULL;
}
