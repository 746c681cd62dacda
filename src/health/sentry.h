/* Follows the inventory from round to round, and tells what goes wrong and what
 * recovers. It reads nothing, and a round without news allocates nothing. */
#ifndef HEALTH_SENTRY_H
#define HEALTH_SENTRY_H

#include "devices/inventory.h"
#include "health/finding.h"

/* So many vanished devices are remembered, to give each its all-clear. */
#define SENTRY_VANISHED_LIMIT 1024

struct sentry;

/* Unless `expects_links`, a port that has never been active is taken to be down
 * by design. Returns NULL without memory. */
struct sentry *sentry_create(bool expects_links);

/* Call after each round. Returns false if memory ran out; the devices that this
 * left out are judged in a later round. */
bool sentry_round(struct sentry *sentry, const struct inventory *inventory,
                  const struct finding_sink *sink);

/* The finding for a stall, for a caller that has seen one itself. */
void sentry_report_stall(const char *device, const struct finding_sink *sink);

/* Takes NULL too. */
void sentry_destroy(struct sentry *sentry);

#endif
