/* One pass over the objects of every selected device. */
#ifndef PROCESSES_SWEEP_H
#define PROCESSES_SWEEP_H

#include "processes/holdings.h"

#include <stdatomic.h>

struct sweep;

/* The options must outlive it. Returns NULL without memory. */
struct sweep *sweep_create(const struct device_options *options);

/* Fills `holdings` anew, and logs what fails. Blocks as long as any device or
 * /proc does. Gives up, with nothing known, once *stop is true. */
void sweep_run(struct sweep *sweep, struct holdings *holdings,
               const atomic_bool *stop);

/* Takes NULL too. */
void sweep_destroy(struct sweep *sweep);

#endif
