/* The processes and threads that are alive at one point of a trace. Functions
 * that return a pointer give NULL, and the others -ENOMEM, without memory. */
#ifndef SYSCALLS_TRACE_TASK_TABLE_H
#define SYSCALLS_TRACE_TASK_TABLE_H

#include "syscalls/call_table.h"
#include "syscalls/trace/fd_table.h"

#define TASK_NAME_SIZE 16
#define TASK_NO_ID (-1)

struct traced_process {
  int pid;
  unsigned threads;
  char name[TASK_NAME_SIZE]; /* its first thread's; empty if unknown */
  struct fd_table *files;    /* what a thread that turns up is given */
};

/* A descriptor as it was when a call began: another thread may close it. */
struct held_fd {
  int fd;
  struct fd_file *file; /* NULL if it is not in the table */
  uint64_t since;
};

/* A call that has not returned. */
struct pending_call {
  const struct call_type *type; /* NULL between calls */
  uint64_t start;
  struct held_fd target, source;
  int64_t flags, argument, family;
  uint32_t command, last_fd;
};

struct traced_thread {
  int tid;
  char name[TASK_NAME_SIZE];
  struct traced_process *process;
  struct fd_table *files;
  struct pending_call call;
};

/* All zero is an empty table. */
struct task_table {
  struct key_map threads, processes;
};

/* NULL here means that there is no such thread. */
struct traced_thread *task_table_find(const struct task_table *tasks, int tid);

/* Finds or adds a thread. With TASK_NO_ID for `pid`, a new thread is taken for
 * a process of its own, until a later call says otherwise. */
struct traced_thread *task_table_obtain(struct task_table *tasks, int tid,
                                        int pid);

/* Adds a child, in place of any thread that had its ID. A new process gets a
 * copy of the parent's descriptors, unless they are to `share`. */
struct traced_thread *task_table_fork(struct task_table *tasks,
                                      const struct traced_thread *parent,
                                      int tid, int pid, bool share,
                                      uint64_t time);

/* Does nothing if `name` is NULL. */
void task_table_rename(struct traced_thread *thread, const char *name);

/* Gives the thread this table, and its process too if it is the first. */
void task_table_set_files(struct traced_thread *thread, struct fd_table *files);

/* Gives the thread a copy of its table, if anyone else is using that. */
int task_table_unshare(struct traced_thread *thread);

void task_table_end_call(struct traced_thread *thread);

/* Removes a thread, and its process with the last. Accepts NULL. */
void task_table_remove(struct task_table *tasks, struct traced_thread *thread);

void task_table_free(struct task_table *tasks);

#endif
