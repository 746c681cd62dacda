/* A recording as CSV (RFC 4180): a row of cumulative counters for each poll. */
#include "base/json.h"
#include "base/util.h"
#include "record/recorder.h"

#include "record/utc.h"

#include <string.h>

#define NUMBER_SIZE 32

/* printf would take longer than the reads do. */
static char *put_number(char *out, uint64_t number) {
  char digits[20], *first = digits + sizeof(digits);
  do {
    *--first = (char)('0' + number % 10);
    number /= 10;
  } while (number > 0);
  return mempcpy(out, first, (size_t)(digits + sizeof(digits) - first));
}

static char *put_text(char *out, const char *text) {
  char printable[TRACK_NAME_SIZE];
  text_copy(printable, sizeof(printable), text);
  name_make_printable(printable);
  /* A spreadsheet would run a field that begins so as a formula. */
  bool is_formula = strspn(printable, "=+-@") > 0;
  if (!is_formula && strpbrk(printable, "\", ") == NULL)
    return stpcpy(out, printable);

  out = stpcpy(out, is_formula ? "\"'" : "\"");
  for (const char *c = printable; *c != '\0'; c++) {
    if (*c == '"')
      *out++ = '"';
    *out++ = *c;
  }
  return stpcpy(out, "\"");
}

static void begin(struct record_file *file, const struct recording *recording) {
  char *out = stpcpy(record_file_begin_line(file), "poll_start_ns,poll_end_ns");
  for (size_t i = 0; i < recording->column_count; i++)
    out = put_text(stpcpy(out, ","), recording->columns[i]);
  if (recording->names_ports)
    out = stpcpy(out, ",device,port");
  for (size_t i = 0; i < recording->column_count; i++)
    if (recording->rates >> i & 1) {
      struct record_track track = track_for(recording->columns[i], false);
      out = put_text(stpcpy(out, ","), track.name);
    }
  if (recording->has_wall_clock)
    out = stpcpy(out, ",wall_clock");
  record_file_end_line(file, out);
}

static char *put_rate(char *out, const struct record_row *row, size_t column) {
  struct record_track *track = &row->port->tracks[column];
  if (!(row->known >> column & 1) || track->is_level)
    return out;
  struct curve_point points[CURVE_POINTS];
  size_t count = curve_add(&track->curve, row->start, row->end,
                           row->values[column], points);
  double rate;
  if (!curve_rate(&track->curve, row->end, points, count, &rate))
    return out;
  struct json number = json_to_buffer(out, NUMBER_SIZE, JSON_COMPACT);
  json_number(&number, NULL, rate * track->scale, 10);
  return number.at;
}

static void put_row(struct record_file *file, const struct recording *recording,
                    const struct record_row *row) {
  char *out = put_number(record_file_begin_line(file), row->start);
  *out++ = ',';
  out = put_number(out, row->end);
  for (size_t i = 0; i < recording->column_count; i++) {
    *out++ = ',';
    if (row->known >> i & 1)
      out = put_number(out, row->values[i]);
  }
  if (recording->names_ports) {
    out = put_text(stpcpy(out, ","), row->port->device);
    out = put_number(stpcpy(out, ","), row->port->number);
  }
  for (size_t i = 0; recording->rates != 0 && i < recording->column_count; i++)
    if (recording->rates >> i & 1)
      out = put_rate(stpcpy(out, ","), row, i);
  char utc[UTC_SIZE];
  if (recording->has_wall_clock)
    out =
        stpcpy(stpcpy(out, ","), utc_text(utc, row->start + file->wall_offset));
  record_file_end_line(file, out);
}

const struct record_format record_csv = {"csv",   ".csv", begin,
                                         put_row, NULL,   ""};
