/* A recording as Chrome trace JSON, which Perfetto opens: a process for each
 * port, and a counter track for each column. Each event is a line that begins
 * with its comma, so that the file can be ended after any line. */
#include "base/clock.h"
#include "base/json.h"
#include "base/util.h"
#include "record/curve.h"
#include "record/recorder.h"

#include <stdlib.h>
#include <string.h>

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
  char name[2 * NAME_SIZE];
  double scale;
  struct curve curve; /* of a level, only `value` and `polled` */
};

static struct json begin_event(struct record_file *file, const char *name,
                               const char *phase, unsigned process) {
  struct json json = json_to_buffer(record_file_begin_line(file),
                                    RECORD_LINE_SIZE, JSON_COMPACT);
  json.needs_comma = file->lines > 1;
  json_begin_object(&json, NULL);
  json_text(&json, "name", name);
  json_text(&json, "ph", phase);
  json_unsigned(&json, "pid", process);
  return json;
}

/* Closes the arguments too. */
static void end_event(struct record_file *file, struct json *json) {
  json_end_object(json);
  json_end_object(json);
  record_file_end_line(file, json->at);
}

static void begin(struct record_file *file, const struct recording *recording) {
  (void)recording;
  record_file_end_line(file,
                       stpcpy(record_file_begin_line(file),
                              "{\"displayTimeUnit\":\"ns\",\"traceEvents\":["));
}

static void name_track(struct perfetto_track *track, const char *column,
                       bool is_level) {
  text_format(track->name, sizeof(track->name), "%s%s", column,
              is_level ? "" : "_per_sec");
  track->scale = 1;
  for (size_t i = 0; i < COUNT_OF(usual_tracks); i++)
    if (strcmp(column, usual_tracks[i].column) == 0) {
      text_copy(track->name, sizeof(track->name), usual_tracks[i].track);
      track->scale = usual_tracks[i].scale;
    }
  name_make_printable(track->name);
}

static bool begin_port(struct record_file *file,
                       const struct recording *recording,
                       struct recorded_port *port) {
  char name[2 * NAME_SIZE];
  text_format(name, sizeof(name), "%s:%u", port->device, port->number);
  struct perfetto_track *tracks =
      calloc(recording->column_count, sizeof(*tracks));
  if (tracks == NULL)
    return false;
  for (size_t i = 0; i < recording->column_count; i++)
    name_track(&tracks[i], recording->columns[i], port->levels >> i & 1);
  port->format_state = tracks;

  name_make_printable(name);
  struct json json = begin_event(file, "process_name", "M", port->id);
  json_begin_object(&json, "args");
  json_text(&json, "name", name);
  end_event(file, &json);
  return true;
}

static void put_points(struct record_file *file,
                       const struct recorded_port *port,
                       const struct perfetto_track *track,
                       const struct curve_point *points, size_t count) {
  for (const struct curve_point *point = points; point < points + count;
       point++) {
    struct json json = begin_event(file, track->name, "C", port->id);
    json_decimal(&json, "ts", point->time, 3);
    json_begin_object(&json, "args");
    json_number(&json, "value", point->rate * track->scale, 10);
    end_event(file, &json);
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
