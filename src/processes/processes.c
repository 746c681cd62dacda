#include "processes/processes.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "processes/process_series.h"
#include "processes/resource_scan.h"

#include <errno.h>
#include <stdlib.h>

#define REST_PER_WORK 9
/* A scan this long is stuck rather than slow. */
#define STUCK_TIME (10 * SECOND)
#define LONGEST_REST (300 * SECOND)

struct processes {
  uint64_t interval;
  pthread_t thread;
  struct resource_scan *scan;
  struct scan_result results[2]; /* the latest, and the one being filled */
  struct scanned_devices devices;
  atomic_bool stop;
  struct device_follower follower; /* the caller's */

  pthread_mutex_t lock; /* for the rest; never held while something is read */
  pthread_cond_t changed;
  struct process_series *series;
  const struct scan_result *latest; /* NULL before the first scan ends */
  uint64_t latest_time;
  bool is_collected;
  struct scanned_devices next_devices;
  bool has_next_devices;
  uint64_t busy_since; /* 0 between scans */
  uint64_t due, rested;
};

/* Called with the lock held. */
static void scan_once(struct processes *processes) {
  struct scan_result *next =
      &processes->results[processes->latest == &processes->results[0]];
  uint64_t start = processes->busy_since = clock_now();
  struct scanned_devices devices = processes->next_devices;
  bool has_new_devices = processes->has_next_devices;
  processes->next_devices = (struct scanned_devices){0};
  processes->has_next_devices = false;
  pthread_mutex_unlock(&processes->lock);
  if (has_new_devices)
    scanned_devices_adopt(&processes->devices, &devices);
  resource_scan_run(processes->scan, &processes->devices, next,
                    &processes->stop);
  uint64_t end = clock_now(), work = end - start;
  pthread_mutex_lock(&processes->lock);

  /* Sums that took a stall to make belong to no one time. */
  if (work > MAX_OF(processes->interval, 6 * STUCK_TIME))
    next->known = 0;
  process_series_update(processes->series, next);
  processes->latest = next;
  processes->latest_time = start;
  processes->is_collected = false;
  processes->busy_since = 0;
  processes->due = start + processes->interval;
  processes->rested = end + MIN_OF(REST_PER_WORK * work, LONGEST_REST);
  pthread_cond_broadcast(&processes->changed);
}

static void *run(void *argument) {
  struct processes *processes = argument;
  pthread_mutex_lock(&processes->lock);
  while (!processes->stop) {
    uint64_t start = MAX_OF(processes->due, processes->rested);
    if (processes->latest == NULL && !processes->has_next_devices)
      pthread_cond_wait(&processes->changed, &processes->lock);
    else if (clock_now() >= start)
      scan_once(processes);
    else
      thread_cond_wait_until(&processes->changed, &processes->lock, start);
  }
  pthread_mutex_unlock(&processes->lock);
  return NULL;
}

static void destroy(struct processes *processes) {
  if (processes == NULL)
    return;
  resource_scan_destroy(processes->scan);
  scanned_devices_free(&processes->devices);
  scanned_devices_free(&processes->next_devices);
  process_series_destroy(processes->series);
  for (size_t i = 0; i < COUNT_OF(processes->results); i++)
    scan_result_free(&processes->results[i]);
  pthread_cond_destroy(&processes->changed);
  pthread_mutex_destroy(&processes->lock);
  free(processes);
}

struct processes *processes_start(const struct device_options *devices,
                                  const struct processes_options *options) {
  int status = -ENOMEM;
  struct processes *processes = calloc(1, sizeof(*processes));
  if (processes != NULL) {
    pthread_mutex_init(&processes->lock, NULL);
    thread_cond_init(&processes->changed);
    processes->interval = options->interval;
    for (size_t i = 0; i < COUNT_OF(processes->results); i++)
      processes->results[i].owners = (struct owners){
          .proc_root = devices->proc_root, .with_jobs = options->by_job};
    processes->scan = resource_scan_create(devices);
    processes->series = process_series_create(options->by_job, options->limit);
    if (processes->scan != NULL && processes->series != NULL)
      status = thread_start(&processes->thread, "rdma owners", run, processes);
  }
  if (status == 0)
    return processes;
  log_error("Cannot start to follow processes: %s.", error_text(status));
  destroy(processes);
  return NULL;
}

void processes_follow(struct processes *processes,
                      const struct inventory *inventory) {
  struct scanned_devices devices;
  if (!scanned_devices_copy(&processes->follower, inventory, &devices))
    return;
  pthread_mutex_lock(&processes->lock);
  struct scanned_devices unused = processes->next_devices;
  processes->next_devices = devices;
  processes->has_next_devices = true;
  pthread_cond_broadcast(&processes->changed);
  pthread_mutex_unlock(&processes->lock);
  scanned_devices_free(&unused);
}

bool processes_wait_until_ready(struct processes *processes,
                                uint64_t deadline) {
  pthread_mutex_lock(&processes->lock);
  while (
      processes->latest == NULL &&
      thread_cond_wait_until(&processes->changed, &processes->lock, deadline))
    continue;
  bool is_ready = processes->latest != NULL;
  pthread_mutex_unlock(&processes->lock);
  return is_ready;
}

/* The list holds the first `count` that were offered, as far as they fit. */
static void insert_sorted(struct port_process *list, size_t size, size_t count,
                          const struct owner *owner, uint64_t qps) {
  size_t at = MIN_OF(count, size);
  for (; at > 0 && (list[at - 1].qps < qps ||
                    (list[at - 1].qps == qps && list[at - 1].pid > owner->pid));
       at--)
    if (at < size)
      list[at] = list[at - 1];
  if (at == size)
    return;
  list[at] = (struct port_process){.pid = owner->pid, .qps = qps};
  text_copy(list[at].name, sizeof(list[at].name), owner->name);
  name_make_printable(list[at].name);
}

int processes_on_port(struct processes *processes, const char *device,
                      unsigned port, struct port_process *list, size_t size) {
  pthread_mutex_lock(&processes->lock);
  const struct scan_result *latest = processes->latest;
  bool is_known = latest != NULL && (latest->known & OBJECT_BIT(OBJECT_QP)) &&
                  (processes->busy_since == 0 ||
                   clock_now() - processes->busy_since < STUCK_TIME);
  const struct held_device *held =
      is_known ? scan_result_device(latest, device) : NULL;
  size_t count = 0;
  for (size_t i = held != NULL ? held->first_share : 0;
       held != NULL && i < held->end_share; i++) {
    const struct port_qps *share = &latest->shares[i];
    if (share->port == port)
      insert_sorted(list, size, count++, &latest->owners.items[share->owner],
                    share->qps);
  }
  pthread_mutex_unlock(&processes->lock);
  return held != NULL ? (int)count : -1;
}

void processes_collect(struct processes *processes, struct batch *batch) {
  pthread_mutex_lock(&processes->lock);
  if (processes->latest != NULL && !processes->is_collected) {
    batch->time = processes->latest_time;
    process_series_emit(processes->series, batch);
    batch->time = 0;
    processes->is_collected = true;
  }
  processes->due = clock_now() + processes->interval / 2;
  pthread_cond_broadcast(&processes->changed);
  pthread_mutex_unlock(&processes->lock);
}

bool processes_stop(struct processes *processes, uint64_t deadline) {
  pthread_mutex_lock(&processes->lock);
  processes->stop = true;
  pthread_cond_broadcast(&processes->changed);
  pthread_mutex_unlock(&processes->lock);
  if (!thread_join_until(processes->thread, deadline))
    return false;
  destroy(processes);
  return true;
}
