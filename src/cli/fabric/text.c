/* `rdmastat fabric` for people. */
#include "base/text_list.h"
#include "base/units.h"
#include "cli/common/terminal.h"
#include "cli/fabric/report.h"

#include <inttypes.h>

#define END_SIZE (MAD_NAME_SIZE + 16)
/* Most old errors are of no interest, and a large subnet has thousands. */
#define NOTES_SHOWN 50

static void name_ends(const struct report_link *link, char near[END_SIZE],
                      char far[END_SIZE]) {
  const struct switch_port *port = link->ends[0].port;
  text_format(near, END_SIZE, "%s port %u", link->ends[0].owner->name,
              port->number);
  if (port->peer.guid != 0)
    text_format(far, END_SIZE, "%s port %u", port->peer.name, port->peer.port);
  else
    text_copy(far, END_SIZE,
              switch_port_is_up(port) ? "(no answer)" : "(no link)");
}

static void widen(const struct report_link *link, int widths[2]) {
  char near[END_SIZE], far[END_SIZE];
  name_ends(link, near, far);
  widths[0] = MAX_OF(widths[0], (int)strlen(near));
  widths[1] = MAX_OF(widths[1], (int)strlen(far));
}

static void print_ends(const struct report_link *link, const int widths[2]) {
  char near[END_SIZE], far[END_SIZE], form[16];
  const struct mad_port_info *info = &link->ends[0].port->link;
  name_ends(link, near, far);
  text_format(form, sizeof(form), "%uX %s", info->lanes,
              mad_speed_name(info->speed));
  printf("%-*s  %-*s  %-7s", widths[0], near, widths[1], far, form);
}

static void print_topology(const struct fabric_report *report) {
  int widths[2] = {11, 7};
  for (size_t i = 0; i < report->count; i++)
    widen(&report->links[i], widths);
  printf("\n%-*s  %-*s  %-7s  %-7s  %-16s  %s\n", widths[0], "SWITCH PORT",
         widths[1], "FAR END", "LINK", "STATE", "SWITCH GUID", "FAR GUID");
  for (size_t i = 0; i < report->count; i++) {
    const struct report_end *end = &report->links[i].ends[0];
    print_ends(&report->links[i], widths);
    printf("  %-7s  %016" PRIx64, fabric_report_state(end->port),
           end->owner->guid);
    if (end->port->peer.guid != 0)
      printf("  %016" PRIx64, end->port->peer.guid);
    putchar('\n');
  }
}

static void print_severity(enum severity severity) {
  static const char *const words[] = {[SEVERITY_NOTE] = "NOTE",
                                      [SEVERITY_WARNING] = "WARNING",
                                      [SEVERITY_CRITICAL] = "CRITICAL"};
  bool is_coloured = severity > SEVERITY_NOTE && terminal_has_colour(stdout);
  const char *colour =
      severity == SEVERITY_WARNING ? COLOUR_YELLOW : COLOUR_RED;
  printf("%s%-8s%s  ", is_coloured ? colour : "", words[severity],
         is_coloured ? COLOUR_OFF : "");
}

/* `context` lists what was said, which the other end may only repeat. */
static void print_link_finding(const struct finding *finding, void *context) {
  struct text_list *said = context;
  bool is_of_end = strcmp(finding->topic, "errors") == 0 ||
                   strcmp(finding->topic, "saturation") == 0;
  if (!is_of_end && text_list_has(said, finding->text))
    return;
  text_list_add(said, finding->text);
  printf("%10s", "");
  if (is_of_end)
    printf("At %s: ", finding->device);
  printf("%s\n%10s%s\n", finding->text, "", finding->remedy);
}

static void print_totals(struct report_end end) {
  bool has_any = false;
  for (enum mad_counter id = 0; id < MAD_ERROR_COUNT; id++) {
    uint64_t total = fabric_report_errors(end.port, id);
    if (total == 0)
      continue;
    if (!has_any)
      printf("%10sTotals at %s:", "", end.owner->name);
    printf("%s %s %" PRIu64, has_any ? "," : "", mad_counter_name(id), total);
    has_any = true;
  }
  if (has_any)
    putchar('\n');
}

static void print_bad_link(const struct subnet *subnet,
                           const struct report_link *link) {
  char near[END_SIZE], far[END_SIZE];
  struct text_list said = {0};
  name_ends(link, near, far);
  print_severity(link->severity);
  printf("%s <-> %s\n", near, far);
  for (size_t i = 0; i < 2 && link->ends[i].port != NULL; i++)
    fabric_findings_of_port(subnet, link->ends[i].owner, link->ends[i].port,
                            &(struct finding_sink){print_link_finding, &said});
  for (size_t i = 0; i < 2 && link->ends[i].port != NULL; i++)
    print_totals(link->ends[i]);
  text_list_free(&said);
}

static void print_switch_finding(const struct finding *finding, void *context) {
  (void)context;
  print_severity(finding->severity);
  printf("%s\n%10s%s\n%10s%s\n", finding->device, "", finding->text, "",
         finding->remedy);
}

static void print_bad(const struct fabric_report *report) {
  const struct subnet *subnet = &report->session->subnet;
  putchar('\n');
  FOR_EACH_SWITCH(each, subnet) {
    fabric_findings_of_switch(
        each, &(struct finding_sink){print_switch_finding, NULL});
  }
  if (report->bad_count == 0)
    puts("No bad link was found.");
  for (size_t i = 0, notes = 0; i < report->bad_count; i++) {
    notes += report->bad[i]->severity == SEVERITY_NOTE;
    if (notes > NOTES_SHOWN) {
      printf("%zu more links have counted fewer errors; --json lists them.\n",
             report->bad_count - i);
      break;
    }
    print_bad_link(subnet, report->bad[i]);
  }
}

static void print_busiest(const struct fabric_report *report) {
  char time[UNITS_SIZE], tx[UNITS_SIZE], rx[UNITS_SIZE];
  int widths[2] = {11, 7};
  if (report->busiest_count == 0)
    return;
  for (size_t i = 0; i < report->busiest_count; i++)
    widen(report->busiest[i], widths);
  printf("\nThe busiest links, over %s:\n%-*s  %-*s  %-7s  %10s  %10s  %5s\n",
         units_time(time, (double)report->interval), widths[0], "SWITCH PORT",
         widths[1], "FAR END", "LINK", "SENT", "RECEIVED", "LOAD");
  for (size_t i = 0; i < report->busiest_count; i++) {
    const struct report_link *link = report->busiest[i];
    print_ends(link, widths);
    printf("  %10s  %10s  %4.0f%%\n", units_si(tx, link->tx, "b/s"),
           units_si(rx, link->rx, "b/s"), 100 * link->load);
  }
}

void fabric_print_text(const struct fabric_report *report) {
  const struct subnet *subnet = &report->session->subnet;
  printf("Through %s: %zu switch%s, %zu host%s, %zu link%s\n",
         report->session->port, subnet->switch_count,
         subnet->switch_count == 1 ? "" : "es", subnet->hosts,
         subnet->hosts == 1 ? "" : "s", subnet->links,
         subnet->links == 1 ? "" : "s");
  if (report->is_topology) {
    print_topology(report);
  } else {
    print_bad(report);
    print_busiest(report);
  }
}
