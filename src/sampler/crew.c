#include "sampler/crew.h"

#include "base/log.h"
#include "base/thread.h"

#include <stdlib.h>
#include <sys/prctl.h>

/* A step that the watcher sees twice, this far apart, counts as blocked. */
#define PATIENCE (50 * MILLISECOND)
#define SHORT_WAIT (10 * MILLISECOND)

struct crew {
  pthread_mutex_t lock;
  pthread_cond_t has_work; /* for the threads that run tasks */
  pthread_cond_t has_news; /* for the watcher and the owner */
  uint64_t precision;
  TAILQ_HEAD(, task) tasks;
  unsigned newcomers; /* tasks that have not run */
  bool has_changed;   /* a task became available during the lead's sweep */
  double share;

  /* The lead is the thread that runs every task that is not taken. */
  uint64_t lead; /* its number; 0 while there is none */
  uint64_t hired;
  bool is_hiring; /* a thread is starting, and will be the lead */
  uint64_t steps; /* that leads have begun */
  bool is_in_step;

  unsigned threads;
  bool stopping;
};

struct hand {
  struct crew *crew;
  uint64_t number;
  struct sockets sockets;
  uint64_t now;
};

struct crew *crew_create(uint64_t precision) {
  struct crew *crew = calloc(1, sizeof(*crew));
  if (crew == NULL)
    return NULL;
  pthread_mutex_init(&crew->lock, NULL);
  thread_cond_init(&crew->has_work);
  thread_cond_init(&crew->has_news);
  TAILQ_INIT(&crew->tasks);
  crew->precision = precision;
  crew->share = PACE_BUDGET;
  return crew;
}

static void announce_work(struct crew *crew) {
  crew->has_changed = true;
  pthread_cond_broadcast(&crew->has_work);
}

void crew_add(struct crew *crew, struct task *task) {
  pthread_mutex_lock(&crew->lock);
  task->pace.epoch = clock_now();
  /* One grid for all, so that one wake-up serves them all. */
  if (!TAILQ_EMPTY(&crew->tasks))
    task->pace.epoch = TAILQ_FIRST(&crew->tasks)->pace.epoch;
  TAILQ_INSERT_TAIL(&crew->tasks, task, link);
  crew->newcomers++;
  announce_work(crew);
  pthread_mutex_unlock(&crew->lock);
}

/* Runs a step without the lock. Returns false if the task has ended. */
static bool perform(struct hand *hand, struct task *task) {
  struct crew *crew = hand->crew;
  struct pace pace = task->pace;
  uint64_t start = MAX_OF(hand->now, pace.epoch);
  pthread_mutex_unlock(&crew->lock);
  bool goes_on = task->step(task, &hand->sockets, start, &pace);
  if (!goes_on)
    task->finish(task);
  hand->now = clock_now();
  pthread_mutex_lock(&crew->lock);

  task->pace = pace;
  task->due = pace_next(&pace, start, hand->now, crew->share);
  task->was_slow = hand->now - start >= PATIENCE / 2;
  if (!task->has_run && --crew->newcomers == 0)
    pthread_cond_broadcast(&crew->has_news);
  task->has_run = true;
  return goes_on;
}

static void remove_task(struct crew *crew, struct task *task) {
  TAILQ_REMOVE(&crew->tasks, task, link);
  free(task);
}

/* For a thread that has lost the lead over this task. One that blocks again and
 * again keeps the thread, so that it holds up the others no more. */
static void see_through(struct hand *hand, struct task *task, bool goes_on,
                        bool is_habit) {
  struct crew *crew = hand->crew;
  while (goes_on && is_habit && task->was_slow && !crew->stopping)
    if (!thread_cond_wait_until(&crew->has_work, &crew->lock, task->due)) {
      hand->now = clock_now();
      goes_on = crew->stopping || perform(hand, task);
    }
  task->is_taken = false;
  if (!goes_on)
    remove_task(crew, task);
  announce_work(crew);
}

/* Runs the tasks that are due. Returns when the next one is. */
static uint64_t sweep(struct hand *hand) {
  struct crew *crew = hand->crew;
  uint64_t wake = hand->now + PACE_LONGEST_PERIOD;
  for (struct task *task = TAILQ_FIRST(&crew->tasks), *next;
       task != NULL && !crew->stopping; task = next) {
    bool goes_on = true;
    if (!task->is_taken && task->due <= hand->now) {
      bool was_slow = task->was_slow;
      task->is_taken = crew->is_in_step = true;
      crew->steps++;
      goes_on = perform(hand, task);
      if (crew->lead != hand->number) {
        see_through(hand, task, goes_on, was_slow);
        return 0;
      }
      task->is_taken = crew->is_in_step = false;
    }
    next = TAILQ_NEXT(task, link);
    if (!goes_on)
      remove_task(crew, task);
    else if (!task->is_taken)
      wake = MIN_OF(wake, task->due);
  }
  return wake;
}

/* Unlocks the crew, which may be freed from then on. */
static void *leave(struct crew *crew) {
  crew->threads--;
  pthread_cond_broadcast(&crew->has_news);
  pthread_mutex_unlock(&crew->lock);
  return NULL;
}

/* A short wait is not worth interrupting, and a plain sleep saves the system
 * call that waking from a condition variable adds. */
static void rest(struct hand *hand, uint64_t wake) {
  struct crew *crew = hand->crew;
  if (wake - hand->now > SHORT_WAIT) {
    thread_cond_wait_until(&crew->has_work, &crew->lock, wake);
  } else {
    pthread_mutex_unlock(&crew->lock);
    clock_sleep_until(wake);
    pthread_mutex_lock(&crew->lock);
  }
  hand->now = clock_now();
}

static void *work(void *argument) {
  struct crew *crew = argument;
  struct hand hand = {
      .crew = crew, .sockets = SOCKETS_CLOSED, .now = clock_now()};
  prctl(PR_SET_TIMERSLACK, (unsigned long)MAX_OF(crew->precision, 1));
  pthread_mutex_lock(&crew->lock);
  hand.number = crew->lead = ++crew->hired;
  crew->is_hiring = false;

  while (crew->lead == hand.number && !crew->stopping) {
    crew->has_changed = false;
    uint64_t wake = sweep(&hand);
    if (wake > hand.now && !crew->has_changed && !crew->stopping)
      rest(&hand, wake);
  }
  sockets_close(&hand.sockets);
  return leave(crew);
}

static int start_thread(struct crew *crew, const char *name,
                        void *(*run)(void *)) {
  pthread_t thread;
  int status = thread_start(&thread, name, run, crew);
  if (status == 0) {
    pthread_detach(thread);
    crew->threads++;
  }
  return status;
}

static int replace_lead(struct crew *crew) {
  int status = start_thread(crew, "rdma-burst", work);
  if (status == 0) {
    crew->lead = 0;
    crew->is_hiring = true;
    crew->is_in_step = false;
  }
  return status;
}

static void divide_budget(struct crew *crew) {
  struct division division = {.share = crew->share};
  for (const struct task *task = TAILQ_FIRST(&crew->tasks); task != NULL;
       task = TAILQ_NEXT(task, link))
    division_add(&division, &task->pace);
  crew->share = division_result(&division);
}

static void *watch(void *argument) {
  struct crew *crew = argument;
  bool has_warned = false;
  pthread_mutex_lock(&crew->lock);
  for (uint64_t steps = 0; !crew->stopping;) {
    int status = 0;
    if (crew->lead == 0 ? !crew->is_hiring
                        : crew->is_in_step && crew->steps == steps)
      status = replace_lead(crew);
    if (status != 0 && !has_warned)
      log_warning("Cannot start a thread to sample devices: %s.",
                  error_text(status));
    has_warned = status != 0;
    steps = crew->steps;
    divide_budget(crew);

    uint64_t wake = clock_now() + PATIENCE;
    while (!crew->stopping &&
           thread_cond_wait_until(&crew->has_news, &crew->lock, wake))
      ;
  }
  return leave(crew);
}

int crew_start(struct crew *crew) {
  pthread_mutex_lock(&crew->lock);
  int status = start_thread(crew, "rdma-burstwatch", watch);
  pthread_mutex_unlock(&crew->lock);
  return status;
}

bool crew_wait_until_ready(struct crew *crew, uint64_t deadline) {
  pthread_mutex_lock(&crew->lock);
  while (crew->newcomers > 0 &&
         thread_cond_wait_until(&crew->has_news, &crew->lock, deadline))
    ;
  bool is_ready = crew->newcomers == 0;
  pthread_mutex_unlock(&crew->lock);
  return is_ready;
}

bool crew_destroy(struct crew *crew, uint64_t deadline) {
  pthread_mutex_lock(&crew->lock);
  crew->stopping = true;
  pthread_cond_broadcast(&crew->has_work);
  pthread_cond_broadcast(&crew->has_news);
  while (crew->threads > 0 &&
         thread_cond_wait_until(&crew->has_news, &crew->lock, deadline))
    ;
  bool has_stopped = crew->threads == 0;
  pthread_mutex_unlock(&crew->lock);
  if (!has_stopped)
    return false;

  for (struct task *task = TAILQ_FIRST(&crew->tasks), *next; task != NULL;
       task = next) {
    next = TAILQ_NEXT(task, link);
    task->finish(task);
    free(task);
  }
  pthread_cond_destroy(&crew->has_work);
  pthread_cond_destroy(&crew->has_news);
  pthread_mutex_destroy(&crew->lock);
  free(crew);
  return true;
}
