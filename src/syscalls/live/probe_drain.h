/* Takes counts out of the memory that the BPF program is adding to. */
#ifndef SYSCALLS_LIVE_PROBE_DRAIN_H
#define SYSCALLS_LIVE_PROBE_DRAIN_H

#include "syscalls/call_totals.h"
#include "syscalls/live/probe.h"

/* Moves a slot's counts into `totals`, and returns the number of calls. A call
 * that ends meanwhile may be split between this drain and the next. */
uint64_t probe_drain(const struct probe_memory *memory, unsigned slot,
                     struct call_totals *totals);

#endif
