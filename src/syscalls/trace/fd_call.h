/* One call in a trace, from its entry to its return: what it does to the
 * thread's descriptors, and the record that it leaves. */
#ifndef SYSCALLS_TRACE_FD_CALL_H
#define SYSCALLS_TRACE_FD_CALL_H

#include "syscalls/trace/task_table.h"
#include "syscalls/trace/trace_event.h"

#define FD_NONE (-1)

/* Linux's values on x86-64 and arm64. SOCK_CLOEXEC and its like are equal. */
#define LINUX_O_CLOEXEC 02000000
#define LINUX_CLONE_FILES 0x400
#define LINUX_CLONE_THREAD 0x10000

/* The kind of a record that is no call, but a descriptor in the state dump. */
#define FD_CALL_DUMP CALL_KINDS

struct fd_use {
  int fd;           /* FD_NONE after an open that failed */
  const char *name; /* as the trace has it: any bytes */
  enum fd_type type;
  uint64_t since; /* 0 if it is not open */
};

/* The texts live until the thread's next event. */
struct fd_call {
  enum call_kind kind;
  const char *name;
  uint64_t start, end; /* nanoseconds since 1970 */
  int tid, pid;
  const char *thread_name, *process_name;
  int64_t result;
  bool has_bytes;   /* the result is a number of bytes read or written */
  bool is_transfer; /* there is a source */
  struct fd_use file, source;
};

/* Returns 0 or -ENOMEM. The event must have a call. */
int fd_call_enter(struct traced_thread *thread,
                  const struct trace_event *event);

/* Applies the thread's pending call to its descriptors. Returns 1 with the
 * record in `call`, 0 for a call that is not counted, or -ENOMEM. */
int fd_call_return(struct traced_thread *thread,
                   const struct trace_event *event, struct fd_call *call);

/* Gives the thread a descriptor of the state dump. Returns 0 with the record in
 * `call`, or -ENOMEM. */
int fd_call_dump(const struct traced_thread *thread,
                 const struct trace_event *event, struct fd_call *call);

static inline uint64_t fd_call_bytes(const struct fd_call *call) {
  return call->has_bytes ? (uint64_t)call->result : 0;
}

#endif
