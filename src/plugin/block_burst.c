/* <Burst>: peak rates, from counters that are sampled between the rounds. */
#include "plugin/block.h"

#include "base/clock.h"
#include "base/log.h"
#include "sampler/peaks.h"

struct burst {
  struct peaks_options options;
  const struct device_options *devices;
  uint64_t interval;
  struct peaks *peaks; /* NULL until it has started */
  bool has_warned;
};

#define FIELD(name) offsetof(struct peaks_options, name)
static const struct key keys[] = {
    {"SampleInterval", option_seconds, FIELD(sample_interval), .min = 0.0001,
     .max = 10},
    {"Port", option_patterns, .offset = FIELD(ports)},
    {0},
};

static int burst_configure(void **state, const oconfig_item_t *item) {
  struct burst *burst = *state;
  if (burst == NULL) {
    *state = burst = calloc(1, sizeof(*burst));
    if (burst == NULL) {
      log_error("Burst: out of memory.");
      return -1;
    }
    burst->options.sample_interval = 10 * MILLISECOND;
  }
  return option_read_block(keys, item, NULL, &burst->options);
}

static void try_to_start(struct burst *burst) {
  int status = peaks_start(&burst->options, burst->devices, burst->interval,
                           &burst->peaks);
  if (status != 0 && !burst->has_warned)
    log_error("Burst: cannot start: %s. Trying again in each round.",
              error_text(status));
  else if (status == 0 && burst->has_warned)
    log_notice("Burst: started.");
  burst->has_warned = status != 0;
}

static void burst_start(void *state, const struct device_options *devices,
                        uint64_t interval) {
  struct burst *burst = state;
  burst->devices = devices;
  burst->interval = interval;
  if (burst->options.sample_interval > interval / 2)
    log_warning("Burst: SampleInterval is over half of Interval, so the peaks "
                "will show no more than the averages do.");
  try_to_start(burst);
}

static void burst_collect(void *state, struct batch *batch) {
  struct burst *burst = state;
  if (burst->peaks != NULL)
    peaks_collect(burst->peaks, batch);
  else
    try_to_start(burst);
}

static bool burst_stop(void *state, uint64_t deadline) {
  struct burst *burst = state;
  if (burst->peaks != NULL && !peaks_stop(burst->peaks, deadline))
    return false;
  patterns_free(&burst->options.ports);
  free(burst);
  return true;
}

const struct block block_burst = {
    .name = "Burst",
    .configure = burst_configure,
    .start = burst_start,
    .collect = burst_collect,
    .stop = burst_stop,
};
