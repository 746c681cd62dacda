/* Finds the vendor of a list of readings, and applies what vendors/ knows. A
 * vendor is known by its hw counters, never by the device's name. */
#ifndef DEVICES_PROFILE_H
#define DEVICES_PROFILE_H

#include "devices/snapshot.h"
#include "vendors/vendor.h"

/* Of a port, or NULL. While the port has no hw counters, it is the vendor that
 * they last showed, or else that of the device's own. */
const struct vendor *profile_vendor(const struct device *device,
                                    const struct node *port);

/* For a scan of hw counters that found none: keeps the vendor of those before.
 * Returns 0 or a negative errno. */
int profile_remember(struct readings *found, const struct readings *before);

/* Marks the levels, and the counters that wrap, in a list of hw counters. */
void profile_classify(struct readings *hw);

/* Marks those of a port's counters/ that wrap at their ceiling. */
void profile_classify_pma(struct readings *pma, const struct node *port);

#endif
