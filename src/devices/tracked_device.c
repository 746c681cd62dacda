#include "devices/tracked_device.h"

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
  struct tracked_device *tracked = (struct tracked_device *)job;
  tracked->entry.open_status = device_open(
      tracked->options, tracked->entry.listed.name, sockets, &tracked->opened);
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

struct tracked_device *tracked_device_create(const struct rounds *rounds,
                                             const struct listed_device *listed,
                                             bool is_new) {
  struct tracked_device *tracked = calloc(1, sizeof(*tracked));
  if (tracked != NULL) {
    tracked->open.run = run_open;
    tracked->entry.listed = *listed;
    tracked->options = rounds->options;
    tracked->entry.is_unknown = true;
    tracked->is_new = is_new;
    tracked->reopen = schedule_first(is_new);
  }
  return tracked;
}

void tracked_device_begin_round(struct tracked_device *tracked) {
  for (size_t n = 0;
       tracked->entry.device != NULL && n < tracked->entry.device->node_count;
       n++)
    for (size_t id = 0; id < SET_COUNT; id++) {
      const struct readings *list =
          &tracked->entry.device->nodes[n].sets[id].readings;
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

unsigned tracked_device_submit(struct tracked_device *tracked,
                               struct rounds *rounds, bool read) {
  unsigned count = 0;
  if (tracked->open.state == JOB_IDLE &&
      schedule_due(&tracked->reopen, rounds)) {
    schedule_next(&tracked->reopen, rounds->start);
    pool_submit(rounds->pool, &tracked->open);
    count++;
  }
  for (size_t id = 0; tracked->entry.device != NULL && id < READ_JOB_COUNT;
       id++)
    count += submit_lane(&tracked->lanes[id], rounds, read);
  return count;
}

static void adopt_device(struct tracked_device *tracked,
                         const struct rounds *rounds) {
  tracked->entry.device = tracked->opened;
  tracked->opened = NULL;
  for (size_t id = 0; tracked->entry.device != NULL && id < READ_JOB_COUNT;
       id++) {
    struct scheduled_job *lane = &tracked->lanes[id];
    lane->job.run = run_lane;
    lane->lane = (struct read_job){.device = tracked->entry.device,
                                   .id = (enum read_job_id)id,
                                   .sets = rounds->planner.sets};
    lane->scan = schedule_first(tracked->is_new);
  }
}

static bool harvest_open(struct tracked_device *tracked,
                         struct rounds *rounds) {
  if (tracked->entry.open_status != 0)
    schedule_hurry(&tracked->reopen);
  if (tracked->entry.open_status != 0 &&
      tracked->entry.open_status != -ENODEV) {
    rounds->errors++;
    if (retry_failed(&tracked->open_retry, rounds->start))
      log_warning("%s: cannot open the device: %s.", tracked->entry.listed.name,
                  error_text(tracked->entry.open_status));
    return true;
  }
  if (retry_succeeded(&tracked->open_retry))
    log_notice("%s: recovered the device.", tracked->entry.listed.name);

  tracked->entry.is_unknown = false;
  tracked->is_new |= tracked->entry.open_status == -ENODEV;
  if (tracked->entry.device == NULL) {
    adopt_device(tracked, rounds);
    return true;
  }
  bool same = tracked->opened != NULL &&
              device_same(tracked->entry.device, tracked->opened);
  device_close(tracked->opened);
  tracked->opened = NULL;
  return same;
}

static void drop_plan(struct tracked_device *tracked,
                      const struct rounds *rounds) {
  if (tracked->entry.plan != NULL)
    rounds->planner.free_plan(tracked->entry.plan);
  tracked->entry.plan = NULL;
}

static void harvest_lane(struct tracked_device *tracked,
                         struct scheduled_job *lane, struct rounds *rounds) {
  /* Values from a job that took longer belong to no one time. */
  bool believe = lane->job.finished - lane->job.started <= rounds->interval;
  if (read_job_harvest(&lane->lane, believe)) {
    drop_plan(tracked, rounds);
    lane->round = 0;
  }
  if (lane->lane.wants_scan)
    schedule_hurry(&lane->scan);
  rounds->errors += lane->lane.errors;
}

bool tracked_device_harvest(struct tracked_device *tracked,
                            struct rounds *rounds) {
  if (pool_take(&tracked->open) && !harvest_open(tracked, rounds))
    return false;
  if (tracked->entry.device == NULL)
    return true;

  for (size_t id = 0; id < READ_JOB_COUNT; id++)
    if (pool_take(&tracked->lanes[id].job)) {
      if (tracked->lanes[id].lane.outdated)
        return false;
      harvest_lane(tracked, &tracked->lanes[id], rounds);
    }
  if (tracked->entry.plan == NULL)
    tracked->entry.version = ++rounds->versions;
  if (tracked->entry.plan == NULL)
    tracked->entry.plan =
        rounds->planner.plan(tracked->entry.device, rounds->planner.context);
  return true;
}

/* When the oldest job that has not been harvested was sent, or 0. */
static uint64_t oldest_job(const struct tracked_device *tracked) {
  uint64_t oldest =
      tracked->open.state != JOB_IDLE ? tracked->open.submitted : 0;
  for (size_t id = 0; id < READ_JOB_COUNT; id++) {
    const struct pool_job *job = &tracked->lanes[id].job;
    if (job->state != JOB_IDLE && (oldest == 0 || job->submitted < oldest))
      oldest = job->submitted;
  }
  return oldest;
}

void tracked_device_end_round(struct tracked_device *tracked,
                              const struct rounds *rounds) {
  tracked->entry.stalled_since = oldest_job(tracked);
  bool is_long =
      tracked->entry.stalled_since != 0 &&
      tracked->entry.stalled_since + STALL_WORTH_LOGGING <= rounds->start;
  if (is_long && !tracked->stall_logged)
    log_warning("%s has stalled: a read is not returning. Its values are left "
                "out until it does.",
                tracked->entry.listed.name);
  else if (tracked->entry.stalled_since == 0 && tracked->stall_logged)
    log_notice("%s answers again.", tracked->entry.listed.name);
  tracked->stall_logged =
      tracked->entry.stalled_since != 0 && (is_long || tracked->stall_logged);
}

bool tracked_device_is_busy(const struct tracked_device *tracked) {
  bool busy = tracked->open.state == JOB_PENDING;
  for (size_t id = 0; id < READ_JOB_COUNT; id++)
    busy |= tracked->lanes[id].job.state == JOB_PENDING;
  return busy;
}

void tracked_device_destroy(struct tracked_device *tracked,
                            const struct rounds *rounds) {
  drop_plan(tracked, rounds);
  device_close(tracked->entry.device);
  device_close(tracked->opened);
  free(tracked);
}
