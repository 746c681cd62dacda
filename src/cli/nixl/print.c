#include "cli/nixl/print.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/units.h"
#include "base/util.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

static const unsigned percents[] = {50, 90, 99, 100};

static FILE *stream_for_people(const struct nixl_style *style) {
  return style->json ? stderr : stdout;
}

static const char *plural(uint64_t count) { return count == 1 ? "" : "s"; }

static char *readable(char text[UNITS_SIZE], enum nixl_event_kind kind,
                      uint64_t value) {
  enum nixl_event_unit unit =
      kind == EVENT_UNKNOWN ? UNIT_COUNT : event_infos[kind].unit;
  if (unit == UNIT_BYTES)
    return units_bytes(text, (double)value);
  if (unit == UNIT_MICROSECONDS && value > 0)
    return units_time(text, (double)value * MICROSECOND);
  text_format(text, UNITS_SIZE, "%" PRIu64 "%s", value,
              unit == UNIT_MICROSECONDS ? " us" : "");
  return text;
}

void nixl_print_ring(const struct nixl_style *style,
                     const struct ring_file *file) {
  const struct ring_header *header = &file->ring.header;
  char path[PATH_MAX];
  text_copy(path, sizeof(path), file->path);
  name_make_printable(path);
  fprintf(stream_for_people(style),
          "%s: version %" PRId32 ", capacity %" PRIu64 ", backlog %" PRIu64
          "%s\n",
          path, header->version, header->capacity,
          (header->write_pos - header->read_pos) & (header->capacity - 1),
          file->ring.role == ROLE_CONSUMER ? "" : " (watching only)");
}

#define TIME_SIZE 40

static char *iso_time(char text[TIME_SIZE], uint64_t wall) {
  time_t seconds = (time_t)(wall / SECOND);
  struct tm utc = {0};
  gmtime_r(&seconds, &utc);
  size_t used = strftime(text, TIME_SIZE, "%FT%T", &utc);
  text_format(text + used, TIME_SIZE - used, ".%03" PRIu64 "Z",
              wall % SECOND / MILLISECOND);
  return text;
}

/* What the lines from one drain of a ring share. */
struct nixl_origin {
  uint64_t wall;
  char time[TIME_SIZE];     /* empty unless a line of text shows it */
  char agent[NAME_MAX + 1]; /* empty unless a line shows it */
};

static struct nixl_origin origin_of(const struct nixl_style *style,
                                    const struct ring_file *file,
                                    uint64_t wall) {
  struct nixl_origin origin = {.wall = wall};
  if (style->with_time)
    iso_time(origin.time, wall);
  text_copy(origin.agent, sizeof(origin.agent),
            style->with_agent ? file->name : "");
  name_make_printable(origin.agent);
  return origin;
}

static void begin_text_line(const struct nixl_origin *origin) {
  if (*origin->time != '\0')
    printf("%s  ", origin->time);
  if (*origin->agent != '\0')
    printf("%s  ", origin->agent);
}

static void end_json_line(struct json *json, const char *agent, uint64_t wall) {
  if (*agent != '\0')
    json_text(json, "agent", agent);
  json_decimal(json, "time", wall / MICROSECOND, 6);
  json_end_object(json);
  json_end_line(json);
}

void nixl_print_events(const struct nixl_style *style,
                       const struct ring_file *file,
                       const struct ring_entries *entries, uint64_t wall) {
  const struct nixl_origin origin = origin_of(style, file, wall);
  for (size_t i = 0; i < entries->count; i++) {
    struct nixl_event event =
        format_event(entries->format, format_entry(entries, i));
    char name[NAME_SIZE], value[UNITS_SIZE];
    format_event_name(entries->format, format_entry(entries, i), name);
    if (style->json) {
      struct json json = json_to_stream(stdout, JSON_SPACED);
      json_begin_object(&json, NULL);
      json_text(&json, "event", name);
      json_unsigned(&json, "value", event.value);
      end_json_line(&json, origin.agent, origin.wall);
    } else {
      begin_text_line(&origin);
      printf("%-31s %s\n", name, readable(value, event.kind, event.value));
    }
  }
}

/* Not a number for what took less than NIXL's microsecond. */
static double gbps(uint64_t bytes, uint64_t microseconds) {
  return microseconds > 0 ? 8 * (double)bytes / 1000 / (double)microseconds
                          : NAN;
}

static void print_size_time_and_rate(uint64_t bytes, uint64_t time,
                                     double rate) {
  char size_text[UNITS_SIZE], time_text[UNITS_SIZE];
  printf(" %9s %9s", readable(size_text, EVENT_TX_BYTES, bytes),
         readable(time_text, EVENT_XFER_TIME, time));
  if (isnan(rate))
    printf(" %9s\n", "-");
  else
    printf(" %9.3f Gb/s\n", rate);
}

void nixl_print_transfer(const struct nixl_style *style,
                         const struct ring_file *file, uint64_t wall) {
  const struct nixl_origin origin = origin_of(style, file, wall);
  const struct nixl_transfer *transfer = &file->transfer;
  const char *direction = transfer->is_read ? "rx" : "tx";
  double rate = gbps(transfer->bytes, transfer->latency);
  if (!style->json) {
    begin_text_line(&origin);
    fputs(direction, stdout);
    print_size_time_and_rate(transfer->bytes, transfer->latency, rate);
    return;
  }
  struct json json = json_to_stream(stdout, JSON_SPACED);
  json_begin_object(&json, NULL);
  json_text(&json, "direction", direction);
  json_unsigned(&json, "bytes", transfer->bytes);
  json_unsigned(&json, "latency_us", transfer->latency);
  json_number(&json, "gbps", rate, 9);
  end_json_line(&json, origin.agent, origin.wall);
}

/* The keys are the names of the plugin's series. */
static void print_json_summary(const struct nixl_style *style,
                               const struct nixl_summary *summary,
                               uint64_t period) {
  struct nixl_latencies latencies = summary->latencies;
  struct batch batch = {0};
  totals_report(&summary->totals, &latencies,
                (struct totals_series){.sizes = style->transfers,
                                       .slow = style->slower_than != 0},
                "", &batch);

  struct json json = json_to_stream(stdout, JSON_COMPACT);
  json_begin_object(&json, NULL);
  for (size_t i = 0; i < batch.count; i++) {
    const struct sample *sample = &batch.samples[i];
    if (sample->type == TYPE_GAUGE)
      json_float(&json, sample->name, sample->gauge);
    else
      json_unsigned(&json, sample->name, sample->counts[0]);
  }
  json_unsigned(&json, "rings", summary->rings);
  json_unsigned(&json, "events", summary->events);
  if (period != 0)
    json_decimal(&json, "seconds", period / MICROSECOND, 6);
  end_json_line(&json, "", clock_wall());
  batch_free(&batch);
}

static void print_latency(enum nixl_event_kind kind,
                          const struct histogram *histogram) {
  printf("%-31s %10" PRIu64, event_infos[kind].name, histogram->count);
  for (size_t i = 0; i < COUNT_OF(percents); i++) {
    char text[UNITS_SIZE];
    double time = histogram_percentile(histogram, percents[i]);
    printf(" %9s", time > 0 ? units_time(text, time * MICROSECOND) : "0 us");
  }
  putchar('\n');
}

static void print_count(const char *name, uint64_t count) {
  if (count > 0)
    printf("%-31s %10" PRIu64 "\n", name, count);
}

static void print_sizes(const struct transfer_totals *totals) {
  printf("\n%-31s %10s %9s %9s %9s\n", "SIZE", "count", "mean size",
         "mean time", "rate");
  for (size_t size = 0; size < TOTALS_SIZES; size++) {
    const struct size_totals *sums = &totals->sizes[size];
    if (sums->count == 0)
      continue;
    printf("%-31s %10" PRIu64, totals_size_name(size), sums->count);
    print_size_time_and_rate(sums->bytes / sums->count,
                             sums->time / sums->count,
                             gbps(sums->bytes, sums->time));
  }
}

void nixl_print_summary(const struct nixl_style *style,
                        const struct nixl_summary *summary, uint64_t period) {
  if (style->json) {
    print_json_summary(style, summary, period);
    return;
  }
  char now[TIME_SIZE], length[UNITS_SIZE];
  if (period != 0)
    printf("%s, the last %s\n", iso_time(now, clock_wall()),
           units_time(length, (double)period));
  else if (style->with_time)
    puts(iso_time(now, clock_wall()));

  const struct nixl_totals *totals = &summary->totals;
  printf("\n%-31s %10s\n", "EVENT", "SUM");
  for (unsigned kind = 0; kind < EVENT_UNKNOWN; kind++) {
    char text[UNITS_SIZE];
    if (event_infos[kind].unit == UNIT_COUNT)
      print_count(event_infos[kind].name, totals->sums[kind]);
    else if (totals->sums[kind] > 0)
      printf("%-31s %10s  (%" PRIu64 ")\n", event_infos[kind].name,
             readable(text, kind, totals->sums[kind]), totals->sums[kind]);
  }
  print_count("unknown_events", totals->unknown_events);
  print_count("ring_full", totals->ring_full);
  print_count("ring_resets", totals->ring_resets);
  print_count("slow_transfers", totals->transfers.slow);

  const struct histogram *times = summary->latencies.times;
  if (times[0].count > 0 || times[1].count > 0)
    printf("\n%-31s %10s %9s %9s %9s %9s\n", "LATENCY", "count", "p50", "p90",
           "p99", "max");
  for (unsigned time = 0; time < EVENT_TIMES; time++)
    if (times[time].count > 0)
      print_latency(EVENT_XFER_TIME + time, &times[time]);
  if (style->transfers)
    print_sizes(&totals->transfers);
  putchar('\n');
}

void nixl_print_total(const struct nixl_style *style,
                      const struct nixl_summary *summary) {
  uint64_t events = summary->earlier_events + summary->events;
  fprintf(stream_for_people(style),
          "Total: %" PRIu64 " event%s from %" PRIu64 " ring%s\n", events,
          plural(events), summary->rings, plural(summary->rings));
}
