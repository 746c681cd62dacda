#include "sampler/scheduler.h"

#include "base/log.h"
#include "base/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>

/* A step that the watcher sees twice, this far apart, counts as blocked. */
#define STEP_TIMEOUT (50 * MILLISECOND)
#define SHORT_WAIT (10 * MILLISECOND)

struct scheduler {
  pthread_mutex_t lock;
  pthread_cond_t has_work;  /* for the threads that run tasks */
  pthread_cond_t has_event; /* for the watcher and the owner */
  uint64_t precision;
  TAILQ_HEAD(, scheduler_task) tasks;
  unsigned new_tasks; /* tasks that have not run */
  bool has_changed; /* a task became available during the active worker's sweep
                     */
  double share;

  /* The active worker is the thread that runs every task that is not taken. */
  uint64_t active_worker; /* its number; 0 while there is none */
  uint64_t workers_started;
  bool is_starting; /* a thread is starting, and will be the active worker */
  uint64_t steps;   /* that active workers have begun */
  bool is_in_step;

  unsigned threads;
  bool stopping;
};

struct scheduler_worker {
  struct scheduler *scheduler;
  uint64_t number;
  struct sockets sockets;
  uint64_t now;
};

static void announce_work(struct scheduler *scheduler) {
  scheduler->has_changed = true;
  pthread_cond_broadcast(&scheduler->has_work);
}

void scheduler_add(struct scheduler *scheduler, struct scheduler_task *task) {
  pthread_mutex_lock(&scheduler->lock);
  task->pace.epoch = clock_now();
  /* One grid for all, so that one wake-up serves them all. */
  if (!TAILQ_EMPTY(&scheduler->tasks))
    task->pace.epoch = TAILQ_FIRST(&scheduler->tasks)->pace.epoch;
  TAILQ_INSERT_TAIL(&scheduler->tasks, task, link);
  scheduler->new_tasks++;
  announce_work(scheduler);
  pthread_mutex_unlock(&scheduler->lock);
}

/* Runs a step without the lock. Returns false if the task has ended. */
static bool run_step(struct scheduler_worker *worker,
                     struct scheduler_task *task) {
  struct scheduler *scheduler = worker->scheduler;
  struct pace pace = task->pace;
  uint64_t start = MAX_OF(worker->now, pace.epoch);
  pthread_mutex_unlock(&scheduler->lock);
  bool goes_on = task->step(task, &worker->sockets, start, &pace);
  if (!goes_on)
    task->finish(task);
  worker->now = clock_now();
  pthread_mutex_lock(&scheduler->lock);

  task->pace = pace;
  task->due = pace_next(&pace, start, worker->now, scheduler->share);
  task->was_slow = worker->now - start >= STEP_TIMEOUT / 2;
  if (!task->has_run && --scheduler->new_tasks == 0)
    pthread_cond_broadcast(&scheduler->has_event);
  task->has_run = true;
  return goes_on;
}

static void remove_task(struct scheduler *scheduler,
                        struct scheduler_task *task) {
  TAILQ_REMOVE(&scheduler->tasks, task, link);
  free(task);
}

/* For a thread that has lost the active worker over this task. One that blocks
 * again and again keeps the thread, so that it holds up the others no more. */
static void finish_blocked_task(struct scheduler_worker *worker,
                                struct scheduler_task *task, bool goes_on,
                                bool is_repeated) {
  struct scheduler *scheduler = worker->scheduler;
  while (goes_on && is_repeated && task->was_slow && !scheduler->stopping)
    if (!thread_cond_wait_until(&scheduler->has_work, &scheduler->lock,
                                task->due)) {
      worker->now = clock_now();
      goes_on = scheduler->stopping || run_step(worker, task);
    }
  task->is_taken = false;
  if (!goes_on)
    remove_task(scheduler, task);
  announce_work(scheduler);
}

/* Runs the tasks that are due. Returns when the next one is. */
static uint64_t run_due_tasks(struct scheduler_worker *worker) {
  struct scheduler *scheduler = worker->scheduler;
  uint64_t wake = worker->now + PACE_LONGEST_PERIOD;
  for (struct scheduler_task *task = TAILQ_FIRST(&scheduler->tasks), *next;
       task != NULL && !scheduler->stopping; task = next) {
    bool goes_on = true;
    if (!task->is_taken && task->due <= worker->now) {
      bool was_slow = task->was_slow;
      task->is_taken = scheduler->is_in_step = true;
      scheduler->steps++;
      goes_on = run_step(worker, task);
      if (scheduler->active_worker != worker->number) {
        finish_blocked_task(worker, task, goes_on, was_slow);
        return 0;
      }
      task->is_taken = scheduler->is_in_step = false;
    }
    next = TAILQ_NEXT(task, link);
    if (!goes_on)
      remove_task(scheduler, task);
    else if (!task->is_taken)
      wake = MIN_OF(wake, task->due);
  }
  return wake;
}

/* Unlocks the scheduler, which may be freed from then on. */
static void *leave(struct scheduler *scheduler) {
  scheduler->threads--;
  pthread_cond_broadcast(&scheduler->has_event);
  pthread_mutex_unlock(&scheduler->lock);
  return NULL;
}

/* A short wait is not worth interrupting, and a plain sleep saves the system
 * call that waking from a condition variable adds. */
static void sleep_until(struct scheduler_worker *worker, uint64_t wake) {
  struct scheduler *scheduler = worker->scheduler;
  if (wake - worker->now > SHORT_WAIT) {
    thread_cond_wait_until(&scheduler->has_work, &scheduler->lock, wake);
  } else {
    pthread_mutex_unlock(&scheduler->lock);
    clock_sleep_until(wake);
    pthread_mutex_lock(&scheduler->lock);
  }
  worker->now = clock_now();
}

static void *work(void *argument) {
  struct scheduler *scheduler = argument;
  struct scheduler_worker worker = {
      .scheduler = scheduler, .sockets = SOCKETS_CLOSED, .now = clock_now()};
  prctl(PR_SET_TIMERSLACK, (unsigned long)MAX_OF(scheduler->precision, 1));
  pthread_mutex_lock(&scheduler->lock);
  worker.number = scheduler->active_worker = ++scheduler->workers_started;
  scheduler->is_starting = false;

  while (scheduler->active_worker == worker.number && !scheduler->stopping) {
    scheduler->has_changed = false;
    uint64_t wake = run_due_tasks(&worker);
    if (wake > worker.now && !scheduler->has_changed && !scheduler->stopping)
      sleep_until(&worker, wake);
  }
  sockets_close(&worker.sockets);
  return leave(scheduler);
}

static int start_thread(struct scheduler *scheduler, const char *name,
                        void *(*run)(void *)) {
  pthread_t thread;
  int status = thread_start(&thread, name, run, scheduler);
  if (status == 0) {
    pthread_detach(thread);
    scheduler->threads++;
  }
  return status;
}

static int replace_active_worker(struct scheduler *scheduler) {
  int status = start_thread(scheduler, "rdma-burst", work);
  if (status == 0) {
    scheduler->active_worker = 0;
    scheduler->is_starting = true;
    scheduler->is_in_step = false;
  }
  return status;
}

static void divide_budget(struct scheduler *scheduler) {
  struct budget_division division = {.share = scheduler->share};
  for (const struct scheduler_task *task = TAILQ_FIRST(&scheduler->tasks);
       task != NULL; task = TAILQ_NEXT(task, link))
    budget_division_add(&division, &task->pace);
  scheduler->share = budget_division_result(&division);
}

static void *watch(void *argument) {
  struct scheduler *scheduler = argument;
  bool has_warned = false;
  pthread_mutex_lock(&scheduler->lock);
  for (uint64_t steps = 0; !scheduler->stopping;) {
    int status = 0;
    if (scheduler->active_worker == 0
            ? !scheduler->is_starting
            : scheduler->is_in_step && scheduler->steps == steps)
      status = replace_active_worker(scheduler);
    if (status != 0 && !has_warned)
      log_warning("Cannot start a thread to sample devices: %s.",
                  error_text(status));
    has_warned = status != 0;
    steps = scheduler->steps;
    divide_budget(scheduler);

    uint64_t wake = clock_now() + STEP_TIMEOUT;
    while (
        !scheduler->stopping &&
        thread_cond_wait_until(&scheduler->has_event, &scheduler->lock, wake))
      ;
  }
  return leave(scheduler);
}

int scheduler_start(uint64_t precision, struct scheduler **result) {
  struct scheduler *scheduler = calloc(1, sizeof(*scheduler));
  if (scheduler == NULL)
    return -ENOMEM;
  pthread_mutex_init(&scheduler->lock, NULL);
  thread_cond_init(&scheduler->has_work);
  thread_cond_init(&scheduler->has_event);
  TAILQ_INIT(&scheduler->tasks);
  scheduler->precision = precision;
  scheduler->share = PACE_BUDGET;
  pthread_mutex_lock(&scheduler->lock);
  int status = start_thread(scheduler, "rdma-burstwatch", watch);
  pthread_mutex_unlock(&scheduler->lock);
  if (status != 0)
    scheduler_stop(scheduler, 0);
  else
    *result = scheduler;
  return status;
}

bool scheduler_wait_until_ready(struct scheduler *scheduler,
                                uint64_t deadline) {
  pthread_mutex_lock(&scheduler->lock);
  while (
      scheduler->new_tasks > 0 &&
      thread_cond_wait_until(&scheduler->has_event, &scheduler->lock, deadline))
    ;
  bool is_ready = scheduler->new_tasks == 0;
  pthread_mutex_unlock(&scheduler->lock);
  return is_ready;
}

bool scheduler_stop(struct scheduler *scheduler, uint64_t deadline) {
  pthread_mutex_lock(&scheduler->lock);
  scheduler->stopping = true;
  pthread_cond_broadcast(&scheduler->has_work);
  pthread_cond_broadcast(&scheduler->has_event);
  while (
      scheduler->threads > 0 &&
      thread_cond_wait_until(&scheduler->has_event, &scheduler->lock, deadline))
    ;
  bool has_stopped = scheduler->threads == 0;
  pthread_mutex_unlock(&scheduler->lock);
  if (!has_stopped)
    return false;

  for (struct scheduler_task *task = TAILQ_FIRST(&scheduler->tasks), *next;
       task != NULL; task = next) {
    next = TAILQ_NEXT(task, link);
    task->finish(task);
    free(task);
  }
  pthread_cond_destroy(&scheduler->has_work);
  pthread_cond_destroy(&scheduler->has_event);
  pthread_mutex_destroy(&scheduler->lock);
  free(scheduler);
  return true;
}
