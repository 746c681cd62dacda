/* <Syscalls> at work: a session of the BPF tracer, in a thread of its own. */
#ifndef SYSCALLS_LIVE_LIVE_CALLS_H
#define SYSCALLS_LIVE_LIVE_CALLS_H

#include "syscalls/live/call_instances.h"

struct live_calls;

/* Returns at once. Any failure is logged, once, and means no samples; if it is
 * known already the result is NULL, which the other calls accept. The options
 * and the root must live until a stop returns true. */
struct live_calls *live_calls_start(const struct call_options *options,
                                    const char *sysfs_root, uint64_t interval);

/* Adds a round's samples. It only reads memory. */
void live_calls_collect(struct live_calls *live, struct batch *batch);

/* Returns false if the thread was still in the kernel at the deadline. */
bool live_calls_stop(struct live_calls *live, uint64_t deadline);

#endif
