/* counters: each file in counters/, and how many of them have stopped counting.
 */
#include "series/groups.h"

/* An unreadable counter is passed over, unless it was last seen saturated: the
 * count would then dip for no reason. */
static bool count_saturated(struct reading *const *terms, size_t count,
                            double *value) {
  bool any_known = false;
  *value = 0;
  for (size_t i = 0; i < count; i++) {
    if (!terms[i]->known && reading_saturated(terms[i]))
      return false;
    any_known |= terms[i]->known;
    *value += reading_saturated(terms[i]);
  }
  return any_known;
}

void counters_plan(struct plan *plan, const struct node *port) {
  plan_counter_set(plan, port, SET_PMA);

  const struct readings *pma = &port->sets[SET_PMA].readings;
  bool begun = false;
  for (size_t i = 0; i < pma->count; i++) {
    if (pma->items[i].ceiling == 0)
      continue;
    if (!begun)
      plan_begin(plan, port,
                 (struct recipe){TYPE_GAUGE, "saturated_counters",
                                 .formula = count_saturated});
    begun = true;
    plan_term(plan, 0, &pma->items[i]);
  }
}
