/* Which process names have series, and the totals behind them.
 *
 * A name keeps its slot while a process has it, and for ROSTER_GRACE rounds
 * after the last call, so that a program that runs again and again has one
 * unbroken series. A new name can take the slot sooner, once the last values
 * have been reported. Names that find no slot share syscalls_other. */
#ifndef SYSCALLS_LIVE_CALL_ROSTER_H
#define SYSCALLS_LIVE_CALL_ROSTER_H

#include "base/pattern.h"
#include "base/sample.h"
#include "syscalls/live/probe.h"

#define ROSTER_GRACE 30

struct call_roster;

/* The probe must have limit + 1 slots. No patterns means every name. All that
 * is passed must outlive the roster. Returns NULL if there is no memory. */
struct call_roster *call_roster_create(const struct probe_module *module,
                                       struct probe *probe,
                                       const struct probe_memory *memory,
                                       const struct patterns *patterns,
                                       unsigned limit);
void call_roster_destroy(struct call_roster *roster);

/* A process has this name: tells the kernel what to do with its calls. After a
 * failure, the next sighting tries again. */
void call_roster_see(struct call_roster *roster, const union probe_name *name);

/* Every live name has been seen since the last census: the others are gone. */
void call_roster_end_census(struct call_roster *roster);

/* Adds a round's samples. It may run beside the two calls above, which belong
 * to one thread, and waits for no system call of theirs. */
void call_roster_report(struct call_roster *roster, struct batch *batch);

#endif
