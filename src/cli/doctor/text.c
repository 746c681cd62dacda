/* The doctor's screen: the verdict, a table of ports, and the findings. */
#include "base/units.h"
#include "cli/common/terminal.h"
#include "cli/doctor/print.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define LINE_WIDTH 80
#define INDENT 10

enum {
  PORT,
  DRIVER,
  FIRMWARE,
  PCI,
  NUMA,
  NETDEV,
  STATE,
  RATE,
  MTU,
  GUID,
  LID,
  PEER,
  COLUMNS
};

struct port_row {
  char cells[COLUMNS][NAME_SIZE + 16];
};

static const struct port_row heading = {{"PORT", "DRIVER", "FIRMWARE", "PCI",
                                         "NUMA", "NETDEV", "STATE", "RATE",
                                         "MTU", "GUID", "LID", "CABLED TO"}};

static const struct {
  const char *word, *colour;
} severities[] = {
    [SEVERITY_OK] = {"OK", COLOUR_GREEN},
    [SEVERITY_NOTE] = {"NOTE", COLOUR_BOLD},
    [SEVERITY_WARNING] = {"WARNING", COLOUR_YELLOW},
    [SEVERITY_CRITICAL] = {"CRITICAL", COLOUR_RED},
};

#define SET(row, column, ...)                                                  \
  text_format((row)->cells[column], sizeof((row)->cells[column]), __VA_ARGS__)

static void fill_device(struct port_row *row,
                        const struct device_summary *device) {
  *row = (struct port_row){0};
  SET(row, PORT, "%s", device->name);
  SET(row, DRIVER, "%s", device->driver);
  SET(row, FIRMWARE, "%s", device->firmware);
  SET(row, PCI, "%s", device->pci);
  SET(row, GUID, "%s", device->guid);
  if (device->numa_node >= 0)
    SET(row, NUMA, "%d", device->numa_node);
}

static void fill_port(struct port_row *row, const char *device,
                      struct port_summary port) {
  const struct node_record *record = port.record;
  const struct node_history *history = &record->history;
  SET(row, PORT, "%s:%u", device, history->port);
  SET(row, NETDEV, "%s", port.netdev);
  if (history->kind == KIND_CABLE)
    SET(row, STATE, "%s", port.state);
  else
    SET(row, STATE, "%s (%s)", *port.state ? port.state : "-", port.kind);
  if (port.rate != 0)
    units_si(row->cells[RATE], (double)port.rate, "b/s");
  if (record->mtu != 0)
    SET(row, MTU, "%" PRIu64, record->mtu);
  else if (record->netdev_mtu != 0)
    SET(row, MTU, "(%" PRIu64 ")", record->netdev_mtu);
  if (*port.guid != '\0')
    SET(row, GUID, "%s", port.guid);
  if (port.lid != 0)
    SET(row, LID, "%" PRIu64, port.lid);
  if (*history->peer != '\0')
    SET(row, PEER, "%s port %u", history->peer, history->peer_port);
}

struct port_table {
  size_t widths[COLUMNS];
  size_t rows;
  bool has_peers; /* or else their column is left out */
};

static void measure_row(struct port_table *table, const struct port_row *row) {
  for (size_t i = 0; i < COLUMNS; i++)
    table->widths[i] = MAX_OF(table->widths[i], strlen(row->cells[i]));
  table->has_peers |= table->rows++ > 0 && *row->cells[PEER] != '\0';
}

static void print_row(struct port_table *table, const struct port_row *row) {
  size_t columns = table->has_peers ? COLUMNS : PEER;
  for (size_t i = 0; i < columns; i++)
    printf("%-*s", i + 1 < columns ? (int)table->widths[i] + 2 : 0,
           *row->cells[i] != '\0' ? row->cells[i] : "-");
  putchar('\n');
}

/* A device whose ports are not known has one row. */
static void each_row(const struct doctor *doctor, struct port_table *table,
                     void (*take)(struct port_table *,
                                  const struct port_row *)) {
  take(table, &heading);
  for (size_t i = 0; i < doctor->host->listed_count; i++) {
    const struct device_record *owner = doctor->host->listed[i];
    struct device_summary device;
    if (!doctor_device_summary(owner, &device))
      continue;
    for (size_t node = 1; node <= MAX_OF(device.port_count, 1); node++) {
      struct port_row row;
      fill_device(&row, &device);
      if (device.port_count > 0)
        fill_port(&row, device.name, doctor_port_summary(owner, node));
      take(table, &row);
    }
  }
}

static void print_severity(enum severity severity, int width) {
  bool has_colour = terminal_has_colour(stdout);
  printf("%s%-*s%s", has_colour ? severities[severity].colour : "", width,
         severities[severity].word, has_colour ? COLOUR_OFF : "");
}

/* The cursor is at the indent. For a program, a sentence stays on one line. */
static void print_wrapped(const char *text) {
  size_t room = isatty(STDOUT_FILENO) ? LINE_WIDTH - INDENT : SIZE_MAX;
  const char *space;
  while (strlen(text) > room &&
         (space = memrchr(text, ' ', room + 1)) != NULL) {
    printf("%.*s\n%*s", (int)(space - text), text, INDENT, "");
    text = space + 1;
  }
  puts(text);
}

static void print_finding(const struct finding *finding) {
  char line[2 * FINDING_TEXT_SIZE];
  struct finding bare = *finding;
  bare.remedy = "";
  finding_sentence(&bare, line, sizeof(line));
  print_severity(finding->severity, INDENT);
  print_wrapped(line);
  printf("%*s", INDENT, "");
  print_wrapped(finding_remedy(finding, line));
}

/* Nagios shows the first line, and Slurm takes one for a drain reason. */
static void print_verdict(const struct doctor *doctor) {
  enum severity worst = doctor_worst(doctor);
  size_t problems = 0;
  for (size_t i = 0; i < doctor->count; i++)
    problems += doctor->findings[i].severity > SEVERITY_NOTE;
  printf("RDMA ");
  print_severity(worst, 0);
  if (problems == 0)
    puts(": no problem found");
  else
    printf(": %zu problem%s found\n", problems, problems == 1 ? "" : "s");
}

void doctor_print_text(const struct doctor *doctor) {
  print_verdict(doctor);
  struct port_table table = {0};
  each_row(doctor, &table, measure_row);
  if (table.rows > 1) {
    putchar('\n');
    each_row(doctor, &table, print_row);
  }
  if (doctor->count > 0)
    putchar('\n');
  for (size_t i = 0; i < doctor->count; i++)
    print_finding(&doctor->findings[i]);
}
