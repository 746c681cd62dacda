#include "cli/record/summary.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "record/utc.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void record_show_progress(const struct recording *recording,
                          const struct recorder_progress *progress) {
  uint64_t elapsed = progress->first != 0 ? progress->end - progress->first : 0;
  fprintf(stderr, "\rrecording: %.1f", (double)elapsed / SECOND);
  if (recording->duration != 0)
    fprintf(stderr, " of %g", (double)recording->duration / SECOND);
  fprintf(stderr, " s, %" PRIu64 " samples", progress->polls);
  if (recording->trigger_count > 0)
    fprintf(stderr, ", %" PRIu64 " triggers", progress->trigger_count);
  fputs("\033[K", stderr);
}

void record_clear_progress(void) { fputs("\r\033[K", stderr); }

static void print_printable(const char *text) {
  char printable[2 * NAME_SIZE];
  text_copy(printable, sizeof(printable), text);
  name_make_printable(printable);
  fputs(printable, stderr);
}

static void print_port(const struct recorded_port *port) {
  print_printable(port->device);
  fprintf(stderr, ":%u", port->number);
}

static bool is_either(const char *column, const char *rx, const char *tx) {
  return strcmp(column, rx) == 0 || strcmp(column, tx) == 0;
}

static void print_peak(const char *column, struct meter *meter, unsigned bytes,
                       const struct recorder_progress *progress) {
  bool is_packets = is_either(column, "rx_pkts", "tx_pkts");
  if (is_packets || is_either(column, "rx_bytes", "tx_bytes"))
    fprintf(stderr, "%.2s", column);
  else
    print_printable(column);

  struct meter_result result;
  if (!meter_take(meter, progress->end, &result))
    fputs(" unknown", stderr);
  else if (bytes != 0)
    fprintf(stderr, " %.3f", result.peak * bytes * 8e-9);
  else
    fprintf(stderr, " %.0f", result.peak);
  fputs(bytes != 0   ? " Gb/s"
        : is_packets ? " packets/s"
                     : " per second",
        stderr);

  char utc[UTC_SIZE], length[UNITS_SIZE];
  if (result.peak_from != 0)
    fprintf(stderr, " at %s for %s",
            utc_text(utc, result.peak_from + progress->wall_offset),
            units_time(length, (double)(result.peak_to - result.peak_from)));
}

static void print_peaks(const struct record_request *request,
                        const struct recorded_port *port,
                        const struct recorder_progress *progress) {
  print_port(port);
  fputs(" peak:", stderr);
  bool is_first = true;
  for (size_t i = 0; i < request->columns.count; i++)
    if ((request->summarized & port->exists & ~port->levels) >> i & 1) {
      fputs(is_first ? " " : ", ", stderr);
      print_peak(request->columns.items[i], &port->meters[i], port->bytes[i],
                 progress);
      is_first = false;
    }
  fputs(is_first ? " unknown\n" : "\n", stderr);
}

static void print_triggers(const struct recorder_progress *progress) {
  uint64_t count = progress->trigger_count;
  fprintf(stderr, "%" PRIu64 " trigger%s, %" PRIu64 " samples kept\n", count,
          count == 1 ? "" : "s", progress->rows);
  for (size_t i = 0; i < MIN_OF(count, RECORD_LISTED_TRIGGERS); i++) {
    const struct met_trigger *met = &progress->triggers[i];
    char utc[UTC_SIZE];
    fprintf(stderr, "  %s ", utc_text(utc, met->time + progress->wall_offset));
    print_port(met->port);
    fputc(' ', stderr);
    print_printable(met->trigger->text);
    fputc('\n', stderr);
  }
  if (count > RECORD_LISTED_TRIGGERS)
    fprintf(stderr, "  and %" PRIu64 " more\n", count - RECORD_LISTED_TRIGGERS);
}

/* The deadlines from the port's first poll on that got no poll. */
static uint64_t overruns_of(const struct recording *recording,
                            const struct recorded_port *port, uint64_t first,
                            uint64_t end) {
  if (recording->interval == 0)
    return 0;
  if (recorder_has_its_count(port))
    end = port->last + recording->interval;
  uint64_t start = port->polls > 0 ? MIN_OF(port->first, end) : first;
  uint64_t deadlines = (end - start) / recording->interval;
  return deadlines - MIN_OF(port->polls, deadlines);
}

/* For a port whose device went or stalled, and did not come back. */
static void warn_of_silence(const struct recording *recording,
                            const struct recorded_port *port,
                            const struct recorder_progress *progress) {
  uint64_t last = MAX_OF(port->last, progress->first);
  if (!recorder_has_its_count(port) &&
      last + 2 * recording->interval + SECOND < progress->end)
    log_warning("%s:%u gave no sample in the last %.1f s.", port->device,
                port->number, (double)(progress->end - last) / SECOND);
}

void record_print_summary(const struct record_request *request,
                          struct recorder *recorder) {
  const struct recording *recording = &request->recording;
  const struct recorder_progress *progress = recorder_progress(recorder);
  uint64_t end = progress->end;
  uint64_t ports = 0, query_time = 0, overruns = 0;
  for (const struct recorded_port *port = recorder_ports(recorder);
       port != NULL; port = port->next) {
    ports++;
    query_time += port->query_time;
    overruns += overruns_of(recording, port, progress->first, end);
  }

  char text[UNITS_SIZE], utc[UTC_SIZE];
  double elapsed = (double)MAX_OF(end - progress->first, 1) / SECOND;
  fprintf(stderr, "first sample: %s (poll_start_ns %" PRIu64 ")\n",
          utc_text(utc, progress->first + progress->wall_offset),
          progress->first);
  fprintf(
      stderr,
      "%" PRIu64 " samples in %.3f s, mean query %s, %" PRIu64 " overruns\n",
      progress->polls, elapsed,
      units_time(text, (double)query_time / (double)progress->polls), overruns);
  if (recording->interval == 0)
    fprintf(stderr, "%.0f rounds per second\n",
            (double)progress->polls / (double)MAX_OF(ports, 1) / elapsed);
  for (const struct recorded_port *port = recorder_ports(recorder);
       port != NULL; port = port->next) {
    print_peaks(request, port, progress);
    warn_of_silence(recording, port, progress);
  }
  if (recording->trigger_count > 0)
    print_triggers(progress);
}
