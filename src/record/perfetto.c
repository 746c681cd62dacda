/* A recording as Chrome trace JSON, which Perfetto opens: a process for each
 * port, and a counter track for each column. Each event is a line that begins
 * with its comma, so that the file can be ended after any line. */
#include "base/clock.h"
#include "base/util.h"
#include "record/curve.h"
#include "record/recorder.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define QUOTED_SIZE (4 * NAME_SIZE)

static const struct {
  const char *column, *track;
  double scale;
} usual_tracks[] = {
    {"tx_bytes", "tx_gbps", 8e-9},
    {"rx_bytes", "rx_gbps", 8e-9},
    {"tx_pkts", "tx_pps", 1},
    {"rx_pkts", "rx_pps", 1},
};

struct perfetto_track {
  char name[QUOTED_SIZE];
  double scale;
  struct curve curve; /* of a level, only `value` and `polled` */
};

static bool quote(char out[QUOTED_SIZE], char *text) {
  name_make_printable(text);
  json_object *string = json_object_new_string(text);
  const char *json = string != NULL ? json_object_to_json_string(string) : NULL;
  /* json-c passes over a part that it finds no memory for. */
  bool is_whole = json != NULL && strlen(json) >= strlen(text) + 2 &&
                  text_copy(out, QUOTED_SIZE, json);
  json_object_put(string);
  return is_whole;
}

static void begin(struct record_file *file, const struct recording *recording) {
  (void)recording;
  record_file_end_line(file,
                       stpcpy(record_file_begin_line(file),
                              "{\"displayTimeUnit\":\"ns\",\"traceEvents\":["));
}

static bool name_track(struct perfetto_track *track, const char *column,
                       bool is_level) {
  char name[2 * NAME_SIZE];
  text_format(name, sizeof(name), "%s%s", column, is_level ? "" : "_per_sec");
  track->scale = 1;
  for (size_t i = 0; i < COUNT_OF(usual_tracks); i++)
    if (strcmp(column, usual_tracks[i].column) == 0) {
      text_copy(name, sizeof(name), usual_tracks[i].track);
      track->scale = usual_tracks[i].scale;
    }
  return quote(track->name, name);
}

static bool begin_port(struct record_file *file,
                       const struct recording *recording,
                       struct recorded_port *port) {
  char name[2 * NAME_SIZE], quoted[QUOTED_SIZE];
  text_format(name, sizeof(name), "%s:%u", port->device, port->number);
  struct perfetto_track *tracks =
      calloc(recording->column_count, sizeof(*tracks));
  bool is_whole = tracks != NULL && quote(quoted, name);
  for (size_t i = 0; is_whole && i < recording->column_count; i++)
    is_whole =
        name_track(&tracks[i], recording->columns[i], port->levels >> i & 1);
  if (!is_whole) {
    free(tracks);
    return false;
  }
  port->format_state = tracks;

  const char *comma = file->lines > 1 ? "," : "";
  char *out = record_file_begin_line(file);
  out += snprintf(out, RECORD_LINE_SIZE,
                  "%s{\"name\":\"process_name\",\"ph\":\"M\",\"pid\":%u,"
                  "\"args\":{\"name\":%s}}",
                  comma, port->id, quoted);
  record_file_end_line(file, out);
  return true;
}

static void put_points(struct record_file *file,
                       const struct recorded_port *port,
                       const struct perfetto_track *track,
                       const struct curve_point *points, size_t count) {
  for (const struct curve_point *point = points; point < points + count;
       point++) {
    char *out = record_file_begin_line(file);
    out += snprintf(out, RECORD_LINE_SIZE,
                    ",{\"name\":%s,\"ph\":\"C\",\"pid\":%u,\"ts\":%" PRIu64
                    ".%03" PRIu64 ",\"args\":{\"value\":%.10g}}",
                    track->name, port->id, point->time / MICROSECOND,
                    point->time % MICROSECOND, point->rate * track->scale);
    record_file_end_line(file, out);
  }
}

static size_t add_level(struct curve *last, uint64_t time, uint64_t value,
                        struct curve_point *point) {
  bool has_changed = last->polled == 0 || value != last->value;
  *last = (struct curve){.value = value, .polled = time};
  *point = (struct curve_point){time, (double)value};
  return has_changed;
}

static bool put_row(struct record_file *file, const struct recording *recording,
                    const struct record_row *row) {
  struct recorded_port *port = row->port;
  if (port->format_state == NULL && !begin_port(file, recording, port))
    return false;
  struct perfetto_track *tracks = port->format_state;
  for (size_t i = 0; i < recording->column_count; i++) {
    if (!(row->known >> i & 1))
      continue;
    struct curve_point points[CURVE_POINTS];
    size_t count =
        port->levels >> i & 1
            ? add_level(&tracks[i].curve, row->end, row->values[i], points)
            : curve_add(&tracks[i].curve, row->start, row->end, row->values[i],
                        points);
    put_points(file, port, &tracks[i], points, count);
  }
  return true;
}

static void end_port(struct record_file *file,
                     const struct recording *recording,
                     const struct recorded_port *port) {
  struct perfetto_track *tracks = port->format_state;
  for (size_t i = 0; tracks != NULL && i < recording->column_count; i++) {
    struct curve_point points[CURVE_POINTS];
    if (!(port->levels >> i & 1))
      put_points(file, port, &tracks[i], points,
                 curve_end(&tracks[i].curve, points));
  }
}

const struct record_format record_perfetto = {"perfetto", begin, put_row,
                                              end_port, "]}\n"};
