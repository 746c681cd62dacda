/* Follows a trace's threads through its events, and gives their calls. It keeps
 * the threads and descriptors that exist, and nothing of the past. */
#ifndef SYSCALLS_TRACE_REPLAY_H
#define SYSCALLS_TRACE_REPLAY_H

#include "syscalls/trace/fd_call.h"

/* What a user must know to trust the result. */
struct replay_counts {
  uint64_t call_events; /* entries and returns, of any system call */
  uint64_t placed;      /* those whose thread is known */
  uint64_t unplaced;    /* entries of counted calls whose thread is not */
  uint64_t unsized;     /* calls that moved an unknown number of bytes */
  uint64_t lost_events, lost_packets;
};

/* All zero is the start of a trace. */
struct replay {
  struct replay_counts counts;
  struct task_table tasks;
  struct key_map cpus;   /* who runs on each */
  struct key_map tables; /* by address, during a state dump */
  uint64_t last_loss;
  bool has_forks; /* the trace has sched_process_fork */
};

/* Returns 1 if the event completes a record, which `call` then holds until the
 * next event; otherwise 0, or -ENOMEM. A call that spans a loss of events is
 * left out, since its entry and return may belong to different calls. */
int replay_event(struct replay *replay, const struct trace_event *event,
                 struct fd_call *call);

void replay_free(struct replay *replay);

#endif
