#include "health/levels.h"

#include "base/clock.h"
#include "base/units.h"
#include "base/util.h"
#include "health/quantity.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#define CABLE "Clean, reseat or replace the cable and its transceivers."
#define CONGESTION                                                             \
  "Look for congestion, or for another MTU or PFC setting on the switch."
#define PATH "Look for loss on the path, or for a peer that has died."
#define RECEIVER "Look for an application that posts too few receives."
#define SLOT "Reseat the card, and look in dmesg for AER reports."
#define PAUSED "Look for a PFC storm or a slow receiver behind the switch port."
#define PAUSING "Look for what keeps this host from receiving: PCIe or memory."

#define NONE INFINITY
/* A row for a file in counters/, for an event, and for a PCIe total. */
#define PMA(name, level, burst, remedy)                                        \
  { name, level, "errors", remedy, name, TYPE_DERIVE, burst, true }
#define EVENT(name, level, burst, topic, remedy, file, is_shared)              \
  { name, level, topic, remedy, file, TYPE_TOTAL_EVENTS, burst, is_shared }
#define AER(name, level, burst)                                                \
  { name, level, "errors", SLOT, NULL, TYPE_DERIVE, burst, true }

/* A finding takes the remedy of its first counter, so causes come before their
 * effects. docs/health.md has the reason for each level. */
const struct error_counter error_counters[] = {
    PMA("symbol_error", 120.0 / 3600, 120, CABLE),
    PMA("link_error_recovery", 5.0 / 60, 5, CABLE),
    EVENT("crc_errors", 10, 20, "errors", CABLE, NULL, true),
    PMA("port_rcv_errors", 10, 20, CABLE),
    PMA("local_link_integrity_errors", 0, 0, CABLE),
    PMA("excessive_buffer_overrun_errors", 0, 0, CONGESTION),
    EVENT("tx_drops", 100, 100, "errors", CONGESTION, "port_xmit_discards",
          true),
    EVENT("rx_drops", 100, 100, "errors", CONGESTION, NULL, false),
    EVENT("retries_exceeded", 0, 0, "errors", PATH, NULL, false),
    EVENT("timeouts", 1, 20, "errors", PATH, NULL, false),
    EVENT("sequence_errors", 1000, 1000, "errors", PATH, NULL, false),
    EVENT("retransmits", 1000, 1000, "errors", PATH, NULL, false),
    EVENT("rx_pause_us", 250000, 100000, "pause", PAUSED, NULL, true),
    EVENT("tx_pause_us", 250000, 100000, "pause", PAUSING, NULL, true),
    AER("aer_fatal", 0, 0),
    AER("aer_nonfatal", 0, 0),
    AER("aer_correctable", 10, 20),
    EVENT("rnr_naks", NONE, 0, "errors", RECEIVER, NULL, false),
    PMA("port_rcv_remote_physical_errors", NONE, 0, PATH),
    PMA("port_rcv_switch_relay_errors", NONE, 0, PATH),
    PMA("port_rcv_constraint_errors", NONE, 0, "Check the partition keys."),
    PMA("port_xmit_constraint_errors", NONE, 0, "Check the partition keys."),
    PMA("VL15_dropped", NONE, 0, "Look for a flood of management packets."),
};

int error_counter_find(const char *name) {
  for (int i = 0; i < ERROR_COUNTER_COUNT; i++)
    if (strcmp(error_counters[i].name, name) == 0 ||
        (error_counters[i].file && strcmp(error_counters[i].file, name) == 0))
      return i;
  return -1;
}

bool error_counter_is_error(const char *name) {
  for (size_t i = 0; i < ERROR_COUNTER_COUNT; i++)
    if (strcmp(error_counters[i].name, name) == 0)
      return strcmp(error_counters[i].topic, "errors") == 0;
  /* These two have no level: one is the flap check's, one repeats CRC errors.
   */
  return strcmp(name, "link_downs") == 0 ||
         strcmp(name, "hw_rx_icrc_encapsulated") == 0;
}

bool levels_set(struct levels *levels, const char *name, const char *level,
                char error[LEVELS_ERROR_SIZE]) {
  int index = error_counter_find(name);
  if (index < 0) {
    text_format(error, LEVELS_ERROR_SIZE,
                "there is no error counter '%.64s'. Choose from", name);
    for (size_t i = 0, used; i < ERROR_COUNTER_COUNT; i++) {
      used = strlen(error);
      text_format(error + used, LEVELS_ERROR_SIZE - used, "%s %s",
                  i > 0 ? "," : ":", error_counters[i].name);
    }
    return false;
  }
  double per_second = NONE;
  if (strcasecmp(level, "off") != 0 &&
      !quantity_parse(level, (const char *[]){"/s", NULL}, &per_second)) {
    text_format(error, LEVELS_ERROR_SIZE,
                "the level of %s is a number a second, 0 or more, or off; not "
                "'%.64s'",
                name, level);
    return false;
  }
  levels->is_set[index] = true;
  levels->per_second[index] = per_second;
  return true;
}

static struct error_limit limit_of(const struct levels *levels, size_t index) {
  const struct error_counter *counter = &error_counters[index];
  if (!levels->is_set[index])
    return (struct error_limit){counter->level, counter->burst};
  /* One event is above any level, if the time around it is short enough. */
  double level = levels->per_second[index];
  return (struct error_limit){level, level > 0 ? 1 : 0};
}

struct error_limit levels_limit(const struct levels *levels, size_t index,
                                uint64_t interval) {
  struct error_limit limit = limit_of(levels, index);
  double seconds = MIN_OF(MAX_OF(6.0 * (double)interval / SECOND, 1), 60);
  limit.burst = MAX_OF(limit.burst, limit.level * seconds);
  return limit;
}

struct error_limit levels_brief_limit(const struct levels *levels,
                                      size_t index) {
  struct error_limit limit = limit_of(levels, index);
  if (limit.burst > 1)
    limit.burst = MAX_OF(limit.burst / 10, 1);
  return limit;
}

/* Trouble is over after a silence of so many of its usual gaps. */
#define GAPS_TO_END 5

static void restart(struct error_rate *rate) {
  rate->start_value = rate->value;
  rate->start_time = rate->time;
}

/* Returns false if the read gives nothing to judge. */
static bool follow_fall(struct error_rate *rate, uint64_t value,
                        uint64_t time) {
  if (rate->time != 0 && value == 0 && rate->value != 0) {
    rate->zero_at = time;
    return false;
  }
  bool can_judge = rate->time != 0 && (value >= rate->value || rate->zero_at);
  if (rate->time == 0 || value < rate->value) {
    rate->value = can_judge ? 0 : value;
    rate->time = can_judge ? rate->zero_at : time;
    restart(rate);
  }
  rate->zero_at = 0;
  return can_judge;
}

struct verdict error_rate_update(struct error_rate *rate,
                                 struct error_limit limit, uint64_t value,
                                 uint64_t time) {
  if (time <= rate->time)
    return (struct verdict){VERDICT_UNKNOWN, 0};
  if (!follow_fall(rate, value, time))
    return (struct verdict){value == 0 ? VERDICT_FINE : VERDICT_UNKNOWN, 0};
  if (value > rate->value)
    rate->rose_at = time;
  rate->value = value;
  rate->time = time;

  uint64_t rise = value - rate->start_value, elapsed = time - rate->start_time;
  bool is_fast = (double)rise * SECOND > limit.level * (double)elapsed;
  if (is_fast && (double)rise > limit.burst) {
    rate->rise = rise;
    rate->elapsed = elapsed;
    /* A level of 0 is passed by single events, which have no rhythm. */
    rate->gap = limit.level > 0 ? elapsed / rise : 0;
    restart(rate);
    return (struct verdict){VERDICT_BAD, 0};
  }
  if (!is_fast)
    restart(rate);
  bool may_go_on = time - rate->rose_at < GAPS_TO_END * rate->gap;
  /* Slow errors are not the trouble going on, however regular they are. */
  if (!may_go_on || (!is_fast && rise > 0))
    rate->gap = 0;
  return (struct verdict){rate->gap > 0 ? VERDICT_UNKNOWN : VERDICT_FINE, 0};
}
