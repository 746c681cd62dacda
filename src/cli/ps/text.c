/* `rdmastat ps` as a table. What is not known is a dash. */
#include "base/units.h"
#include "base/util.h"
#include "cli/common/terminal.h"
#include "cli/ps/table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const struct {
  enum object_kind kind;
  const char *title;
} object_columns[] = {{OBJECT_QP, "QP"},
                      {OBJECT_CQ, "CQ"},
                      {OBJECT_MR, "MR"},
                      {OBJECT_PD, "PD"},
                      {OBJECT_CM_ID, "CM_ID"}};

/* A row's cells before its ports, each at most this long. */
#define CELL_SIZE JOB_ID_SIZE
enum {
  CELL_ID,
  CELL_NAME,
  CELL_DETAIL, /* a process's job, or how many processes a job has */
  CELL_OBJECTS,
  CELL_MEMORY = CELL_OBJECTS + COUNT_OF(object_columns),
  CELL_RX,
  CELL_TX,
  CELL_SOURCE,
  CELL_COUNT
};

struct ps_line {
  char cells[CELL_COUNT][CELL_SIZE];
};

static void set_cell(struct ps_line *line, size_t cell, const char *text) {
  text_copy(line->cells[cell], CELL_SIZE, *text != '\0' ? text : "-");
  name_make_printable(line->cells[cell]);
}

static struct ps_line heading_of(bool by_job) {
  struct ps_line line;
  set_cell(&line, CELL_ID, by_job ? "JOB" : "PID");
  set_cell(&line, CELL_NAME, "NAME");
  set_cell(&line, CELL_DETAIL, by_job ? "PROCS" : "JOB");
  for (size_t i = 0; i < COUNT_OF(object_columns); i++)
    set_cell(&line, CELL_OBJECTS + i, object_columns[i].title);
  set_cell(&line, CELL_MEMORY, "MEMORY");
  set_cell(&line, CELL_RX, "RX");
  set_cell(&line, CELL_TX, "TX");
  set_cell(&line, CELL_SOURCE, "FROM");
  return line;
}

static struct ps_line line_of(const struct ps_table *table,
                              const struct ps_row *row) {
  struct ps_line line;
  char text[UNITS_SIZE];
  for (size_t cell = 0; cell < CELL_COUNT; cell++)
    set_cell(&line, cell, "");
  if (row->key != NULL && row->leader != NULL) {
    set_cell(&line, CELL_ID, row->key);
    set_cell(&line, CELL_NAME, row->leader->name);
    set_cell(&line, CELL_DETAIL, row->leader->job);
  } else {
    set_cell(&line, CELL_NAME,
             row->group == &table->groups->kernel ? "[kernel]" : "[other]");
  }
  if (table->groups->grouping == GROUP_BY_JOB && row->process_count > 0)
    text_format(line.cells[CELL_DETAIL], CELL_SIZE, "%zu", row->process_count);

  const struct object_counts *usage = &row->group->usage;
  for (size_t i = 0; i < COUNT_OF(object_columns); i++)
    if (table->result->known & OBJECT_BIT(object_columns[i].kind))
      text_format(line.cells[CELL_OBJECTS + i], CELL_SIZE, "%" PRIu64,
                  usage->objects[object_columns[i].kind]);
  if (table->result->known & OBJECT_BIT(OBJECT_MR))
    set_cell(&line, CELL_MEMORY,
             units_bytes(text, (double)usage->registered_bytes));

  unsigned bytes = ps_row_bytes(row);
  for (unsigned side = 0; side < 2; side++) {
    double rate = ps_table_rate(table, row, bytes + side);
    if (isnan(rate))
      continue;
    set_cell(&line, CELL_RX + side, units_si(text, 8 * rate, "b/s"));
    set_cell(&line, CELL_SOURCE,
             bytes == TRAFFIC_RX_BYTES ? "sets" : "sole_user");
  }
  return line;
}

/* In characters: a name may be UTF-8. */
static int width_of(const char *text) {
  int width = 0;
  for (; *text != '\0'; text += name_character_length(text))
    width++;
  return width;
}

static void widen(int widths[CELL_COUNT], struct ps_line line) {
  for (size_t cell = 0; cell < CELL_COUNT; cell++)
    widths[cell] = MAX_OF(widths[cell], width_of(line.cells[cell]));
}

static void print_cells(const int widths[CELL_COUNT], struct ps_line line) {
  for (size_t cell = 0; cell < CELL_COUNT; cell++) {
    int gap = widths[cell] - width_of(line.cells[cell]);
    bool is_number = cell >= CELL_OBJECTS && cell < CELL_SOURCE;
    printf("%*s%s%*s  ", is_number ? gap : 0, "", line.cells[cell],
           is_number ? 0 : gap, "");
  }
}

static void print_port(const struct scanned_port *port,
                       const struct process_group *group, uint64_t qps,
                       void *context) {
  size_t *printed = context;
  char device[NAME_SIZE];
  (void)group, (void)qps;
  text_copy(device, sizeof(device), port->device);
  name_make_printable(device);
  printf("%s%s:%u", (*printed)++ > 0 ? "," : "", device, port->number);
}

void ps_print_text(const struct ps_table *table) {
  struct ps_line heading = heading_of(table->groups->grouping == GROUP_BY_JOB);
  int widths[CELL_COUNT] = {0};
  widen(widths, heading);
  for (size_t i = 0; i < table->count; i++)
    widen(widths, line_of(table, &table->rows[i]));

  bool colour = terminal_has_colour(stdout);
  fputs(colour ? COLOUR_BOLD : "", stdout);
  print_cells(widths, heading);
  printf("PORTS%s\n", colour ? COLOUR_OFF : "");
  for (size_t i = 0; i < table->count; i++) {
    size_t ports = 0;
    print_cells(widths, line_of(table, &table->rows[i]));
    ps_table_each_port(table, &table->rows[i], print_port, &ports);
    puts(ports > 0 ? "" : "-");
  }
}
