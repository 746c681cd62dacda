#include "cli/record/summary.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void record_show_progress(const struct recording *recording,
                          const struct recorder_progress *progress) {
  uint64_t elapsed = progress->first != 0 ? progress->end - progress->first : 0;
  fprintf(stderr, "\rrecording: %.1f of %g s, %" PRIu64 " samples\033[K",
          (double)elapsed / SECOND, (double)recording->duration / SECOND,
          progress->rows);
}

void record_clear_progress(void) { fputs("\r\033[K", stderr); }

static void print_first_sample(uint64_t first) {
  struct timespec wall = clock_timespec(clock_wall() - (clock_now() - first));
  struct tm utc;
  char text[32] = "";
  if (gmtime_r(&wall.tv_sec, &utc) != NULL)
    strftime(text, sizeof(text), "%FT%T", &utc);
  fprintf(stderr, "first sample: %s.%06ldZ (poll_start_ns %" PRIu64 ")\n", text,
          wall.tv_nsec / 1000, first);
}

static bool is_either(const char *column, const char *rx, const char *tx) {
  return strcmp(column, rx) == 0 || strcmp(column, tx) == 0;
}

static void print_peak(const char *column, struct meter *meter, uint64_t end) {
  struct meter_result result;
  bool is_known = meter_take(meter, end, &result);
  bool is_bytes = is_either(column, "rx_bytes", "tx_bytes");
  bool is_packets = is_either(column, "rx_pkts", "tx_pkts");
  char name[NAME_SIZE];
  text_copy(name, is_bytes || is_packets ? sizeof("rx") : sizeof(name), column);
  name_make_printable(name);

  if (is_known)
    fprintf(stderr, "%s %.*f", name, is_bytes ? 3 : 0,
            result.peak * (is_bytes ? 8e-9 : 1));
  else
    fprintf(stderr, "%s unknown", name);
  fputs(is_bytes ? " Gb/s" : is_packets ? " packets/s" : " per second", stderr);
}

static void print_peaks(const struct recording *recording,
                        const struct recorded_port *port, uint64_t end) {
  char device[NAME_SIZE];
  text_copy(device, sizeof(device), port->device);
  name_make_printable(device);
  fprintf(stderr, "%s:%u peak:", device, port->number);

  /* Of the usual columns, only bytes and packets. */
  size_t count =
      recording->columns == record_usual_columns ? 4 : recording->column_count;
  bool is_first = true;
  for (size_t i = 0; i < count; i++)
    if ((port->exists & ~port->levels) >> i & 1) {
      fputs(is_first ? " " : ", ", stderr);
      print_peak(recording->columns[i], &port->meters[i], end);
      is_first = false;
    }
  fputs(is_first ? " unknown\n" : "\n", stderr);
}

/* The deadlines from the port's first poll on that got no poll. */
static uint64_t overruns_of(const struct recording *recording,
                            const struct recorded_port *port, uint64_t first,
                            uint64_t end) {
  if (recording->interval == 0)
    return 0;
  uint64_t start = port->polls > 0 ? MIN_OF(port->first, end) : first;
  uint64_t deadlines = (end - start) / recording->interval;
  return deadlines - MIN_OF(port->polls, deadlines);
}

/* For a port whose device went or stalled, and did not come back. */
static void warn_of_silence(const struct recording *recording,
                            const struct recorded_port *port,
                            const struct recorder_progress *progress) {
  uint64_t last = MAX_OF(port->last, progress->first);
  if (last + 2 * recording->interval + SECOND < progress->end)
    log_warning("%s:%u gave no sample in the last %.1f s.", port->device,
                port->number, (double)(progress->end - last) / SECOND);
}

void record_print_summary(const struct recording *recording,
                          struct recorder *recorder,
                          const struct recorder_progress *progress) {
  uint64_t end = progress->end;
  uint64_t ports = 0, query_time = 0, overruns = 0;
  for (const struct recorded_port *port = recorder_ports(recorder);
       port != NULL; port = port->next) {
    ports++;
    query_time += port->query_time;
    overruns += overruns_of(recording, port, progress->first, end);
  }

  char text[UNITS_SIZE];
  double elapsed = (double)MAX_OF(end - progress->first, 1) / SECOND;
  print_first_sample(progress->first);
  fprintf(
      stderr,
      "%" PRIu64 " samples in %.3f s, mean query %s, %" PRIu64 " overruns\n",
      progress->rows, elapsed,
      units_time(text, (double)query_time / (double)progress->rows), overruns);
  if (recording->interval == 0)
    fprintf(stderr, "%.0f rounds per second\n",
            (double)progress->rows / (double)MAX_OF(ports, 1) / elapsed);
  for (const struct recorded_port *port = recorder_ports(recorder);
       port != NULL; port = port->next) {
    print_peaks(recording, port, end);
    warn_of_silence(recording, port, progress);
  }
}
