/* Runs jobs that may block for a minute, so that none holds up another: a few
 * workers, and one more for each job that is slow. One thread makes all calls.
 */
#ifndef DEVICES_POOL_H
#define DEVICES_POOL_H

#include "devices/sockets.h"

#include <stdatomic.h>

enum job_state { JOB_IDLE, JOB_PENDING, JOB_DONE };

/* Set `run`, zero the rest. It must stay alive while it is pending. */
struct pool_job {
  void (*run)(struct pool_job *job, struct sockets *sockets);
  _Atomic enum job_state state;
  uint64_t submitted;
  uint64_t started, finished; /* valid once it is done */
  struct pool_job *next;
  unsigned wave;
};

struct pool;

/* A job counts as slow after `timeout`. Returns NULL without memory. */
struct pool *pool_create(uint64_t timeout);

/* Queues an idle job. It starts in pool_wait. */
void pool_submit(struct pool *pool, struct pool_job *job);

/* Waits for the jobs submitted since the last wait. Goes on without them at the
 * deadline, or when each one that is left has run for `limit`. */
void pool_wait(struct pool *pool, uint64_t deadline, uint64_t limit);

/* Makes a job that is done idle again. Returns false for any other. */
bool pool_take(struct pool_job *job);

/* Returns false if a job still runs at the deadline. The pool and all that its
 * jobs use must then stay allocated. */
bool pool_destroy(struct pool *pool, uint64_t deadline);

#endif
