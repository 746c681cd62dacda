/* Takes counts out of the memory that the BPF program is adding to. */
#ifndef SYSCALLS_LIVE_TRACER_DRAIN_H
#define SYSCALLS_LIVE_TRACER_DRAIN_H

#include "syscalls/call_totals.h"
#include "syscalls/live/tracer.h"

/* Moves an index's counts into the totals, and returns the number of calls. A
 * call that ends meanwhile may be split between this drain and the next.
 * `verbs` is NULL unless the tracer counts by verb. */
uint64_t tracer_drain(const struct tracer_memory *memory, unsigned index,
                      struct call_totals *totals, struct verb_totals *verbs);

#endif
