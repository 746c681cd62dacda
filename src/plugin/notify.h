/* Tells collectd when something goes wrong with a device, and when it is over.
 */
#ifndef PLUGIN_NOTIFY_H
#define PLUGIN_NOTIFY_H

#include "devices/inventory.h"

struct notifier;

/* Returns NULL without memory. */
struct notifier *notifier_create(void);

/* Call after each round, with no lock held: collectd delivers in this thread.
 */
void notifier_round(struct notifier *notifier,
                    const struct inventory *inventory);

void notifier_destroy(struct notifier *notifier);

#endif
