/* Follows the inventory from round to round, and tells what goes wrong and what
 * recovers. It reads nothing, and a round without event allocates nothing. */
#ifndef HEALTH_MONITOR_H
#define HEALTH_MONITOR_H

#include "devices/inventory.h"
#include "health/finding.h"

/* So many vanished devices are remembered, to give each its all-clear. */
#define MONITOR_VANISHED_LIMIT 1024

struct monitor;

/* Unless `expects_links`, a port that has never been active is taken to be down
 * by design. Returns NULL without memory. */
struct monitor *monitor_create(bool expects_links);

/* Call after each round. Returns false if memory ran out; the devices that this
 * left out are judged in a later round. */
bool monitor_round(struct monitor *monitor, const struct inventory *inventory,
                  const struct finding_sink *sink);

/* The finding for a stall, for a caller that has seen one itself. */
void monitor_report_stall(const char *device, const struct finding_sink *sink);

/* Takes NULL too. */
void monitor_destroy(struct monitor *monitor);

#endif
