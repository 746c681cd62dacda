/* Plans a series by the first rule that fits a port. */
#ifndef SERIES_RULE_H
#define SERIES_RULE_H

#include "series/plan.h"
#include "vendors/vendor.h"

/* Returns whether one of the rules fits. */
bool rule_plan(struct plan *plan, const struct node *port, struct recipe recipe,
               const struct rule *rules, size_t count);

/* Tries the rules of the port's vendor, which may be NULL, and then those of
 * all others. Returns false only if the hw counters are known to hold no
 * source: a series that began on a lesser one would jump when they show up. */
bool rule_plan_measure(struct plan *plan, const struct node *port,
                       struct recipe recipe, const struct vendor *vendor,
                       enum measure measure);

#endif
