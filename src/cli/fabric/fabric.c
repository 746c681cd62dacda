/* rdmastat fabric: the bad and the busiest links of an InfiniBand subnet. */
#include "base/clock.h"
#include "base/log.h"
#include "cli/common/command.h"
#include "cli/common/scope.h"
#include "cli/fabric/report.h"
#include "fabric/discovery.h"
#include "fabric/sweep.h"

#include <errno.h>

static const char help[] =
    "Usage: rdmastat fabric [OPTION...]\n\n"
    "Reads every switch port of an InfiniBand subnet twice, and prints the "
    "bad\n"
    "and the busiest links with both their ends. It goes through the first\n"
    "active port that is selected, sends only Get requests, and needs root.\n\n"
    "Options:\n" SCOPE_HELP
    "  -i, --interval TIME     time between the two reads (default: 1s)\n"
    "  -n, --busiest N         how many busy links to print (default: 10)\n"
    "      --topology          list every cable instead\n"
    "      --json              print one JSON object\n"
    "      --node-name-map FILE\n"
    "                          default: " NODE_NAMES_DEFAULT "\n"
    "      --m-key-file FILE   default: " M_KEY_FILE_DEFAULT "\n\n"
    "Examples:\n"
    "  rdmastat fabric\n"
    "  rdmastat fabric -d mlx5_1 -i 10s --json\n"
    "  rdmastat fabric --topology\n";

struct fabric_arguments {
  struct scope scope;
  struct session_options session;
  uint64_t interval;
  size_t busiest;
  bool topology, json;
};

static void parse(struct fabric_arguments *arguments, int argc, char **argv) {
  enum { TOPOLOGY = OPTION_SYSFS + 1, JSON, NAME_MAP, KEY_FILE };
  static const struct option options[] = {
      SCOPE_OPTIONS,
      {"interval", required_argument, NULL, 'i'},
      {"busiest", required_argument, NULL, 'n'},
      {"topology", no_argument, NULL, TOPOLOGY},
      {"json", no_argument, NULL, JSON},
      {"node-name-map", required_argument, NULL, NAME_MAP},
      {"m-key-file", required_argument, NULL, KEY_FILE},
      {0}};
  for (int option; (option = command_next_option(
                        argc, argv, SCOPE_LETTERS "i:n:", options)) != -1;) {
    scope_take_option(&arguments->scope, option, argc, argv);
    arguments->topology |= option == TOPOLOGY;
    arguments->json |= option == JSON;
    if (option == 'i')
      arguments->interval = command_time("--interval", optarg, SECOND,
                                         MILLISECOND, 3600 * SECOND);
    else if (option == 'n')
      arguments->busiest = command_count("--busiest", optarg, 0, 1000000);
    else if (option == NAME_MAP)
      arguments->session.name_map = optarg;
    else if (option == KEY_FILE)
      arguments->session.key_file = optarg;
  }
  scope_refuse_rest(argc, argv);
  scope_finish_unchecked(&arguments->scope);
}

static int discover(struct session *session) {
  int status = discovery_run(&session->subnet, &session->requests,
                             &session->names, UINT64_MAX);
  /* Silence has a plainer cause if our own link is down. */
  if (status == -ETIMEDOUT && sweep_run(&session->subnet, &session->requests,
                                        &(struct sweep_needs){0}) == -ENETDOWN)
    return -ENETDOWN;
  return status;
}

static int sweep(struct session *session, uint64_t interval) {
  static const struct sweep_needs all = {ALL_COUNTERS, true, true};
  static const struct levels built_in;
  int status = sweep_run(&session->subnet, &session->requests, &all);
  fabric_findings_update(&session->subnet,
                         &(struct fabric_judging){&built_in, interval, true},
                         status != 0, clock_now());
  return status;
}

static int measure(struct session *session, struct fabric_report *report,
                   size_t busiest) {
  uint64_t start = clock_now();
  int status = sweep(session, report->interval);
  if (status == 0)
    status = fabric_report_begin(report);
  if (status != 0)
    return status;
  clock_sleep_until(start + report->interval);
  if ((status = sweep(session, report->interval)) == 0)
    fabric_report_finish(report, busiest);
  if (status == 0 && session->subnet.incomplete != NULL)
    log_warning("the report is incomplete: %s, and perhaps others, left "
                "requests unanswered.",
                session->subnet.incomplete->name);
  return status;
}

/* Returns 0, or leaves the cause in the session. */
static int gather(struct session *session, struct fabric_report *report,
                  const struct fabric_arguments *arguments) {
  int status = session_read_names(session, &arguments->session);
  if (status != 0 && status != -EBADMSG)
    return status;
  if (status != 0)
    log_warning("%s", session->error);
  if ((status = session_read_key(session, &arguments->session)) != 0 ||
      (status = session_open_port(session, &arguments->session)) != 0)
    return status;

  status = discover(session);
  if (status == 0 && arguments->topology) {
    subnet_count(&session->subnet);
    status = fabric_report_begin(report);
  } else if (status == 0) {
    status = measure(session, report, arguments->busiest);
  }
  return status != 0 ? session_explain(session, status) : 0;
}

static int run(int argc, char **argv) {
  struct fabric_arguments arguments = {
      .scope = SCOPE_ALL, .interval = SECOND, .busiest = 10};
  arguments.session =
      (struct session_options){&arguments.scope.options.ports,
                               arguments.scope.options.sysfs_root, "", ""};
  parse(&arguments, argc, argv);

  struct session session = {0};
  struct fabric_report report = {&session, arguments.topology,
                                 .interval = arguments.interval};
  int status = gather(&session, &report, &arguments);
  if (status != 0)
    log_error("%s", session.error);
  else if (arguments.json)
    fabric_print_json(&report);
  else
    fabric_print_text(&report);
  command_output_works();
  fabric_report_free(&report);
  session_free(&session);
  scope_free(&arguments.scope);
  return status != 0;
}

const struct command command_fabric = {
    "fabric", "the bad and the busiest links of an InfiniBand subnet", help,
    run};
