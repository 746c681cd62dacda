/* Closes descriptors in a child process. The last close of a kprobe waits a
 * tenth of a second for the kernel, one probe after another, and not even an
 * exit can skip that. So the child has the last copies. */
#ifndef SYSCALLS_LIVE_MODULE_CLOSER_H
#define SYSCALLS_LIVE_MODULE_CLOSER_H

#include <stddef.h>
#include <stdint.h>

struct closer_job {
  int **fds; /* where each is kept */
  size_t count;
  void (*release)(int *fd); /* closes our copy */
  /* Runs once they are closed. It must take no lock and allocate nothing. */
  void (*then)(void *context);
  void *context;
};

/* Returns when the job is done, or at the deadline while the child goes on.
 * If there can be no child, it does the job itself however long that takes. */
void closer_run(const struct closer_job *job, uint64_t deadline);

#endif
