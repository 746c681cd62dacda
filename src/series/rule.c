#include "series/rule.h"

#include "base/util.h"

#include <string.h>

static struct reading *find(const struct node *port, const char *name) {
  struct reading *reading = node_find(port, name);
  if (reading != NULL || !text_starts_with(name, "hw_"))
    return reading;
  /* mlx5 in switchdev mode */
  char prefixed[NAME_SIZE];
  text_format(prefixed, sizeof(prefixed), "hw_vport_%s", name + strlen("hw_"));
  return counter_set_find(&port->sets[SET_HW], prefixed);
}

static bool has_terms(const struct node *port, const char *const *terms) {
  for (size_t i = 0; i < RULE_TERMS && terms[i] != NULL; i++)
    if (terms[i][0] != '+' && find(port, terms[i]) == NULL)
      return false;
  return true;
}

static void add_terms(struct plan *plan, const struct node *port, unsigned side,
                      const char *const *terms) {
  const struct readings *hw = &port->sets[SET_HW].readings;
  for (size_t i = 0; i < RULE_TERMS && terms[i] != NULL; i++) {
    if (terms[i][0] != '+')
      plan_term(plan, side, find(port, terms[i]));
    else
      for (size_t j = 0; j < hw->count; j++)
        if (text_starts_with(hw->items[j].name, terms[i] + 1))
          plan_term(plan, side, &hw->items[j]);
  }
}

void rule_plan(struct plan *plan, const struct node *port, struct recipe recipe,
               const struct rule *rules, size_t count) {
  for (const struct rule *rule = rules; rule < rules + count; rule++) {
    if ((rule->applies != NULL && !rule->applies(port)) ||
        !has_terms(port, rule->rx) || !has_terms(port, rule->tx))
      continue;
    recipe.scale = rule->scale;
    plan_begin(plan, port, recipe);
    add_terms(plan, port, 0, rule->rx);
    add_terms(plan, port, 1, rule->tx);
    return;
  }
}
