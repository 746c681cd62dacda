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
  unsigned banks;
  group_planner *plan; /* NULL reports every reading of the banks as it is */
};

static const struct group groups[GROUP_COUNT] = {
    [GROUP_LINK] = {BANK_BIT(BANK_LINK), link_plan},
    [GROUP_TRAFFIC] = {BANK_BIT(BANK_PMA) | BANK_BIT(BANK_PMA_EXT) |
                           BANK_BIT(BANK_HW),
                       traffic_plan},
    [GROUP_COUNTERS] = {BANK_BIT(BANK_PMA), counters_plan},
    [GROUP_HW] = {BANK_BIT(BANK_HW), NULL},
    [GROUP_CM] = {BANK_BIT(BANK_CM), NULL},
    [GROUP_EVENTS] = {BANK_BIT(BANK_PMA) | BANK_BIT(BANK_HW) |
                          BANK_BIT(BANK_LINK),
                      events_plan},
    [GROUP_ETHERNET] = {BANK_BIT(BANK_ETHERNET), NULL},
    [GROUP_PCIE] = {BANK_BIT(BANK_PCIE), NULL},
    [GROUP_RESOURCES] = {BANK_BIT(BANK_RESOURCES) | BANK_BIT(BANK_LIMITS),
                         NULL},
};

static const struct group compat = {BANK_BIT(BANK_PMA) | BANK_BIT(BANK_LINK),
                                    compat_plan};

static bool is_selected(const struct selection *selection, size_t id) {
  return selection->groups != 0 ? (selection->groups & GROUP_BIT(id)) != 0
                                : id <= LAST_DEFAULT_GROUP;
}

unsigned groups_banks(const struct selection *selection) {
  unsigned banks = selection->infiniband_compat ? compat.banks : 0;
  for (size_t id = 0; id < GROUP_COUNT; id++)
    if (is_selected(selection, id))
      banks |= groups[id].banks;
  return banks;
}

static void plan_group(struct plan *plan, const struct node *node,
                       const struct group *group) {
  for (unsigned id = 0; id < BANK_COUNT; id++)
    if (group->plan == NULL && (group->banks & BANK_BIT(id)))
      plan_bank(plan, node, (enum bank_id)id);
  if (group->plan != NULL && node->is_port)
    group->plan(plan, node);
}

void groups_plan(struct plan *plan) {
  for (size_t n = 0; n < plan->device->node_count; n++) {
    const struct node *node = &plan->device->nodes[n];
    for (size_t id = 0; id < BANK_COUNT; id++)
      for (size_t i = 0; i < node->banks[id].readings.count; i++)
        node->banks[id].readings.items[i].needed = false;

    for (size_t id = 0; id < GROUP_COUNT; id++)
      if (is_selected(plan->selection, id))
        plan_group(plan, node, &groups[id]);
    if (plan->selection->infiniband_compat)
      plan_group(plan, node, &compat);
  }
}
