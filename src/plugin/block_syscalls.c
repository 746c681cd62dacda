/* <Syscalls>: the latency of descriptor calls, by process. */
#include "plugin/block.h"

#include "base/log.h"
#include "syscalls/call_totals.h"
#include "syscalls/live/live_calls.h"

struct syscalls_block {
  struct live_calls_options options;
  struct live_calls *live;
};

static const struct key keys[] = {
    {"Process", option_patterns,
     .offset = offsetof(struct live_calls_options, processes)},
    {"Limit", option_count,
     .offset = offsetof(struct live_calls_options, limit), .min = 1,
     .max = CALL_TOTALS_MAX_LIMIT},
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
