/* CountersByMAD: a port's counters/ in one request for each attribute. */
#ifndef DEVICES_READERS_PMA_BY_MAD_H
#define DEVICES_READERS_PMA_BY_MAD_H

#include "devices/read_context.h"

/* Records what it can of the readings that should be read, and leaves the rest
 * to their files. */
void pma_by_mad_read(struct read_context *context);

#endif
