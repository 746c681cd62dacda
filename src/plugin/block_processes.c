/* <Processes>: RDMA objects by process name, or by job. */
#include "plugin/block.h"

#include "base/clock.h"
#include "base/log.h"
#include "processes/processes.h"

#define DEFAULT_LIMIT 50
/* Lets the first round have values, unless there are very many objects. */
#define START_TIME (250 * MILLISECOND)

enum grouping { BY_NAME, BY_JOB };
static const char *const groupings[] = {"name", "job", NULL};

struct processes_block {
  unsigned grouping;
  unsigned limit;
  struct processes *processes; /* NULL unless it has started */
  bool has_waited;
};

static const struct key keys[] = {
    {"GroupBy", option_choice, offsetof(struct processes_block, grouping),
     .choices = groupings},
    {"Limit", option_count, offsetof(struct processes_block, limit), .min = 1,
     .max = 1000},
    {0},
};

static int configure(void **opaque, const oconfig_item_t *item) {
  struct processes_block *state = *opaque;
  if (state == NULL) {
    *opaque = state = malloc(sizeof(*state));
    if (state == NULL) {
      log_error("Processes: out of memory.");
      return -1;
    }
    *state =
        (struct processes_block){.grouping = BY_NAME, .limit = DEFAULT_LIMIT};
  }
  return option_read_block(keys, item, NULL, state);
}

static void start(void *opaque, const struct device_options *devices,
                  uint64_t interval) {
  struct processes_block *state = opaque;
  struct processes_options options = {.interval = interval,
                                      .by_job = state->grouping == BY_JOB,
                                      .limit = state->limit};
  state->processes = processes_start(devices, &options);
}

static void follow(void *opaque, struct inventory *inventory,
                   const struct finding_sink *findings) {
  struct processes_block *state = opaque;
  (void)findings;
  if (state->processes == NULL)
    return;
  processes_follow(state->processes, inventory);
  if (!state->has_waited)
    processes_wait_until_ready(state->processes, clock_now() + START_TIME);
  state->has_waited = true;
}

static void collect(void *opaque, struct batch *batch) {
  const struct processes_block *state = opaque;
  if (state->processes != NULL)
    processes_collect(state->processes, batch);
}

static bool stop(void *opaque, uint64_t deadline) {
  struct processes_block *state = opaque;
  bool has_ended =
      state->processes == NULL || processes_stop(state->processes, deadline);
  free(state);
  return has_ended;
}

const struct block block_processes = {
    .name = "Processes",
    .configure = configure,
    .start = start,
    .collect = collect,
    .follow = follow,
    .stop = stop,
};
