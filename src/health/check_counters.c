/* Counters that rise too fast, here or at the far end, or can rise no more. */
#include "base/clock.h"
#include "base/units.h"
#include "health/check.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* More would crowd the remedy out of a notification. */
#define COUNTERS_NAMED 3
#define ERRORS_NAMED 2
/* Counters with a level this high rise on any busy fabric. */
#define NOT_WORTH_A_NOTE 1000

/* A part of `counted`, and the topic that the counters in it must have. */
struct counter_range {
  size_t first, end;
  char topic; /* its first letter */
};

static const struct counter_range own_errors = {0, COUNTED_PEER, 'e'},
                                  pauses = {0, COUNTED_PEER, 'p'},
                                  far_errors = {COUNTED_PEER, COUNTED_DOWNS,
                                                'e'};

static size_t row_of(size_t index) { return index % ERROR_COUNTER_COUNT; }

static bool is_in(const struct counter_range *range, size_t index) {
  return *error_counters[row_of(index)].topic == range->topic;
}

static struct error_limit limit_of(const struct check_input *input,
                                   size_t index) {
  const struct host_record *host = input->host;
  const struct levels *levels = &host->options->levels;
  if (host->options->pace == PACE_STEADY)
    return levels_limit(levels, row_of(index), host->status.interval);
  struct error_limit limit = levels_brief_limit(levels, row_of(index));
  uint64_t since = input->record->history.rates[index].start_time;
  if (since + 60 * SECOND < host->status.start)
    return levels_limit(levels, row_of(index), 0);
  /* Two runs may be a moment apart, and firmware counts in steps. */
  if (host->options->pace == PACE_RESUMED)
    limit.burst = MAX_OF(limit.burst, limit.level);
  return limit;
}

static bool is_saturated(const struct check_input *input, size_t index) {
  const struct series *series = input->plan->counted[index];
  const struct plan *judged = &record_plan(input->owner)->judged;
  return reading_saturated(judged->terms[series->first]);
}

/* Notes how far the counter has risen, for a finding or a note. */
static struct verdict judge_counter(const struct check_input *input,
                                    size_t index) {
  struct node_record *record = input->record;
  struct error_rate *rate = &record->history.rates[index];
  struct error_rate before = *rate;
  struct error_limit limit = limit_of(input, index);
  struct verdict verdict = check_count(input, index, limit);
  enum health_pace pace = input->host->options->pace;

  if (verdict.is == VERDICT_BAD) {
    record->rises[index].rise = rate->rise;
    record->rises[index].elapsed = rate->elapsed;
    record->over |= ASPECT(index);
  } else if (pace != PACE_STEADY && rate->rose_at > before.rose_at &&
             rate->value > before.value && limit.level < NOT_WORTH_A_NOTE &&
             !((record->over | record->risen) & ASPECT(index))) {
    record->rises[index].rise = rate->value - before.value;
    record->rises[index].elapsed = rate->time - before.time;
    record->risen |= ASPECT(index);
  }
  if (pace == PACE_STEADY &&
      (verdict.is == VERDICT_FINE || is_saturated(input, index)))
    record->over &= ~ASPECT(index);
  /* The last of a few rounds is too short to be judged by itself. */
  if (pace == PACE_BRIEF && before.time != 0 && rate->value >= before.value &&
      rate->rose_at >= before.rose_at)
    *rate = before;
  return verdict;
}

static struct verdict judge_range(struct check_input *input,
                                  const struct counter_range *range) {
  struct node_record *record = input->record;
  bool is_virtual = record->history.kind == KIND_VIRTUAL;
  uint64_t all = 0, bad = 0;
  bool has_fine = false, has_counters = false;
  for (size_t i = range->first; i < range->end; i++) {
    if (input->plan->counted[i] == NULL) {
      record->over &= ~ASPECT(i);
    } else if (is_in(range, i) &&
               !(is_virtual && error_counters[row_of(i)].is_shared)) {
      struct verdict verdict = judge_counter(input, i);
      all |= ASPECT(i);
      has_counters = true;
      has_fine |= verdict.is == VERDICT_FINE;
      if (verdict.is == VERDICT_BAD)
        bad |= ASPECT(i);
    }
  }
  if (bad != 0)
    return VERDICT(BAD, bad);
  if (record->over & all)
    return VERDICT(UNKNOWN, 0);
  if (record->risen & all) {
    input->severity = SEVERITY_NOTE;
    return VERDICT(BAD, 0);
  }
  return has_fine || !has_counters ? VERDICT(FINE, 0) : VERDICT(UNKNOWN, 0);
}

/* Names the counters behind the verdict, and returns the first one's remedy. */
static const char *say_rises(const struct check_input *input,
                             const struct counter_range *range,
                             struct finding *finding) {
  const struct node_record *record = input->record;
  uint64_t which =
      input->severity == SEVERITY_NOTE ? record->risen : record->over;
  const char *remedy = "";
  unsigned count = 0;
  for (size_t i = range->first; i < range->end; i++) {
    if (!(which & ASPECT(i)) || !is_in(range, i) || count++ >= ERRORS_NAMED)
      continue;
    const struct error_counter *counter = &error_counters[row_of(i)];
    const char *name = range == &far_errors ? counter->file : counter->name;
    double elapsed = (double)record->rises[i].elapsed;
    char time[UNITS_SIZE];
    finding_say(finding, "%s %s went up by %" PRIu64 " in %s",
                count > 1 ? "," : "", name != NULL ? name : counter->name,
                record->rises[i].rise, units_time(time, elapsed));
    if (range == &pauses)
      finding_say(finding, " (%.0f%% of the time)",
                  fmin(100, 1e5 * (double)record->rises[i].rise / elapsed));
    if (count == 1)
      remedy = counter->remedy;
  }
  if (count > ERRORS_NAMED)
    finding_say(finding, ", and %u more rose", count - ERRORS_NAMED);
  finding_say(finding, ".");
  return remedy;
}

static struct verdict judge_errors(struct check_input *input) {
  return judge_range(input, &own_errors);
}

static const char *describe_errors(const struct check_input *input,
                                   struct finding *finding) {
  finding_say(finding, "Errors are rising:");
  return say_rises(input, &own_errors, finding);
}

/* The doctor's last rounds must not end what its first ones found. */
#define COUNTER_CHECK                                                          \
  .kinds = TRAFFIC_KINDS, .severity = SEVERITY_WARNING, .least_hold = 3,       \
  .yields_to = CHECK_BIT(CHECK_LINK)

const struct check check_errors = {
    COUNTER_CHECK,
    .topic = "errors",
    .scope = CHECK_PORT | CHECK_DEVICE,
    .judge = judge_errors,
    .describe = describe_errors,
    .all_clear = "Errors are back below their levels.",
};

static struct verdict judge_pause(struct check_input *input) {
  return judge_range(input, &pauses);
}

static const char *describe_pause(const struct check_input *input,
                                  struct finding *finding) {
  finding_say(finding, "The link is paused:");
  return say_rises(input, &pauses, finding);
}

const struct check check_pause = {
    COUNTER_CHECK,
    .topic = "pause",
    .scope = CHECK_PORT,
    .judge = judge_pause,
    .describe = describe_pause,
    .all_clear = "Pauses are back below their level.",
};

static struct verdict judge_far_errors(struct check_input *input) {
  return judge_range(input, &far_errors);
}

static const char *describe_far_errors(const struct check_input *input,
                                       struct finding *finding) {
  finding_say(finding, "Errors are rising at the far end:");
  return say_rises(input, &far_errors, finding);
}

const struct check check_peer_errors = {
    COUNTER_CHECK,
    .topic = "peer_errors",
    .scope = CHECK_PORT,
    .judge = judge_far_errors,
    .describe = describe_far_errors,
    .all_clear = "Errors at the far end are back below their levels.",
};

static void need_narrow_counters(const struct node *port) {
  const struct readings *pma = &port->sets[SET_PMA].readings;
  for (size_t i = 0; i < pma->count; i++)
    pma->items[i].needed |= pma->items[i].ceiling != 0;
}

/* port_xmit_wait counts no errors, and fills up on any busy link. */
static struct verdict judge_saturation(struct check_input *input) {
  const struct readings *pma = &input->node->sets[SET_PMA].readings;
  uint64_t bad = 0, fine = 0;
  bool waits = false;
  unsigned narrow = 0;
  for (size_t i = 0; i < pma->count; i++) {
    const struct reading *counter = &pma->items[i];
    if (counter->ceiling == 0)
      continue;
    uint64_t aspect = ASPECT(narrow++);
    if (!counter->is_valid)
      continue;
    if (!reading_saturated(counter))
      fine |= aspect;
    else if (strcmp(counter->name, "port_xmit_wait") == 0)
      waits = true;
    else
      bad |= aspect;
  }
  struct verdict verdict = check_verdict(bad, fine, input->alarm);
  if (!waits || bad != 0 ||
      (verdict.is == VERDICT_UNKNOWN && input->alarm->is_raised))
    return verdict;
  input->severity = SEVERITY_NOTE;
  return VERDICT(BAD, 0);
}

static const char *describe_saturation(const struct check_input *input,
                                       struct finding *finding) {
  const struct readings *pma = &input->node->sets[SET_PMA].readings;
  unsigned count = 0;
  finding_say(finding, "Counters are saturated and count no more:");
  for (size_t i = 0; i < pma->count; i++)
    if (pma->items[i].is_valid && reading_saturated(&pma->items[i]) &&
        count++ < COUNTERS_NAMED)
      finding_say(finding, "%s %s", count > 1 ? "," : "", pma->items[i].name);
  if (count > COUNTERS_NAMED)
    finding_say(finding, " and %u more", count - COUNTERS_NAMED);
  finding_say(finding, ".");
  return input->node->layer == LAYER_INFINIBAND
             ? "Find the cause, then clear them with perfquery -C {device} -P "
               "{port} -R."
             : "Find the cause, then reset the adapter to clear them.";
}

const struct check check_saturation = {
    .topic = "saturation",
    .scope = CHECK_PORT,
    .kinds = CABLE_KINDS,
    .severity = SEVERITY_WARNING,
    .least_hold = 1,
    .need = need_narrow_counters,
    .judge = judge_saturation,
    .describe = describe_saturation,
    .all_clear = "No error counter is saturated any more.",
};
