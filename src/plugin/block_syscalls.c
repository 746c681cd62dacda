/* <Syscalls>: the latency of descriptor calls, by process. */
#include "plugin/block.h"

#include "base/log.h"
#include "syscalls/call_totals.h"
#include "syscalls/live/live_calls.h"

struct syscalls_block {
  struct call_options options;
  struct live_calls *live;
};

static const struct key keys[] = {
    {"Process", option_patterns,
     .offset = offsetof(struct call_options, processes)},
    {"Limit", option_count, .offset = offsetof(struct call_options, limit),
     .min = 1, .max = CALL_TOTALS_MAX_LIMIT},
    {"Calls", option_choices, .offset = offsetof(struct call_options, kinds),
     .choices = call_kind_names},
    {"Verbs", option_bool, .offset = offsetof(struct call_options, by_verb)},
    {0},
};

static int syscalls_configure(void **state, const oconfig_item_t *item) {
  struct syscalls_block *block = *state;
  if (block == NULL) {
    *state = block = calloc(1, sizeof(*block));
    if (block == NULL) {
      log_error("Syscalls: out of memory.");
      return -1;
    }
    block->options.limit = CALL_TOTALS_DEFAULT_LIMIT;
  }
  return option_read_block(keys, item, NULL, &block->options);
}

static void syscalls_start(void *state, const struct device_options *devices,
                           uint64_t interval) {
  struct syscalls_block *block = state;
  if (block->options.kinds == 0)
    block->options.kinds = CALL_ALL_KINDS;
  if (block->options.by_verb)
    block->options.kinds |= CALL_BIT(CALL_VERBS);
  block->live =
      live_calls_start(&block->options, devices->sysfs_root, interval);
}

static void syscalls_collect(void *state, struct batch *batch) {
  struct syscalls_block *block = state;
  live_calls_collect(block->live, batch);
}

static bool syscalls_stop(void *state, uint64_t deadline) {
  struct syscalls_block *block = state;
  if (!live_calls_stop(block->live, deadline))
    return false;
  patterns_free(&block->options.processes);
  free(block);
  return true;
}

const struct block block_syscalls = {
    .name = "Syscalls",
    .configure = syscalls_configure,
    .start = syscalls_start,
    .collect = syscalls_collect,
    .stop = syscalls_stop,
};
