#include "health/error_rates.h"

#include "base/clock.h"
#include "base/units.h"
#include "series/plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define CABLE "Clean, reseat or replace the cable and its transceivers."
#define CONGESTION                                                             \
  "Look for congestion, or for another MTU or PFC setting on the switch."
#define PATH "Look for loss on the path, or for a peer that has died."
#define SLOT "Reseat the card, and look in dmesg for AER reports."

struct old_counter {
  enum sample_type type;
  const char *name;
  double level; /* per second */
  const char *remedy;
};

/* The first six levels are those that NVIDIA's NVSentinel has by default. Link
 * downs are the flap check's. */
static const struct old_counter counters[] = {
    {TYPE_DERIVE, "link_error_recovery", 5.0 / 60, CABLE},
    {TYPE_DERIVE, "symbol_error", 120.0 / 3600, CABLE},
    {TYPE_DERIVE, "port_rcv_errors", 10, CABLE},
    {TYPE_TOTAL_EVENTS, "tx_drops", 100, CONGESTION},
    {TYPE_TOTAL_EVENTS, "rx_drops", 100, CONGESTION},
    {TYPE_TOTAL_EVENTS, "timeouts", 1, PATH},
    /* Damaged frames on Ethernet, at the level of InfiniBand's. */
    {TYPE_DERIVE, "eth_rx_crc_errors_phy", 10, CABLE},  /* mlx5 */
    {TYPE_DERIVE, "eth_rx_fcs_err_frames", 10, CABLE},  /* bnxt */
    {TYPE_DERIVE, "eth_rx_crc_errors_nic", 10, CABLE},  /* ice */
    {TYPE_DERIVE, "eth_port_rx_crc_errors", 10, CABLE}, /* i40e */
    /* Each of these counts a threshold that the hardware has already passed. */
    {TYPE_DERIVE, "local_link_integrity_errors", 0, CABLE},
    {TYPE_DERIVE, "excessive_buffer_overrun_errors", 0, CONGESTION},
    {TYPE_DERIVE, "aer_correctable", 10, SLOT},
    {TYPE_DERIVE, "aer_nonfatal", 0, SLOT},
    {TYPE_DERIVE, "aer_fatal", 0, SLOT},
};

struct mark {
  uint64_t inode; /* of the device's entry */
  unsigned port;
  const struct old_counter *counter;
  uint64_t value, time;
};

/* Returns false unless the series is an error counter with a value. */
static bool mark_of(const struct device_entry *entry,
                    const struct series *series, struct mark *mark) {
  const struct plan *plan = entry->plan;
  uint64_t counts[2];
  for (size_t i = 0; i < COUNT_OF(counters); i++)
    if (series->recipe.type == counters[i].type &&
        strcmp(series->recipe.name, counters[i].name) == 0 &&
        plan_counts(plan, series, counts)) {
      *mark =
          (struct mark){entry->listed.inode, series->node->port, &counters[i],
                        counts[0], plan->terms[series->first]->time};
      return true;
    }
  return false;
}

static int compare_marks(const void *first, const void *second) {
  const struct mark *a = first, *b = second;
  if (a->inode != b->inode)
    return a->inode < b->inode ? -1 : 1;
  return a->port != b->port ? (int)a->port - (int)b->port
                            : (int)(a->counter - b->counter);
}

bool error_rates_mark(struct baseline *baseline, const struct inventory *inventory) {
  baseline->count = 0;
  for (size_t i = 0; i < inventory_status(inventory).count; i++) {
    const struct plan *plan = inventory_at(inventory, i)->plan;
    for (size_t j = 0; plan != NULL && j < plan->count; j++) {
      if (array_reserve(&baseline->marks, &baseline->capacity,
                        baseline->count + 1, sizeof(struct mark)) != 0)
        return false;
      baseline->count += mark_of(inventory_at(inventory, i), &plan->series[j],
                                 &baseline->marks[baseline->count]);
    }
  }
  if (baseline->count > 0)
    qsort(baseline->marks, baseline->count, sizeof(struct mark), compare_marks);
  return true;
}

static void judge_series(const struct baseline *baseline,
                         const struct device_entry *entry,
                         const struct series *series,
                         const struct finding_sink *sink) {
  struct mark now;
  if (baseline->count == 0 || !mark_of(entry, series, &now))
    return;
  const struct mark *before = bsearch(&now, baseline->marks, baseline->count,
                                      sizeof(now), compare_marks);
  if (before == NULL || now.value <= before->value || now.time <= before->time)
    return;

  uint64_t rise = now.value - before->value;
  double elapsed = (double)(now.time - before->time);
  char time[UNITS_SIZE];
  struct finding finding = finding_on_node(entry->device, series->node);
  finding_say(&finding, "Errors are rising: %s went up by %" PRIu64 " in %s.",
              now.counter->name, rise, units_time(time, elapsed));
  bool is_fast = (double)rise * SECOND > now.counter->level * elapsed;
  finding_report(&finding, is_fast ? SEVERITY_WARNING : SEVERITY_NOTE, "errors",
                 now.counter->remedy, sink);
}

void error_rates_judge(const struct baseline *baseline,
                 const struct inventory *inventory,
                 const struct finding_sink *sink) {
  for (size_t i = 0; i < inventory_status(inventory).count; i++) {
    const struct plan *plan = inventory_at(inventory, i)->plan;
    for (size_t j = 0; plan != NULL && j < plan->count; j++)
      judge_series(baseline, inventory_at(inventory, i), &plan->series[j],
                   sink);
  }
}

void error_rates_free(struct baseline *baseline) {
  free(baseline->marks);
  *baseline = (struct baseline){0};
}
