/* <Burst>: peak rates, from counters that are sampled between the rounds. */
#include "plugin/block.h"

#include "base/clock.h"
#include "base/log.h"
#include "plugin/unmatched.h"
#include "sampler/peaks.h"

struct burst {
  struct patterns ports;
  uint64_t sample_interval;

  double budget;

  const char *columns[PEAKS_COLUMNS];
  size_t column_count;
  uint64_t interval;
  struct sampler *sampler; /* NULL until it has started */
  struct peaks *peaks;
  bool has_warned;
};

static int read_share(const struct key *key, const oconfig_item_t *item,
                      void *field) {
  if (item->values_num != 1 || item->children_num != 0 ||
      item->values[0].type != OCONFIG_TYPE_NUMBER ||
      !(item->values[0].value.number >= key->min &&
        item->values[0].value.number <= key->max)) {
    log_error("%s needs one number from %g to %g: a share of the time.",
              key->name, key->min, key->max);
    return -1;
  }
  *(double *)field = item->values[0].value.number;
  return 0;
}

#define FIELD(name) offsetof(struct burst, name)
static const struct key keys[] = {
    {"SampleInterval", option_seconds, FIELD(sample_interval), .min = 0.0001,
     .max = 10},
    {"Port", option_ports, .offset = FIELD(ports)},
    {"ReadBudget", read_share, FIELD(budget), .min = 0.001, .max = 1},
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
    burst->sample_interval = 10 * MILLISECOND;
    burst->budget = 0.2;
    burst->column_count = peaks_columns(NULL, burst->columns);
  }
  return option_read_block(keys, item, NULL, burst);
}

static void burst_select(void *state, const struct selection *selection) {
  struct burst *burst = state;
  burst->column_count = peaks_columns(selection, burst->columns);
  if (burst->column_count == 0)
    log_warning("Burst: Counter selects none of its series, so nothing is "
                "sampled. Add one, such as \"/_peak_/\", or remove the block.");
}

static void try_to_start(struct burst *burst) {
  if (burst->column_count == 0)
    return;
  struct sampler_options sampling = {
      .ports = patterns_empty(&burst->ports) ? NULL : &burst->ports,
      .sets = PORT_SAMPLER_SETS,
      .interval = burst->sample_interval,
      .columns = burst->columns,
      .column_count = burst->column_count,
      .budget = burst->budget};
  peaks_destroy(burst->peaks);
  burst->peaks = peaks_create(&sampling, burst->interval);
  int status = burst->peaks == NULL ? -ENOMEM
                                    : sampler_start(&sampling, &burst->sampler);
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
  (void)devices;
  burst->interval = interval;
  if (burst->sample_interval > interval / 2)
    log_warning("Burst: SampleInterval is over half of Interval, so the peaks "
                "will show no more than the averages do.");
  try_to_start(burst);
}

static void burst_collect(void *state, struct batch *batch) {
  struct burst *burst = state;
  if (burst->sampler != NULL)
    peaks_collect(burst->peaks, batch);
  else
    try_to_start(burst);
}

static void burst_follow(void *state, struct inventory *inventory,
                         const struct finding_sink *findings) {
  struct burst *burst = state;
  (void)findings;
  unmatched_log_ports("<Burst> Port", &burst->ports, inventory);
  if (burst->sampler != NULL)
    sampler_follow(burst->sampler, inventory);
}

static bool burst_stop(void *state, uint64_t deadline) {
  struct burst *burst = state;
  if (burst->sampler != NULL && !sampler_stop(burst->sampler, deadline))
    return false;
  peaks_destroy(burst->peaks);
  patterns_free(&burst->ports);
  free(burst);
  return true;
}

const struct block block_burst = {
    .name = "Burst",
    .sets = PORT_SAMPLER_SETS,
    .configure = burst_configure,
    .select = burst_select,
    .start = burst_start,
    .collect = burst_collect,
    .follow = burst_follow,
    .stop = burst_stop,
};
