/* Error counters that rose between two rounds. The inventory's plans must be
 * those of a collector. */
#ifndef HEALTH_ERROR_RATES_H
#define HEALTH_ERROR_RATES_H

#include "devices/inventory.h"
#include "health/finding.h"

/* All zero is an empty baseline. */
struct baseline {
  struct mark *marks;
  size_t count, capacity;
};

/* Notes the error counters of this round. Returns false without memory. */
bool error_rates_mark(struct baseline *baseline, const struct inventory *inventory);

/* Reports those that have risen since: a warning if faster than the counter's
 * alert level, and otherwise a note. */
void error_rates_judge(const struct baseline *baseline,
                 const struct inventory *inventory,
                 const struct finding_sink *sink);

void error_rates_free(struct baseline *baseline);

#endif
