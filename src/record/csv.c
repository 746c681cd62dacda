/* A recording as CSV (RFC 4180): a row of cumulative counters for each poll. */
#include "base/util.h"
#include "record/recorder.h"

#include <string.h>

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
  char printable[NAME_SIZE];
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
  record_file_end_line(file, out);
}

static bool put_row(struct record_file *file, const struct recording *recording,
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
  record_file_end_line(file, out);
  return true;
}

const struct record_format record_csv = {"csv", begin, put_row, NULL, ""};
