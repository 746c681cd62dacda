#include "devices/slot.h"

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

static void run_open(struct job *job, struct tools *tools) {
  struct slot *slot = (struct slot *)job;
  slot->open_status =
      device_open(slot->options, slot->listed.name, tools, &slot->opened);
}

static void run_lane(struct job *job, struct tools *tools) {
  struct lane *lane = &((struct lane_job *)job)->lane;
  /* Live sysfs shows a new registration in its listing. In a copy, the files of
   * a device that was replaced would go on answering. */
  if (lane->id == LANE_LINK && !lane->device->is_live &&
      !device_is_current(lane->device))
    lane->outdated = true;
  else
    lane_run(lane, tools);
}

struct slot *slot_create(const struct rounds *rounds,
                         const struct listed_device *listed, bool is_new) {
  struct slot *slot = calloc(1, sizeof(*slot));
  if (slot != NULL) {
    slot->open.run = run_open;
    slot->listed = *listed;
    slot->options = rounds->options;
    slot->is_unknown = true;
    slot->is_new = is_new;
    slot->reopen = schedule_first(is_new);
  }
  return slot;
}

void slot_begin_round(struct slot *slot) {
  for (size_t n = 0; slot->device != NULL && n < slot->device->node_count; n++)
    for (size_t id = 0; id < BANK_COUNT; id++) {
      const struct readings *list = &slot->device->nodes[n].banks[id].readings;
      for (size_t i = 0; i < list->count; i++)
        list->items[i].known = false;
    }
}

static bool submit_lane(struct lane_job *lane, struct rounds *rounds,
                        bool read) {
  if (lane->job.state != JOB_IDLE || lane->round == rounds->number)
    return false;
  bool survey = schedule_due(&lane->survey, rounds);
  if (survey)
    schedule_next(&lane->survey, rounds->start);
  if (!lane_prepare(&lane->lane, survey, read))
    return false;
  lane->round = rounds->number;
  pool_submit(rounds->pool, &lane->job);
  return true;
}

unsigned slot_submit(struct slot *slot, struct rounds *rounds, bool read) {
  unsigned count = 0;
  if (slot->open.state == JOB_IDLE && schedule_due(&slot->reopen, rounds)) {
    schedule_next(&slot->reopen, rounds->start);
    pool_submit(rounds->pool, &slot->open);
    count++;
  }
  for (size_t id = 0; slot->device != NULL && id < LANE_COUNT; id++)
    count += submit_lane(&slot->lanes[id], rounds, read);
  return count;
}

static void adopt_device(struct slot *slot, const struct rounds *rounds) {
  slot->device = slot->opened;
  slot->opened = NULL;
  for (size_t id = 0; slot->device != NULL && id < LANE_COUNT; id++) {
    struct lane_job *lane = &slot->lanes[id];
    lane->job.run = run_lane;
    lane->lane = (struct lane){.device = slot->device,
                               .id = (enum lane_id)id,
                               .banks = rounds->planner.banks};
    lane->survey = schedule_first(slot->is_new);
  }
}

static bool harvest_open(struct slot *slot, struct rounds *rounds) {
  if (slot->open_status != 0)
    schedule_hurry(&slot->reopen);
  if (slot->open_status != 0 && slot->open_status != -ENODEV) {
    rounds->errors++;
    if (retry_failed(&slot->open_retry, rounds->start))
      log_warning("%s: cannot open the device: %s.", slot->listed.name,
                  error_text(slot->open_status));
    return true;
  }
  if (retry_succeeded(&slot->open_retry))
    log_notice("%s: recovered the device.", slot->listed.name);

  slot->is_unknown = false;
  slot->is_new |= slot->open_status == -ENODEV;
  if (slot->device == NULL) {
    adopt_device(slot, rounds);
    return true;
  }
  bool same = slot->opened != NULL && device_same(slot->device, slot->opened);
  device_close(slot->opened);
  slot->opened = NULL;
  return same;
}

static void drop_plan(struct slot *slot, const struct rounds *rounds) {
  if (slot->plan != NULL)
    rounds->planner.free_plan(slot->plan);
  slot->plan = NULL;
}

static void harvest_lane(struct slot *slot, struct lane_job *lane,
                         struct rounds *rounds) {
  /* Values from a job that took longer belong to no one time. */
  bool believe = lane->job.finished - lane->job.started <= rounds->interval;
  if (lane_harvest(&lane->lane, believe)) {
    drop_plan(slot, rounds);
    lane->round = 0;
  }
  if (lane->lane.wants_survey)
    schedule_hurry(&lane->survey);
  rounds->errors += lane->lane.errors;
}

bool slot_harvest(struct slot *slot, struct rounds *rounds) {
  if (pool_take(&slot->open) && !harvest_open(slot, rounds))
    return false;
  if (slot->device == NULL)
    return true;

  for (size_t id = 0; id < LANE_COUNT; id++)
    if (pool_take(&slot->lanes[id].job)) {
      if (slot->lanes[id].lane.outdated)
        return false;
      harvest_lane(slot, &slot->lanes[id], rounds);
    }
  if (slot->plan == NULL)
    slot->plan = rounds->planner.plan(slot->device, rounds->planner.context);
  return true;
}

/* When the oldest job that has not been harvested was sent, or 0. */
static uint64_t oldest_job(const struct slot *slot) {
  uint64_t oldest = slot->open.state != JOB_IDLE ? slot->open.submitted : 0;
  for (size_t id = 0; id < LANE_COUNT; id++) {
    const struct job *job = &slot->lanes[id].job;
    if (job->state != JOB_IDLE && (oldest == 0 || job->submitted < oldest))
      oldest = job->submitted;
  }
  return oldest;
}

void slot_end_round(struct slot *slot, const struct rounds *rounds) {
  slot->stalled_since = oldest_job(slot);
  bool is_long = slot->stalled_since != 0 &&
                 slot->stalled_since + STALL_WORTH_LOGGING <= rounds->start;
  if (is_long && !slot->stall_logged)
    log_warning("%s has stalled: a read is not returning. Its values are left "
                "out until it does.",
                slot->listed.name);
  else if (slot->stalled_since == 0 && slot->stall_logged)
    log_notice("%s answers again.", slot->listed.name);
  slot->stall_logged =
      slot->stalled_since != 0 && (is_long || slot->stall_logged);
}

bool slot_is_busy(const struct slot *slot) {
  bool busy = slot->open.state == JOB_PENDING;
  for (size_t id = 0; id < LANE_COUNT; id++)
    busy |= slot->lanes[id].job.state == JOB_PENDING;
  return busy;
}

void slot_destroy(struct slot *slot, const struct rounds *rounds) {
  drop_plan(slot, rounds);
  device_close(slot->device);
  device_close(slot->opened);
  free(slot);
}
