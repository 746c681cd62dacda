/* rdmastat doctor: what each device is, and what is wrong with it. */
#include "base/clock.h"
#include "base/log.h"
#include "cli/common/command.h"
#include "cli/common/scope.h"
#include "cli/common/terminal.h"
#include "cli/doctor/judging.h"
#include "cli/doctor/print.h"

#include <string.h>

/* The exit codes of a Nagios plugin. */
enum { EXIT_FINE, EXIT_WARNING, EXIT_CRITICAL };

static const char help[] =
    "Usage: rdmastat doctor [OPTION...]\n\n"
    "Lists each RDMA port, watches it for a moment, and says what is wrong and "
    "what\nto do about it. Exits with 0 if all is fine, 1 for a warning, and 2 "
    "if something\nis critical or the check could not be made. Each name after "
    "-d must exist.\n\n"
    "Options:\n" SCOPE_HELP
    "  -i, --interval TIME     how long to watch for errors and flaps, 1ms to "
    "1h\n"
    "                          (default 1s)\n"
    "      --state FILE        judge what happened since the last run with "
    "FILE,\n"
    "                          without waiting\n" JUDGING_HELP
    "      --print-expect      print this host as --expect and as <Expect>\n"
    "      --fail-on TOPIC...  only these topics fail it, and the rest are "
    "notes;\n"
    "                          critical stands for every critical finding\n"
    "      --ignore TOPIC...   leave out these topics, such as flap or pcie\n"
    "  -q, --quiet             print nothing; the exit status tells\n"
    "      --json              print one JSON object\n"
    "  -h, --help              print this text\n\n"
    "Examples:\n"
    "  rdmastat doctor\n"
    "  rdmastat doctor -x mlx5_2:2 -i 30s\n"
    "  rdmastat doctor --expect ports=8,rate=400G,mtu=4096 --json\n"
    "  rdmastat doctor --state /run/rdma.state --ignore saturation --quiet\n"
    "  rdmastat doctor --print-expect\n";

struct doctor_command {
  struct scope scope;
  struct doctor doctor;
  bool json, is_quiet, prints_expectations;
};

static void check_topic(const char *option, const char *word) {
  char list[512] = "";
  const char *topic;
  for (size_t i = 0, used; (topic = doctor_topic(i)) != NULL; i++) {
    if (strcmp(topic, word) == 0)
      return;
    used = strlen(list);
    text_format(list + used, sizeof(list) - used, "%s%s", i ? ", " : "", topic);
  }
  command_usage_error("%s has no topic '%s'. Choose from: %s", option, word,
                      list);
}

/* As a word of --fail-on, a severity stands for the findings that reach it. */
static void take_topics(struct doctor *doctor, bool fail, int argc,
                        char **argv) {
  const char *option = fail ? "--fail-on" : "--ignore", *topic;
  struct text_list words = {0};
  scope_take_words(&words, argc, argv);

  for (size_t i = 0; i < words.count; i++) {
    if (fail && strcmp(words.items[i], "critical") == 0) {
      doctor->tolerates_warnings = true;
    } else if (fail && strcmp(words.items[i], "warning") == 0) {
      for (size_t n = 0; (topic = doctor_topic(n)) != NULL; n++)
        scope_add_once(&doctor->failing, topic);
    } else {
      check_topic(option, words.items[i]);
      scope_add_once(fail ? &doctor->failing : &doctor->ignored,
                     words.items[i]);
    }
  }
  text_list_free(&words);
}

static void parse_arguments(struct doctor_command *command, int argc,
                            char **argv) {
  enum { JSON = OPTION_SYSFS + 1, STATE, EXPECT, LEVEL, PRINT, FAIL, IGNORE };
  static const struct option options[] = {
      SCOPE_OPTIONS,
      {"interval", required_argument, NULL, 'i'},
      {"state", required_argument, NULL, STATE},
      {"expect", required_argument, NULL, EXPECT},
      {"level", required_argument, NULL, LEVEL},
      {"print-expect", no_argument, NULL, PRINT},
      {"fail-on", required_argument, NULL, FAIL},
      {"ignore", required_argument, NULL, IGNORE},
      {"quiet", no_argument, NULL, 'q'},
      {"json", no_argument, NULL, JSON},
      {0},
  };
  struct doctor *doctor = &command->doctor;
  for (int option; (option = command_next_option(
                        argc, argv, SCOPE_LETTERS "i:q", options)) != -1;) {
    scope_take_option(&command->scope, option, argc, argv);
    command->json |= option == JSON;
    command->is_quiet |= option == 'q';
    command->prints_expectations |= option == PRINT;
    if (option == 'i')
      doctor->duration = command_time("--interval", optarg, SECOND, MILLISECOND,
                                      3600 * SECOND);
    else if (option == STATE)
      doctor->state_path = optarg;
    else if (option == EXPECT)
      judging_take_expect(&doctor->health, optarg);
    else if (option == LEVEL)
      judging_take_level(&doctor->health, optarg);
    else if (option == FAIL || option == IGNORE)
      take_topics(doctor, option == FAIL, argc, argv);
  }
  scope_refuse_rest(argc, argv);
  if (doctor->state_path != NULL && *doctor->state_path == '\0')
    command_usage_error("--state needs the name of a file");
  if (command->prints_expectations && (command->json || command->is_quiet))
    command_usage_error("--print-expect goes with neither --json nor --quiet");
  if (doctor->duration == 0 && doctor->state_path == NULL &&
      !command->prints_expectations)
    doctor->duration = SECOND;
  scope_finish_unchecked(&command->scope);
}

/* A fault that is copied into an expectation would never be found again. */
static int print_expectations(const struct doctor *doctor) {
  for (size_t i = 0; i < doctor->count; i++) {
    char sentence[2 * FINDING_TEXT_SIZE];
    struct finding finding = doctor->findings[i];
    finding.remedy = "";
    finding_sentence(&finding, sentence, sizeof(sentence));
    if (finding.severity > SEVERITY_NOTE)
      log_warning("this host may not be a good one: %s", sentence);
  }
  return doctor_print_expectations(doctor) ? EXIT_FINE : EXIT_CRITICAL;
}

static int examine(struct doctor_command *command) {
  struct doctor *doctor = &command->doctor;
  /* The findings say all that the readers would log. */
  log_set_sink(NULL);
  int status =
      doctor_run(doctor, &command->scope.options, &command->scope.devices);
  log_set_sink(terminal_log);
  if (status != 0) {
    log_error("cannot check the devices under %s: %s",
              command->scope.options.sysfs_root, error_text(status));
    return EXIT_CRITICAL;
  }

  if (command->prints_expectations)
    return print_expectations(doctor);
  if (command->json)
    doctor_print_json(doctor);
  else if (!command->is_quiet)
    doctor_print_text(doctor);
  enum severity worst = doctor_worst(doctor);
  return worst == SEVERITY_CRITICAL  ? EXIT_CRITICAL
         : worst == SEVERITY_WARNING ? EXIT_WARNING
                                     : EXIT_FINE;
}

static int run(int argc, char **argv) {
  /* Static, since a read that is stuck goes on using it. */
  static struct doctor_command command = {.scope = SCOPE_ALL};
  parse_arguments(&command, argc, argv);
  int status = examine(&command);
  log_set_sink(NULL);
  if (doctor_free(&command.doctor))
    scope_free(&command.scope);
  log_set_sink(terminal_log);
  return status;
}

const struct command command_doctor = {
    "doctor", "say what is wrong with the devices, and what to do", help, run};
