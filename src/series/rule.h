/* One vendor's way to make a value from its counters. */
#ifndef SERIES_RULE_H
#define SERIES_RULE_H

#include "series/plan.h"

#define RULE_TERMS 3

/* Terms are names of readings. All must exist, except one that begins with '+':
 * that is a prefix, and adds every hw counter that has it. */
struct rule {
  const char *rx[RULE_TERMS]; /* also the terms of a single value */
  const char *tx[RULE_TERMS];
  unsigned scale;
  bool (*applies)(const struct node *port); /* NULL for any port */
};

/* Plans the series by the first rule that fits the port, if one does. */
void rule_plan(struct plan *plan, const struct node *port, struct recipe recipe,
               const struct rule *rules, size_t count);

#endif
