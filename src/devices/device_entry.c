#include "devices/device_entry.h"

#include "base/clock.h"
#include "base/log.h"

#include <errno.h>
#include <stdlib.h>

#define SHORTEST_DELAY (100 * MILLISECOND)
#define LONGEST_DELAY (50 * SECOND)
/* A shorter stall is counted, but not logged. */
#define STALL_WORTH_LOGGING SECOND

/* Due in the last round before its time is up. */
static bool schedule_due(const struct schedule *schedule,
                         const struct rounds *rounds) {
  return rounds->start + MIN_OF(rounds->interval, schedule->delay) / 2 >=
         schedule->due;
}

static void schedule_next(struct schedule *schedule, uint64_t now) {
  schedule->delay =
      MIN_OF(MAX_OF(2 * schedule->delay, SHORTEST_DELAY), LONGEST_DELAY);
  schedule->due = now + schedule->delay;
}

/* For a sign of change. One that persists ends up at the slow pace again. */
static void schedule_hurry(struct schedule *schedule) {
  if (schedule->delay == LONGEST_DELAY)
    *schedule = (struct schedule){0};
}

static struct schedule schedule_first(bool is_new) {
  return (struct schedule){.delay = is_new ? 0 : LONGEST_DELAY};
}

static void run_open(struct pool_job *job, struct sockets *sockets) {
  struct device_entry *entry = (struct device_entry *)job;
  entry->open_status =
      device_open(entry->options, entry->listed.name, sockets, &entry->opened);
}

static void run_lane(struct pool_job *job, struct sockets *sockets) {
  struct read_job *lane = &((struct scheduled_job *)job)->lane;
  /* Live sysfs shows a new registration in its listing. In a copy, the files of
   * a device that was replaced would go on answering. */
  if (lane->id == READ_JOB_LINK && !lane->device->is_live &&
      !device_is_current(lane->device))
    lane->outdated = true;
  else
    read_job_run(lane, sockets);
}

struct device_entry *device_entry_create(const struct rounds *rounds,
                                         const struct listed_device *listed,
                                         bool is_new) {
  struct device_entry *entry = calloc(1, sizeof(*entry));
  if (entry != NULL) {
    entry->open.run = run_open;
    entry->listed = *listed;
    entry->options = rounds->options;
    entry->is_unknown = true;
    entry->is_new = is_new;
    entry->reopen = schedule_first(is_new);
  }
  return entry;
}

void device_entry_begin_round(struct device_entry *entry) {
  for (size_t n = 0; entry->device != NULL && n < entry->device->node_count;
       n++)
    for (size_t id = 0; id < SET_COUNT; id++) {
      const struct readings *list = &entry->device->nodes[n].sets[id].readings;
      for (size_t i = 0; i < list->count; i++)
        list->items[i].known = false;
    }
}

static bool submit_lane(struct scheduled_job *lane, struct rounds *rounds,
                        bool read) {
  if (lane->job.state != JOB_IDLE || lane->round == rounds->number)
    return false;
  bool scan = schedule_due(&lane->scan, rounds);
  if (scan)
    schedule_next(&lane->scan, rounds->start);
  if (!read_job_prepare(&lane->lane, scan, read))
    return false;
  lane->round = rounds->number;
  pool_submit(rounds->pool, &lane->job);
  return true;
}

unsigned device_entry_submit(struct device_entry *entry, struct rounds *rounds,
                             bool read) {
  unsigned count = 0;
  if (entry->open.state == JOB_IDLE && schedule_due(&entry->reopen, rounds)) {
    schedule_next(&entry->reopen, rounds->start);
    pool_submit(rounds->pool, &entry->open);
    count++;
  }
  for (size_t id = 0; entry->device != NULL && id < READ_JOB_COUNT; id++)
    count += submit_lane(&entry->lanes[id], rounds, read);
  return count;
}

static void adopt_device(struct device_entry *entry,
                         const struct rounds *rounds) {
  entry->device = entry->opened;
  entry->opened = NULL;
  for (size_t id = 0; entry->device != NULL && id < READ_JOB_COUNT; id++) {
    struct scheduled_job *lane = &entry->lanes[id];
    lane->job.run = run_lane;
    lane->lane = (struct read_job){.device = entry->device,
                                   .id = (enum read_job_id)id,
                                   .sets = rounds->planner.sets};
    lane->scan = schedule_first(entry->is_new);
  }
}

static bool harvest_open(struct device_entry *entry, struct rounds *rounds) {
  if (entry->open_status != 0)
    schedule_hurry(&entry->reopen);
  if (entry->open_status != 0 && entry->open_status != -ENODEV) {
    rounds->errors++;
    if (retry_failed(&entry->open_retry, rounds->start))
      log_warning("%s: cannot open the device: %s.", entry->listed.name,
                  error_text(entry->open_status));
    return true;
  }
  if (retry_succeeded(&entry->open_retry))
    log_notice("%s: recovered the device.", entry->listed.name);

  entry->is_unknown = false;
  entry->is_new |= entry->open_status == -ENODEV;
  if (entry->device == NULL) {
    adopt_device(entry, rounds);
    return true;
  }
  bool same =
      entry->opened != NULL && device_same(entry->device, entry->opened);
  device_close(entry->opened);
  entry->opened = NULL;
  return same;
}

static void drop_plan(struct device_entry *entry, const struct rounds *rounds) {
  if (entry->plan != NULL)
    rounds->planner.free_plan(entry->plan);
  entry->plan = NULL;
}

static void harvest_lane(struct device_entry *entry, struct scheduled_job *lane,
                         struct rounds *rounds) {
  /* Values from a job that took longer belong to no one time. */
  bool believe = lane->job.finished - lane->job.started <= rounds->interval;
  if (read_job_harvest(&lane->lane, believe)) {
    drop_plan(entry, rounds);
    lane->round = 0;
  }
  if (lane->lane.wants_scan)
    schedule_hurry(&lane->scan);
  rounds->errors += lane->lane.errors;
}

bool device_entry_harvest(struct device_entry *entry, struct rounds *rounds) {
  if (pool_take(&entry->open) && !harvest_open(entry, rounds))
    return false;
  if (entry->device == NULL)
    return true;

  for (size_t id = 0; id < READ_JOB_COUNT; id++)
    if (pool_take(&entry->lanes[id].job)) {
      if (entry->lanes[id].lane.outdated)
        return false;
      harvest_lane(entry, &entry->lanes[id], rounds);
    }
  if (entry->plan == NULL)
    entry->plan = rounds->planner.plan(entry->device, rounds->planner.context);
  return true;
}

/* When the oldest job that has not been harvested was sent, or 0. */
static uint64_t oldest_job(const struct device_entry *entry) {
  uint64_t oldest = entry->open.state != JOB_IDLE ? entry->open.submitted : 0;
  for (size_t id = 0; id < READ_JOB_COUNT; id++) {
    const struct pool_job *job = &entry->lanes[id].job;
    if (job->state != JOB_IDLE && (oldest == 0 || job->submitted < oldest))
      oldest = job->submitted;
  }
  return oldest;
}

void device_entry_end_round(struct device_entry *entry,
                            const struct rounds *rounds) {
  entry->stalled_since = oldest_job(entry);
  bool is_long = entry->stalled_since != 0 &&
                 entry->stalled_since + STALL_WORTH_LOGGING <= rounds->start;
  if (is_long && !entry->stall_logged)
    log_warning("%s has stalled: a read is not returning. Its values are left "
                "out until it does.",
                entry->listed.name);
  else if (entry->stalled_since == 0 && entry->stall_logged)
    log_notice("%s answers again.", entry->listed.name);
  entry->stall_logged =
      entry->stalled_since != 0 && (is_long || entry->stall_logged);
}

bool device_entry_is_busy(const struct device_entry *entry) {
  bool busy = entry->open.state == JOB_PENDING;
  for (size_t id = 0; id < READ_JOB_COUNT; id++)
    busy |= entry->lanes[id].job.state == JOB_PENDING;
  return busy;
}

void device_entry_destroy(struct device_entry *entry,
                          const struct rounds *rounds) {
  drop_plan(entry, rounds);
  device_close(entry->device);
  device_close(entry->opened);
  free(entry);
}
