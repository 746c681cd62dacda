#include "cli/nixl/print.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/units.h"
#include "base/util.h"

#include <inttypes.h>
#include <limits.h>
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

static void print_event(const struct nixl_style *style, const char *agent,
                        const struct ring_format *format,
                        const unsigned char *entry) {
  struct nixl_event event = format_event(format, entry);
  char name[NAME_SIZE], value[UNITS_SIZE];
  format_event_name(format, entry, name);
  if (!style->json) {
    printf("%s%s%-31s %s\n", agent, *agent != '\0' ? "  " : "", name,
           readable(value, event.kind, event.value));
    return;
  }
  struct json json = json_to_stream(stdout, JSON_SPACED);
  json_begin_object(&json, NULL);
  json_text(&json, "event", name);
  json_unsigned(&json, "value", event.value);
  if (style->with_agent)
    json_text(&json, "agent", agent);
  json_end_object(&json);
  json_end_line(&json);
}

void nixl_print_events(const struct nixl_style *style,
                       const struct ring_file *file,
                       const struct ring_entries *entries) {
  char agent[NAME_MAX + 1];
  text_copy(agent, sizeof(agent), style->with_agent ? file->name : "");
  name_make_printable(agent);
  for (size_t i = 0; i < entries->count; i++)
    print_event(style, agent, entries->format,
                entries->bytes + i * entries->format->entry_size);
}

/* The keys are the names of the plugin's series. */
static void print_json_summary(const struct nixl_summary *summary) {
  struct nixl_latencies latencies = summary->latencies;
  struct batch batch = {0};
  totals_report(&summary->totals, &latencies, false, "", &batch);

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
  json_end_object(&json);
  json_end_line(&json);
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

void nixl_print_summary(const struct nixl_style *style,
                        const struct nixl_summary *summary) {
  if (style->json) {
    print_json_summary(summary);
    return;
  }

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

  const struct histogram *times = summary->latencies.times;
  if (times[0].count > 0 || times[1].count > 0)
    printf("\n%-31s %10s %9s %9s %9s %9s\n", "LATENCY", "count", "p50", "p90",
           "p99", "max");
  for (unsigned time = 0; time < EVENT_TIMES; time++)
    if (times[time].count > 0)
      print_latency(EVENT_XFER_TIME + time, &times[time]);
  putchar('\n');
}

void nixl_print_total(const struct nixl_style *style,
                      const struct nixl_summary *summary) {
  fprintf(stream_for_people(style),
          "Total: %" PRIu64 " event%s from %" PRIu64 " ring%s\n",
          summary->events, plural(summary->events), summary->rings,
          plural(summary->rings));
}
