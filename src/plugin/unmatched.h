/* Logs each word of an option that matches nothing, once, with a name that
 * would. Call these in every round: they wait until the devices are known, and
 * cost next to nothing afterwards. `option` names the option in the message. */
#ifndef PLUGIN_UNMATCHED_H
#define PLUGIN_UNMATCHED_H

#include "devices/inventory.h"
#include "series/selection.h"

/* For a block's choice among the inventory's ports. */
void unmatched_log_ports(const char *option, const struct patterns *ports,
                         const struct inventory *inventory);

/* For Port, Counter and EthernetCounter. */
void unmatched_log_options(const struct selection *selection,
                           const struct inventory *inventory);

#endif
