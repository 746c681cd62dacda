/* Which names or jobs have series of their own, and their sums. */
#ifndef PROCESSES_ROSTER_H
#define PROCESSES_ROSTER_H

#include "base/sample.h"
#include "processes/holdings.h"

struct roster;

/* Returns NULL without memory. Nothing is allocated later. */
struct roster *roster_create(bool by_job, unsigned limit);

/* Takes the sums of a sweep. A name keeps its seat while it holds an object. */
void roster_update(struct roster *roster, const struct holdings *holdings);

/* Adds the series of every instance that holds an object. */
void roster_emit(const struct roster *roster, struct batch *batch);

/* Takes NULL too. */
void roster_destroy(struct roster *roster);

#endif
