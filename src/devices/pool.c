#include "devices/pool.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"

#include <stdlib.h>

#define STEADY_WORKERS 4

struct worker {
  struct worker *next;
  const struct pool_job *job; /* NULL while it waits for one */
};

struct pool {
  pthread_mutex_t lock;
  pthread_cond_t has_work, has_progress;
  uint64_t timeout;
  struct pool_job *first, **last;
  unsigned queued;
  unsigned wave;    /* of the jobs that the next or current wait is for */
  unsigned awaited; /* how many of them are not done */
  struct worker *workers;
  unsigned worker_count; /* with those that are still starting */
  unsigned idle;
  bool stopping;
  bool warned;
};

struct pool *pool_create(uint64_t timeout) {
  struct pool *pool = calloc(1, sizeof(*pool));
  if (pool == NULL)
    return NULL;
  pthread_mutex_init(&pool->lock, NULL);
  thread_cond_init(&pool->has_work);
  thread_cond_init(&pool->has_progress);
  pool->timeout = timeout;
  pool->last = &pool->first;
  return pool;
}

/* Returns NULL if the worker is to end. */
static struct pool_job *next_job(struct pool *pool) {
  while (pool->first == NULL && !pool->stopping) {
    if (pool->idle >= STEADY_WORKERS)
      return NULL;
    pool->idle++;
    pthread_cond_wait(&pool->has_work, &pool->lock);
    pool->idle--;
  }
  if (pool->stopping)
    return NULL;

  struct pool_job *job = pool->first;
  pool->first = job->next;
  if (--pool->queued == 0)
    pool->last = &pool->first;
  return job;
}

static void *work(void *argument) {
  struct pool *pool = argument;
  struct sockets sockets = SOCKETS_CLOSED;
  pthread_mutex_lock(&pool->lock);
  struct worker self = {.next = pool->workers};
  pool->workers = &self;

  struct pool_job *job;
  while ((job = next_job(pool)) != NULL) {
    self.job = job;
    job->started = clock_now();
    pthread_mutex_unlock(&pool->lock);
    job->run(job, &sockets);
    job->finished = clock_now();

    pthread_mutex_lock(&pool->lock);
    self.job = NULL;
    if (job->wave == pool->wave && --pool->awaited == 0)
      pthread_cond_signal(&pool->has_progress);
    job->state = JOB_DONE; /* from here on its owner may free it */
  }

  struct worker **link = &pool->workers;
  while (*link != &self)
    link = &(*link)->next;
  *link = self.next;
  sockets_close(&sockets);
  pool->worker_count--;
  pthread_cond_signal(&pool->has_progress);
  pthread_mutex_unlock(&pool->lock);
  return NULL;
}

void pool_submit(struct pool *pool, struct pool_job *job) {
  pthread_mutex_lock(&pool->lock);
  job->state = JOB_PENDING;
  job->submitted = clock_now();
  job->wave = pool->wave;
  job->next = NULL;
  *pool->last = job;
  pool->last = &job->next;
  pool->queued++;
  pool->awaited++;
  pthread_mutex_unlock(&pool->lock);
}

static bool start_worker(struct pool *pool) {
  pthread_t thread;
  int status = thread_start(&thread, "rdma devices", work, pool);
  if (status != 0 && !pool->warned)
    log_warning("Cannot start a thread to read devices: %s.",
                error_text(status));
  pool->warned = status != 0;
  if (status == 0) {
    pthread_detach(thread);
    pool->worker_count++;
  }
  return status == 0;
}

/* Sees to it that enough workers are free for the queue. When many jobs turn
 * slow at once, such as on rtnl_lock, their number doubles at each call. */
static void staff(struct pool *pool, uint64_t now) {
  unsigned slow = 0, newly_slow = 0, busy = 0;
  for (const struct worker *w = pool->workers; w != NULL; w = w->next) {
    if (w->job == NULL)
      continue;
    bool is_awaited = w->job->wave == pool->wave;
    bool is_slow = !is_awaited || now - w->job->started >= pool->timeout;
    slow += is_slow;
    newly_slow += is_slow && is_awaited;
    busy += !is_slow;
  }
  unsigned wanted =
      MIN_OF(MAX_OF(STEADY_WORKERS, 2 * newly_slow), busy + pool->queued);
  while (pool->worker_count - slow < wanted && start_worker(pool))
    ;
  for (unsigned i = MIN_OF(pool->idle, pool->queued); i > 0; i--)
    pthread_cond_signal(&pool->has_work);
}

static bool worth_waiting(const struct pool *pool, uint64_t now,
                          uint64_t limit) {
  unsigned overdue = 0;
  for (const struct worker *w = pool->workers; w != NULL; w = w->next)
    overdue += w->job != NULL && w->job->wave == pool->wave &&
               now - w->job->started >= limit;
  return pool->awaited > overdue;
}

void pool_wait(struct pool *pool, uint64_t deadline, uint64_t limit) {
  pthread_mutex_lock(&pool->lock);
  for (uint64_t now = clock_now();; now = clock_now()) {
    staff(pool, now);
    if (now >= deadline || !worth_waiting(pool, now, limit))
      break;
    thread_cond_wait_until(&pool->has_progress, &pool->lock,
                           MIN_OF(deadline, now + pool->timeout));
  }
  pool->wave++;
  pool->awaited = 0;
  pthread_mutex_unlock(&pool->lock);
}

bool pool_take(struct pool_job *job) {
  if (job->state != JOB_DONE)
    return false;
  job->state = JOB_IDLE;
  return true;
}

bool pool_destroy(struct pool *pool, uint64_t deadline) {
  pthread_mutex_lock(&pool->lock);
  pool->stopping = true;
  pthread_cond_broadcast(&pool->has_work);
  while (pool->worker_count > 0 &&
         thread_cond_wait_until(&pool->has_progress, &pool->lock, deadline))
    ;
  bool stopped = pool->worker_count == 0;
  pthread_mutex_unlock(&pool->lock);
  if (!stopped)
    return false;

  pthread_cond_destroy(&pool->has_work);
  pthread_cond_destroy(&pool->has_progress);
  pthread_mutex_destroy(&pool->lock);
  free(pool);
  return true;
}
