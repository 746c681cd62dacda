#include "nixl/tally.h"

#include "base/util.h"

#include <inttypes.h>
#include <pthread.h>

/* Inclusive, in microseconds. */
static const uint64_t bounds[TALLY_BUCKETS] = {
    10,     25,      50,      100,      250,       500,    1000,
    2500,   5000,    10000,   25000,    50000,     100000, 250000,
    500000, 1000000, 5000000, 10000000, UINT64_MAX};

static const unsigned percents[] = {50, 90, 99};

static pthread_once_t prepared = PTHREAD_ONCE_INIT;
/* How many bounds lie below each of the histogram's buckets, which are so fine
 * that none holds two. */
static uint8_t bounds_below[HISTOGRAM_BUCKETS];
static struct time_names {
  char count[NAME_SIZE];
  char percentiles[COUNT_OF(percents)][NAME_SIZE];
  char max[NAME_SIZE];
  char buckets[TALLY_BUCKETS][NAME_SIZE];
} time_names[EVENT_TIMES];

static void name_time_series(struct time_names *names, const char *event) {
  text_format(names->count, NAME_SIZE, "%s_count", event);
  text_format(names->max, NAME_SIZE, "%s_max_us", event);
  for (size_t i = 0; i < COUNT_OF(percents); i++)
    text_format(names->percentiles[i], NAME_SIZE, "%s_p%u_us", event,
                percents[i]);
  for (size_t i = 0; i < TALLY_BUCKETS - 1; i++)
    text_format(names->buckets[i], NAME_SIZE, "%s_le_%" PRIu64, event,
                bounds[i]);
  text_format(names->buckets[TALLY_BUCKETS - 1], NAME_SIZE, "%s_le_inf", event);
}

static void prepare(void) {
  for (unsigned fine = 0; fine < HISTOGRAM_BUCKETS; fine++)
    while (histogram_bucket(bounds[bounds_below[fine]]) < fine)
      bounds_below[fine]++;
  for (unsigned time = 0; time < EVENT_TIMES; time++)
    name_time_series(&time_names[time],
                     event_infos[EVENT_XFER_TIME + time].name);
}

static inline void add_event(struct tally *tally, struct latencies *latencies,
                             struct event event) {
  if (event.kind == EVENT_UNKNOWN || event.value > INT64_MAX) {
    tally->unknown_events++;
    return;
  }
  tally->sums[event.kind] += event.value;
  unsigned time = (unsigned)event.kind - EVENT_XFER_TIME;
  if (time >= EVENT_TIMES)
    return;
  unsigned below = bounds_below[histogram_bucket(event.value)];
  tally->buckets[time][below + (event.value > bounds[below])]++;
  if (latencies != NULL)
    histogram_add(&latencies->times[time], event.value);
}

void tally_add(struct tally *tally, struct latencies *latencies,
               const struct slots *slots) {
  pthread_once(&prepared, prepare);
  const struct format format = *slots->format;
  const unsigned char *slot = slots->bytes;
  const unsigned char *end = slot + slots->count * format.slot_size;
  /* Two loops, so that the usual one compiles without a call in it. */
  for (; !format.key_is_text && slot < end; slot += format.slot_size)
    add_event(tally, latencies, format_event(&format, slot));
  for (; slot < end; slot += format.slot_size)
    add_event(tally, latencies, format_event(&format, slot));
}

void tally_hear(struct tally *tally, enum source_news news) {
  tally->ring_full += news == NEWS_FULL;
  tally->ring_resets += news == NEWS_RESET;
}

static void report_time(const struct time_names *names, const uint64_t *buckets,
                        const struct histogram *histogram, bool with_buckets,
                        const char *instance, struct batch *batch) {
  uint64_t count = 0;
  for (size_t i = 0; i < TALLY_BUCKETS; i++) {
    count += buckets[i];
    if (with_buckets)
      batch_add_derive(batch, instance, names->buckets[i], count);
  }
  batch_add_derive(batch, instance, names->count, count);
  if (histogram->count == 0)
    return;
  for (size_t i = 0; i < COUNT_OF(percents); i++)
    batch_add_gauge(batch, instance, names->percentiles[i],
                    histogram_percentile(histogram, percents[i]));
  batch_add_gauge(batch, instance, names->max, (double)histogram->max);
}

void tally_report(const struct tally *tally, struct latencies *latencies,
                  bool with_buckets, const char *instance,
                  struct batch *batch) {
  pthread_once(&prepared, prepare);
  for (unsigned kind = 0; kind < EVENT_UNKNOWN; kind++)
    batch_add_derive(batch, instance, event_infos[kind].name,
                     tally->sums[kind]);
  for (unsigned time = 0; time < EVENT_TIMES; time++) {
    report_time(&time_names[time], tally->buckets[time],
                &latencies->times[time], with_buckets, instance, batch);
    histogram_clear(&latencies->times[time]);
  }
  batch_add_derive(batch, instance, "unknown_events", tally->unknown_events);
  batch_add_derive(batch, instance, "ring_full", tally->ring_full);
  batch_add_derive(batch, instance, "ring_resets", tally->ring_resets);
}
