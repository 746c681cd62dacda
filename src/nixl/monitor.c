#include "nixl/monitor.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "nixl/agents.h"
#include "nixl/follower.h"
#include "nixl/pod.h"
#include "nixl/slow_transfers.h"
#include "nixl/warnings.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#define STARTUP_TIMEOUT (5 * SECOND)
/* A drain that is this late is held up, and the totals are out of date. */
#define STALL_TIME (2 * SECOND)
/* A few milliseconds of work, after which the other rings have their turn. */
#define QUOTA (UINT64_C(1) << 20)
#define NOTIFICATIONS_PER_PERIOD 3

struct nixl_monitor {
  const struct nixl_monitor_options *options;
  char instance[NAME_SIZE];
  char subject[NAME_SIZE + 16];
  pthread_t thread;
  atomic_bool is_ending;

  /* The thread's own. */
  struct follower *follower;
  struct nixl_warnings warnings;

  /* The collecting side's own. */
  bool logged_stall, logged_limit;
  struct message_quota notifications;
  struct slow_transfers slow_to_report;

  /* Never held across a file operation, a touch of a ring or a message. */
  pthread_mutex_t lock;
  pthread_cond_t changed;
  bool is_ready;
  uint64_t drained_at;
  struct ring_counts counts;
  struct agents *agents; /* NULL without PerAgent */
  struct nixl_totals totals;
  struct nixl_latencies latencies;
  struct slow_transfers slow;
};

/* A file's `user` after a failed allocation. Its agent's totals would lack
 * some events, so it adds only to those of the block. */
static char no_agent;

static struct agent *agent_of(struct nixl_monitor *monitor,
                              struct ring_file *file) {
  if (monitor->agents != NULL && file->user == NULL) {
    char pod[PATH_MAX];
    bool by_pod = monitor->options->group_by == GROUPING_POD;
    if (by_pod)
      pod_of_path(pod, file->path, file->fixed_length);
    struct agent *agent =
        agents_acquire(monitor->agents, by_pod ? pod : file->name);
    file->user = agent != NULL ? (void *)agent : &no_agent;
  }
  return file->user != &no_agent ? file->user : NULL;
}

static struct transfer_totals join_transfers(struct nixl_monitor *monitor,
                                             struct ring_file *file,
                                             const struct ring_entries *entries,
                                             uint64_t now) {
  uint64_t limit = monitor->options->slow_transfer;
  /* What a ring held before collectd started may be of any age. */
  bool is_timely = monitor->is_ready || !file->is_fresh;
  struct transfer_totals totals = {0};
  struct nixl_transfer *transfer = &file->transfer, *listed = NULL;
  for (size_t i = 0; i < entries->count; i++) {
    enum transfer_state state = transfer_join(transfer, entries, i);
    if (state == TRANSFER_WHOLE) {
      totals_add_transfer(&totals, transfer);
      if (listed != NULL)
        *listed = *transfer;
    } else if (state == TRANSFER_TIMED) {
      /* It is slow whether or not its size ever comes. */
      bool is_slow = limit != 0 && transfer_is_slower(transfer, limit);
      totals.slow += is_slow;
      listed =
          is_slow && is_timely
              ? slow_transfers_add(&monitor->slow, transfer, file->name, now)
              : NULL;
    }
  }
  return totals;
}

static bool on_entries(void *context, struct ring_file *file,
                       const struct ring_entries *entries) {
  struct nixl_monitor *monitor = context;
  uint64_t now = clock_now();
  pthread_mutex_lock(&monitor->lock);
  totals_add(&monitor->totals, &monitor->latencies, entries);
  struct agent *agent = agent_of(monitor, file);
  if (agent != NULL)
    agents_add(monitor->agents, agent, entries, file->is_fresh, now);
  if (monitor->options->histogram || monitor->options->slow_transfer != 0) {
    struct transfer_totals added = join_transfers(monitor, file, entries, now);
    totals_merge_transfers(&monitor->totals.transfers, &added);
    if (agent != NULL)
      totals_merge_transfers(&agent_totals(agent)->transfers, &added);
  }
  pthread_mutex_unlock(&monitor->lock);
  return !monitor->is_ending;
}

static void on_change(void *context, struct ring_file *file,
                      enum ring_change change) {
  struct nixl_monitor *monitor = context;
  pthread_mutex_lock(&monitor->lock);
  if (change == CHANGE_FULL || change == CHANGE_RESET) {
    totals_count_change(&monitor->totals, change);
    struct agent *agent = agent_of(monitor, file);
    if (agent != NULL)
      totals_count_change(agent_totals(agent), change);
  } else if (change == CHANGE_FORGOTTEN && file->user != NULL &&
             file->user != &no_agent) {
    agents_release(monitor->agents, file->user);
  }
  pthread_mutex_unlock(&monitor->lock);
  warnings_log(&monitor->warnings, file, change);
}

static bool on_drained(void *context, const struct ring_counts *counts) {
  struct nixl_monitor *monitor = context;
  pthread_mutex_lock(&monitor->lock);
  monitor->counts = *counts;
  monitor->drained_at = clock_now();
  if (counts->has_searched && !monitor->is_ready) {
    monitor->is_ready = true;
    pthread_cond_broadcast(&monitor->changed);
  }
  pthread_mutex_unlock(&monitor->lock);
  warnings_log_undecided(&monitor->warnings, counts->undecided);
  return !monitor->is_ending;
}

static void *run(void *argument) {
  struct nixl_monitor *monitor = argument;
  while (!monitor->is_ending) {
    uint64_t due = follower_step(monitor->follower);
    pthread_mutex_lock(&monitor->lock);
    while (!monitor->is_ending &&
           thread_cond_wait_until(&monitor->changed, &monitor->lock, due))
      ;
    pthread_mutex_unlock(&monitor->lock);
  }
  /* Here, because unmapping can wait for a file system too. */
  follower_destroy(monitor->follower);
  monitor->follower = NULL;
  return NULL;
}

void monitor_instance(char instance[NAME_SIZE], const char *label) {
  static const char prefix[] = "nixl-";
  text_copy(instance, NAME_SIZE, prefix);
  name_unique(instance + strlen(prefix), NAME_SIZE - strlen(prefix), label);
}

static void destroy(struct nixl_monitor *monitor) {
  follower_destroy(monitor->follower);
  agents_destroy(monitor->agents);
  pthread_cond_destroy(&monitor->changed);
  pthread_mutex_destroy(&monitor->lock);
  free(monitor);
}

static int launch(struct nixl_monitor *monitor,
                  const struct nixl_monitor_options *options) {
  monitor->options = options;
  monitor->drained_at = clock_now();
  monitor_instance(monitor->instance, options->label);
  text_format(monitor->subject, sizeof(monitor->subject),
              "NIXL \"%.63s\": ", options->label);
  monitor->warnings.subject = monitor->subject;
  pthread_mutex_init(&monitor->lock, NULL);
  thread_cond_init(&monitor->changed);

  monitor->follower = follower_create(&(struct follower_options){
      .subject = monitor->subject,
      .directories = &options->directories,
      .has_globs = true,
      .excluded = &options->excluded,
      .interval = options->drain_interval,
      .listener = {.mode = RING_DRAIN,
                   .newer_formats = options->newer_formats,
                   .startup_timeout = STARTUP_TIMEOUT,
                   .quota = QUOTA,
                   .idle_timeout = FOLLOWER_IDLE_TIMEOUT,
                   .context = monitor,
                   .on_change = on_change,
                   .on_entries = on_entries},
      .on_drained = on_drained});
  if (options->per_agent)
    monitor->agents = agents_create(options->label, options->agent_limit,
                                    options->agent_timeout);
  if (monitor->follower == NULL ||
      (options->per_agent && monitor->agents == NULL))
    return -ENOMEM;
  return thread_start(&monitor->thread, "rdma nixl", run, monitor);
}

struct nixl_monitor *monitor_start(const struct nixl_monitor_options *options) {
  struct nixl_monitor *monitor = calloc(1, sizeof(*monitor));
  int status = monitor != NULL ? launch(monitor, options) : -ENOMEM;
  if (status == 0)
    return monitor;
  log_error("NIXL \"%s\": cannot start: %s.", options->label,
            error_text(status));
  if (monitor != NULL)
    destroy(monitor);
  return NULL;
}

void monitor_wait_until_ready(struct nixl_monitor *monitor, uint64_t deadline) {
  pthread_mutex_lock(&monitor->lock);
  while (!monitor->is_ready &&
         thread_cond_wait_until(&monitor->changed, &monitor->lock, deadline))
    ;
  pthread_mutex_unlock(&monitor->lock);
}

/* Returns how many agents are past the limit. */
static size_t report(struct nixl_monitor *monitor, uint64_t now,
                     struct batch *batch) {
  const char *instance = monitor->instance;
  const struct totals_series series = {
      .buckets = monitor->options->histogram,
      .sizes = monitor->options->histogram,
      .slow = monitor->options->slow_transfer != 0};
  totals_report(&monitor->totals, &monitor->latencies, series, instance, batch);
  if (!monitor->counts.is_partial) {
    batch_add_gauge(batch, instance, "rings", (double)monitor->counts.rings);
    batch_add_gauge(batch, instance, "rings_unreadable",
                    (double)monitor->counts.unreadable);
  }
  if (monitor->agents == NULL)
    return 0;
  struct agents_count count =
      agents_report(monitor->agents, series, now, batch);
  batch_add_gauge(batch, instance, "agents", (double)count.shown);
  batch_add_gauge(batch, instance, "agents_omitted", (double)count.omitted);
  return count.omitted;
}

void monitor_collect(struct nixl_monitor *monitor, struct batch *batch) {
  const struct nixl_monitor_options *options = monitor->options;
  pthread_mutex_lock(&monitor->lock);
  uint64_t now = clock_now();
  bool stalled =
      now > monitor->drained_at + options->drain_interval + STALL_TIME;
  size_t omitted =
      monitor->is_ready && !stalled ? report(monitor, now, batch) : 0;
  pthread_mutex_unlock(&monitor->lock);

  if (stalled && !monitor->logged_stall)
    log_warning("%sdraining is held up, probably by a file system. The series "
                "are left out until it resumes.",
                monitor->subject);
  if (!stalled && monitor->logged_stall)
    log_notice("%sdraining has resumed.", monitor->subject);
  monitor->logged_stall = stalled;
  if (omitted > 0 && !monitor->logged_limit)
    log_warning("%smore agents are active than the Limit of %u. The rest count "
                "only in the block's totals.",
                monitor->subject, options->agent_limit);
  monitor->logged_limit |= omitted > 0;
}

void monitor_report_slow_transfers(struct nixl_monitor *monitor,
                                   const struct finding_sink *sink) {
  pthread_mutex_lock(&monitor->lock);
  slow_transfers_move(&monitor->slow_to_report, &monitor->slow);
  pthread_mutex_unlock(&monitor->lock);
  if (monitor->slow_to_report.count > 0)
    slow_transfers_report(&monitor->slow_to_report, monitor->instance,
                          warnings_count(&monitor->notifications) <=
                              NOTIFICATIONS_PER_PERIOD,
                          sink);
}

void monitor_interrupt(struct nixl_monitor *monitor) {
  pthread_mutex_lock(&monitor->lock);
  monitor->is_ending = true;
  pthread_cond_broadcast(&monitor->changed);
  pthread_mutex_unlock(&monitor->lock);
}

bool monitor_stop(struct nixl_monitor *monitor, uint64_t deadline) {
  monitor_interrupt(monitor);
  if (!thread_join_until(monitor->thread, deadline))
    return false;
  destroy(monitor);
  return true;
}
