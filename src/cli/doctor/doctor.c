/* rdmastat doctor: what each device is, and what is wrong with it. */
#include "base/clock.h"
#include "base/log.h"
#include "cli/common/command.h"
#include "cli/common/scope.h"
#include "cli/common/terminal.h"
#include "cli/doctor/print.h"

#include <errno.h>

/* The exit codes of a Nagios plugin. */
enum { EXIT_FINE, EXIT_WARNING, EXIT_CRITICAL };

static const char help[] =
    "Usage: rdmastat doctor [OPTION...]\n\n"
    "Lists each RDMA port, watches it for a moment, and says what is wrong and "
    "what\nto do about it. Exits with 0 if all is fine, 1 for a warning, and 2 "
    "if something\nis critical or the check could not be made.\n\n"
    "Options:\n"
    "  -d, --devices NAME...  only these, each of which must exist. A name is "
    "a\n"
    "                         device, device:port, or a /regex/ on "
    "device:port\n"
    "  -x, --exclude NAME...  all but these, such as a port that has no cable\n"
    "  -i, --interval TIME    how long to watch for errors and flaps, 1ms to "
    "1h\n"
    "                         (default 1s)\n"
    "      --json             print one JSON object\n"
    "      --sysfs ROOT       read ROOT instead of /sys\n"
    "  -h, --help             print this text\n\n"
    "Examples:\n"
    "  rdmastat doctor\n"
    "  rdmastat doctor -x mlx5_2:2 -i 30s\n"
    "  rdmastat doctor -d mlx5_0 mlx5_1 --json\n"
    "  rdmastat doctor --sysfs /host/sys\n";

struct doctor_command {
  struct scope scope;
  struct text_list expected, excluded;
  uint64_t interval;
  bool json;
  struct doctor doctor;
};

static void select_ports(struct patterns *ports,
                         const struct text_list *names) {
  for (size_t i = 0; i < names->count; i++) {
    char error[128];
    if (patterns_add(ports, names->items[i], error, sizeof(error)) != 0)
      command_usage_error("cannot use '%s': %s", names->items[i], error);
  }
}

static void parse_arguments(struct doctor_command *doctor, int argc, char **argv) {
  enum { JSON = OPTION_SYSFS + 1 };
  static const struct option options[] = {
      {"devices", required_argument, NULL, 'd'},
      {"exclude", required_argument, NULL, 'x'},
      {"interval", required_argument, NULL, 'i'},
      {"json", no_argument, NULL, JSON},
      {"sysfs", required_argument, NULL, OPTION_SYSFS},
      {0},
  };
  for (int option;
       (option = command_next_option(argc, argv, "d:x:i:", options)) != -1;) {
    doctor->json |= option == JSON;
    if (option == OPTION_SYSFS)
      scope_take_option(&doctor->scope, option, argc, argv);
    if (option == 'd' || option == 'x')
      scope_take_words(option == 'd' ? &doctor->expected : &doctor->excluded,
                       argc, argv);
    if (option == 'i')
      doctor->interval = command_time("--interval", optarg, SECOND, MILLISECOND,
                                      3600 * SECOND);
  }
  scope_refuse_rest(argc, argv);
  if (doctor->expected.count > 0 && doctor->excluded.count > 0)
    command_usage_error("give --devices or --exclude, not both");

  doctor->scope.options.ignore_selected = doctor->excluded.count > 0;
  select_ports(&doctor->scope.options.ports, &doctor->expected);
  select_ports(&doctor->scope.options.ports, &doctor->excluded);
}

static int examine(struct doctor_command *doctor) {
  /* The findings say all that the readers would log. */
  log_set_sink(NULL);
  int status = doctor_run(&doctor->doctor, &doctor->scope.options,
                           &doctor->expected, doctor->interval);
  if (status == 0 && !doctor->json)
    doctor_print_text(&doctor->doctor);
  else if (status == 0 && !doctor_print_json(&doctor->doctor))
    status = -ENOMEM;
  log_set_sink(terminal_log);

  if (status != 0) {
    log_error("cannot check the devices under %s: %s",
              doctor->scope.options.sysfs_root, error_text(status));
    return EXIT_CRITICAL;
  }
  enum severity worst = doctor_worst(&doctor->doctor);
  return worst == SEVERITY_CRITICAL  ? EXIT_CRITICAL
         : worst == SEVERITY_WARNING ? EXIT_WARNING
                                     : EXIT_FINE;
}

static int run(int argc, char **argv) {
  /* Static, since a read that is stuck goes on using it. */
  static struct doctor_command doctor = {.scope = SCOPE_ALL, .interval = SECOND};
  parse_arguments(&doctor, argc, argv);
  int status = examine(&doctor);
  if (doctor_free(&doctor.doctor))
    scope_free(&doctor.scope);
  text_list_free(&doctor.expected);
  text_list_free(&doctor.excluded);
  return status;
}

const struct command command_doctor = {
    "doctor", "say what is wrong with the devices, and what to do", help, run};
