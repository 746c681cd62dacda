/* Runs periodic tasks, any of which may block for a minute.
 *
 * Each task belongs to a card, whose tasks run one at a time and share its
 * budget. One thread serves all cards whose reads are quick, and a card whose
 * reads are slow gets a thread of its own. One more thread watches: when a task
 * blocks, it leaves that task its thread and starts a new one for the others.
 */
#ifndef SAMPLER_SCHEDULER_H
#define SAMPLER_SCHEDULER_H

#include "devices/sockets.h"
#include "sampler/pace.h"

#include <sys/queue.h>

/* The start of a malloc'd struct, which the scheduler frees. Set the two calls
 * and zero the rest. */
struct scheduler_task {
  /* Does the work once, and sets the period, cost and reads in `pace`. Returns
   * false to end the task. Successive calls may come on different threads. */
  bool (*step)(struct scheduler_task *task, struct sockets *sockets,
               uint64_t now, struct pace *pace);
  /* Releases what the task holds, when it has ended or the scheduler stops. */
  void (*finish)(struct scheduler_task *task);

  TAILQ_ENTRY(scheduler_task) link;
  struct scheduler_card *card;
  struct pace pace;
  uint64_t due;
  bool has_run, was_late;
  bool is_taken; /* by a thread, which alone may touch it */
};

struct scheduler;

/* `precision` is how late a thread may wake. `budget` is the share of each
 * card's time that its tasks may take; 0 sets no limit. Returns 0 or a negative
 * errno. */
int scheduler_start(uint64_t precision, double budget,
                    struct scheduler **scheduler);

/* The task is due at once. Any thread may call this. Returns false without
 * memory; the task is then still the caller's. */
bool scheduler_add(struct scheduler *scheduler, struct scheduler_task *task,
                   const char *card);

/* Returns whether every task has run once by the deadline. */
bool scheduler_wait_until_ready(struct scheduler *scheduler, uint64_t deadline);

/* Returns false if a task still blocks at the deadline. Nothing is freed then,
 * and that task's step is the last to run. */
bool scheduler_stop(struct scheduler *scheduler, uint64_t deadline);

#endif
