#include "series/groups.h"

/* Groups after this one are collected only when `Collect` names them. */
#define LAST_DEFAULT_GROUP GROUP_RESOURCES

const char *const group_names[GROUP_COUNT + 1] = {
    [GROUP_LINK] = "link",
    [GROUP_TRAFFIC] = "traffic",
    [GROUP_COUNTERS] = "counters",
    [GROUP_HW] = "hw",
    [GROUP_CM] = "cm",
    [GROUP_EVENTS] = "events",
    [GROUP_ETHERNET] = "ethernet",
    [GROUP_PCIE] = "pcie",
    [GROUP_RESOURCES] = "resources",
};

struct group {
  unsigned sets;
  group_planner *plan; /* NULL reports every reading of the sets as it is */
};

static const struct group groups[GROUP_COUNT] = {
    [GROUP_LINK] = {SET_BIT(SET_LINK), link_plan},
    [GROUP_TRAFFIC] = {SET_BIT(SET_PMA) | SET_BIT(SET_PMA_EXT) |
                           SET_BIT(SET_HW),
                       traffic_plan},
    [GROUP_COUNTERS] = {SET_BIT(SET_PMA), counters_plan},
    [GROUP_HW] = {SET_BIT(SET_HW), NULL},
    [GROUP_CM] = {SET_BIT(SET_CM), NULL},
    [GROUP_EVENTS] = {SET_BIT(SET_PMA) | SET_BIT(SET_HW) | SET_BIT(SET_LINK),
                      events_plan},
    [GROUP_ETHERNET] = {SET_BIT(SET_ETHERNET), NULL},
    [GROUP_PCIE] = {SET_BIT(SET_PCIE), NULL},
    [GROUP_RESOURCES] = {SET_BIT(SET_RESOURCES) | SET_BIT(SET_LIMITS), NULL},
};

static const struct group compat = {SET_BIT(SET_PMA) | SET_BIT(SET_LINK),
                                    compat_plan};

static bool is_selected(const struct selection *selection, size_t id) {
  return selection->groups != 0 ? (selection->groups & GROUP_BIT(id)) != 0
                                : id <= LAST_DEFAULT_GROUP;
}

unsigned groups_sets(const struct selection *selection) {
  unsigned sets = selection->infiniband_compat ? compat.sets : 0;
  for (size_t id = 0; id < GROUP_COUNT; id++)
    if (is_selected(selection, id))
      sets |= groups[id].sets;
  return sets;
}

static void plan_group(struct plan *plan, const struct node *node,
                       const struct group *group) {
  for (unsigned id = 0; id < SET_COUNT; id++)
    if (group->plan == NULL && (group->sets & SET_BIT(id)))
      plan_counter_set(plan, node, (enum counter_set_id)id);
  if (group->plan != NULL && node->is_port)
    group->plan(plan, node);
}

void groups_plan(struct plan *plan) {
  for (size_t n = 0; n < plan->device->node_count; n++) {
    const struct node *node = &plan->device->nodes[n];
    for (size_t id = 0; id < SET_COUNT; id++)
      for (size_t i = 0; i < node->sets[id].readings.count; i++)
        node->sets[id].readings.items[i].needed = false;

    for (size_t id = 0; id < GROUP_COUNT; id++)
      if (is_selected(plan->selection, id))
        plan_group(plan, node, &groups[id]);
    if (plan->selection->infiniband_compat)
      plan_group(plan, node, &compat);
  }
}
