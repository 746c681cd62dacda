/* The doctor's screen: the verdict, a table of ports, and the findings. */
#include "base/units.h"
#include "cli/common/terminal.h"
#include "cli/doctor/print.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define LINE_WIDTH 80
#define INDENT 10

enum { PORT, DRIVER, FIRMWARE, PCI, NUMA, NETDEV, STATE, RATE, MTU, COLUMNS };

struct row {
  char cells[COLUMNS][NAME_SIZE + 8];
};

static const struct row heading = {{"PORT", "DRIVER", "FIRMWARE", "PCI", "NUMA",
                                    "NETDEV", "STATE", "RATE", "MTU"}};

static const struct {
  const char *word, *colour;
} severities[] = {
    [SEVERITY_OK] = {"OK", COLOUR_GREEN},
    [SEVERITY_NOTE] = {"NOTE", COLOUR_BOLD},
    [SEVERITY_WARNING] = {"WARNING", COLOUR_YELLOW},
    [SEVERITY_CRITICAL] = {"CRITICAL", COLOUR_RED},
};

struct link_summary doctor_link_summary(const struct description *description,
                                        size_t node) {
  static const char *const states[] = {"nop",   "down",   "init",
                                       "armed", "active", "active_defer"};
  static const char *const layers[] = {
      [LAYER_INFINIBAND] = "InfiniBand", [LAYER_ETHERNET] = "Ethernet"};
  const struct node *port = &description->device->nodes[node];
  const struct counter_set *link = &port->sets[SET_LINK];
  struct link_summary summary = {.layer = layers[port->layer]};
  text_copy(summary.netdev, sizeof(summary.netdev), link->readings.netdev);
  name_make_printable(summary.netdev);

  uint64_t state = UINT64_MAX;
  if (counter_set_value(link, "state", &state) && state < COUNT_OF(states))
    summary.state = states[state];
  if (state != STATE_ACTIVE)
    return summary;
  counter_set_value(link, "rate", &summary.rate);
  counter_set_value(link, "mtu", &summary.mtu);
  if (description->is_read)
    summary.netdev_mtu = description->nodes[node].netdev_mtu;
  return summary;
}

#define SET(row, column, ...)                                                  \
  text_format((row)->cells[column], sizeof((row)->cells[column]), __VA_ARGS__)

/* Node 0 gives the row of a device whose ports are not known. */
static void fill_row(struct row *row, const char *name,
                     const struct description *description, size_t node) {
  *row = (struct row){0};
  SET(row, PORT, "%s", name);
  SET(row, DRIVER, "%s", description->driver);
  SET(row, FIRMWARE, "%s", description->firmware);
  SET(row, PCI, "%s", description->pci_address);
  if (description->numa_node >= 0)
    SET(row, NUMA, "%d", description->numa_node);
  if (node > 0) {
    struct link_summary link = doctor_link_summary(description, node);
    SET(row, PORT, "%s:%u", name, description->device->nodes[node].port);
    SET(row, NETDEV, "%s", link.netdev);
    SET(row, STATE, "%s", link.state != NULL ? link.state : "");
    if (link.rate != 0)
      units_si(row->cells[RATE], (double)link.rate, "b/s");
    if (link.mtu != 0)
      SET(row, MTU, "%" PRIu64, link.mtu);
    else if (link.netdev_mtu != 0)
      SET(row, MTU, "(%" PRIu64 ")", link.netdev_mtu);
  }
  name_make_printable(row->cells[PORT]);
}

struct table {
  size_t widths[COLUMNS];
  size_t rows;
};

static void measure_row(struct table *table, const struct row *row) {
  for (size_t i = 0; i < COLUMNS; i++)
    table->widths[i] = MAX_OF(table->widths[i], strlen(row->cells[i]));
  table->rows++;
}

static void print_row(struct table *table, const struct row *row) {
  for (size_t i = 0; i < COLUMNS; i++)
    printf("%-*s", i + 1 < COLUMNS ? (int)table->widths[i] + 2 : 0,
           *row->cells[i] != '\0' ? row->cells[i] : "-");
  putchar('\n');
}

static void each_row(const struct doctor *doctor, struct table *table,
                     void (*take)(struct table *, const struct row *)) {
  take(table, &heading);
  for (size_t i = 0; i < inventory_status(doctor->inventory).count; i++) {
    const struct device_entry *entry = inventory_at(doctor->inventory, i);
    const struct description *description =
        descriptions_at(doctor->descriptions, i);
    size_t end = entry->device ? entry->device->node_count : entry->is_unknown;
    for (size_t node = entry->device != NULL; node < end; node++) {
      struct row row;
      fill_row(&row, entry->listed.name, description, node);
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
  print_wrapped(finding->remedy);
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
  struct table table = {0};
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
