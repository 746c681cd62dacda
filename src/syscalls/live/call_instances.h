/* Which process names have series, and the totals behind them.
 *
 * A name keeps its index while a process has it, and for CALL_INSTANCES_GRACE
 * rounds after the last call, so that a program that runs again and again has
 * one unbroken series. A new name can take the index sooner, once the last
 * values have been reported. Names that find no index share syscalls_other. */
#ifndef SYSCALLS_LIVE_CALL_INSTANCES_H
#define SYSCALLS_LIVE_CALL_INSTANCES_H

#include "base/pattern.h"
#include "base/sample.h"
#include "syscalls/live/tracer.h"

#define CALL_INSTANCES_GRACE 30

struct call_instances;

/* The tracer must have limit + 1 indices. No patterns means every name. All
 * that is passed must outlive the instances. Returns NULL if there is no
 * memory. */
struct call_instances *call_instances_create(const struct tracer_module *module,
                                             struct tracer *tracer,
                                             const struct tracer_memory *memory,
                                             const struct patterns *patterns,
                                             unsigned limit);
void call_instances_destroy(struct call_instances *instances);

/* A process has this name: tells the kernel what to do with its calls. After a
 * failure, the next sighting tries again. */
void call_instances_see(struct call_instances *instances,
                        const union tracer_name *name);

/* Every live name has been seen since the last scan: the others are gone. */
void call_instances_end_scan(struct call_instances *instances);

/* Adds a round's samples. It may run beside the two calls above, which belong
 * to one thread, and waits for no system call of theirs. */
void call_instances_report(struct call_instances *instances,
                           struct batch *batch);

#endif
