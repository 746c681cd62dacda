/* Runs periodic tasks, any of which may block for a minute, on one thread. A
 * second thread watches: when a task blocks, it leaves that task the thread and
 * starts a new one for the others. */
#ifndef SAMPLER_CREW_H
#define SAMPLER_CREW_H

#include "devices/sockets.h"
#include "sampler/pace.h"

#include <sys/queue.h>

/* The start of a malloc'd struct, which the crew frees. Set the two calls and
 * zero the rest. */
struct task {
  /* Does the work once, and sets the period and cost in `pace`. Returns false
   * to end the task. Successive calls may come on different threads. */
  bool (*step)(struct task *task, struct sockets *sockets, uint64_t now,
               struct pace *pace);
  /* Releases what the task holds, when it has ended or the crew stops. */
  void (*finish)(struct task *task);

  TAILQ_ENTRY(task) link;
  struct pace pace;
  uint64_t due;
  bool has_run, was_slow;
  bool is_taken; /* by a thread, which alone may touch it */
};

struct crew;

/* `precision` is how late a thread may wake. Returns NULL without memory. */
struct crew *crew_create(uint64_t precision);

/* Returns 0 or a negative errno. */
int crew_start(struct crew *crew);

/* The task is due at once. Any thread may call this, and so may a task. */
void crew_add(struct crew *crew, struct task *task);

/* Returns whether every task has run once by the deadline. */
bool crew_wait_until_ready(struct crew *crew, uint64_t deadline);

/* Returns false if a task still blocks at the deadline. Nothing is freed then,
 * and that task's step is the last to run. */
bool crew_destroy(struct crew *crew, uint64_t deadline);

#endif
