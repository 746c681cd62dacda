#include "processes/processes.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "base/units.h"
#include "processes/process_series.h"
#include "processes/resource_scan.h"

#include <errno.h>
#include <stdlib.h>

#define REST_PER_WORK 9
/* A scan this long is stuck rather than slow. */
#define STUCK_TIME (10 * SECOND)
#define LONGEST_REST (300 * SECOND)
#define PERIOD_WORTH_LOGGING (5 * SECOND)
#define SLOW_SCANS_WORTH_LOGGING 2

struct processes {
  struct processes_options options;
  pthread_t thread;
  struct resource_scan *scan;
  struct scan_result results[2]; /* the latest, and the one being filled */
  struct scanned_devices devices;
  atomic_bool stop;
  struct device_follower follower; /* the caller's */

  pthread_mutex_t lock; /* for the rest; never held while something is read */
  pthread_cond_t changed;
  struct process_groups groups;
  const struct scan_result *latest; /* NULL before the first scan ends */

  bool is_collected;
  struct scanned_devices next_devices;
  bool has_next_devices;
  uint64_t busy_since;  /* 0 between scans */
  uint64_t period, due; /* from the latest scan to the next, and when that is */
  unsigned slow_scans;  /* in a row, until that has been logged */
};

/* Called with the lock held, when a scan has ended. */
static void plan_next_scan(struct processes *processes, uint64_t start,
                           uint64_t work) {
  uint64_t interval = processes->options.interval;
  uint64_t needed = work + MIN_OF(REST_PER_WORK * work, LONGEST_REST);
  processes->period = (needed / interval + 1) * interval;
  processes->due = start + processes->period;

  if (processes->slow_scans == SLOW_SCANS_WORTH_LOGGING)
    return;
  bool is_slow = processes->period > MAX_OF(interval, PERIOD_WORTH_LOGGING);
  processes->slow_scans = is_slow ? processes->slow_scans + 1 : 0;
  char took[UNITS_SIZE], period[UNITS_SIZE];
  if (processes->slow_scans == SLOW_SCANS_WORTH_LOGGING)
    log_notice("Listing who holds RDMA objects takes %s, so it is done only "
               "every %s. Selecting fewer devices makes it quicker.",
               units_time(took, (double)work),
               units_time(period, (double)processes->period));
}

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
  uint64_t work = clock_now() - start;
  pthread_mutex_lock(&processes->lock);

  /* Sums that took a stall to make belong to no one time. */
  if (work > MAX_OF(processes->options.interval, 6 * STUCK_TIME))
    next->known = 0;
  process_groups_update(&processes->groups, next);
  processes->latest = next;
  processes->is_collected = false;
  processes->busy_since = 0;
  plan_next_scan(processes, start, work);
  pthread_cond_broadcast(&processes->changed);
}

static void *run(void *argument) {
  struct processes *processes = argument;
  pthread_mutex_lock(&processes->lock);
  while (!processes->stop) {
    if (processes->latest == NULL && !processes->has_next_devices)
      pthread_cond_wait(&processes->changed, &processes->lock);
    else if (clock_now() >= processes->due)
      scan_once(processes);
    else
      thread_cond_wait_until(&processes->changed, &processes->lock,
                             processes->due);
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
  process_groups_free(&processes->groups);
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
    processes->options = *options;
    processes->scan = resource_scan_create(devices, &processes->options);
    if (processes->scan != NULL &&
        process_groups_init(&processes->groups, options->grouping,
                            options->limit))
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
  const struct scanned_port *found =
      is_known ? scan_result_port(latest, device, port) : NULL;
  size_t count = 0;
  for (const struct port_qps *share = NULL;
       found != NULL &&
       (share = scan_result_next_share(latest, found, share)) != NULL;)
    if (share->owner >= 0)
      insert_sorted(list, size, count++, &latest->owners.items[share->owner],
                    share->qps);
  pthread_mutex_unlock(&processes->lock);
  return found != NULL ? (int)count : -1;
}

void processes_collect(struct processes *processes, struct batch *batch) {
  uint64_t interval = processes->options.interval;
  pthread_mutex_lock(&processes->lock);
  if (processes->latest != NULL && !processes->is_collected) {
    batch->interval = processes->period > interval ? processes->period : 0;
    process_series_emit(&processes->groups, processes->latest,
                        &processes->options, batch);
    batch->interval = 0;
    processes->is_collected = true;
  }
  /* A slow scan overlaps rounds wherever it begins, so it keeps its period. */
  uint64_t now = clock_now();
  if (processes->period == interval && processes->due > now)
    processes->due = now + interval / 2;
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
