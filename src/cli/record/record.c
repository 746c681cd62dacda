/* rdmastat record: counters at millisecond intervals, as CSV or a trace. */
#include "base/clock.h"
#include "base/units.h"
#include "cli/common/command.h"
#include "cli/common/scope.h"
#include "cli/common/terminal.h"
#include "cli/record/summary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HOUR (3600 * SECOND)
#define START_TIME (10 * SECOND)
#define START_STEP (20 * MILLISECOND)
#define LACK_SIZE 256
#define PROGRESS_PERIOD (100 * MILLISECOND)

static const char help[] =
    "Usage: rdmastat record --format csv|perfetto --output PATH\n"
    "                       --device NAME [OPTION...]\n\n"
    "Samples ports' counters at short intervals. Ctrl-C ends it early, and\n"
    "leaves a whole file. A summary goes to standard error.\n\n"
    "Options:\n"
    "      --format FORMAT  csv for cumulative counters, or perfetto for\n"
    "                       rates as Chrome trace JSON\n"
    "  -o, --output PATH    a file that does not exist, or - to stream\n"
    "  -d, --device NAME    may be repeated\n"
    "  -p, --port N         may be repeated (default 1)\n"
    "  -i, --interval TIME  1us to 1h, in ms if it has no unit (default 1)\n"
    "      --flat-out       never sleep, and report rounds per second\n"
    "      --duration TIME  1us to 720h, in s if it has no unit (default 10)\n"
    "      --counter NAME   record this instead of the usual columns: one of\n"
    "                       them, an event, or any counter of the port; may\n"
    "                       be repeated\n"
    "      --sysfs ROOT     read ROOT instead of /sys\n"
    "  -h, --help           print this text\n\n"
    "Examples:\n"
    "  rdmastat record --format csv -o a.csv -d mlx5_0 --interval 100us\n"
    "  rdmastat record --format perfetto -o a.json -d mlx5_0 -d mlx5_1\n"
    "  rdmastat record --format csv -o - -d mlx5_0 --flat-out \\\n"
    "      --counter port_xmit_data --counter port_rcv_data\n";

struct record_request {
  struct scope scope;
  struct recording recording;
  struct text_list counters;
  const char *output;
};

static const struct record_format *find_format(const char *name) {
  static const struct record_format *const formats[] = {&record_csv,
                                                        &record_perfetto};
  for (size_t i = 0; i < COUNT_OF(formats); i++)
    if (strcmp(name, formats[i]->name) == 0)
      return formats[i];
  command_usage_error("--format needs csv or perfetto, not '%s'", name);
}

static void add_counter(struct text_list *counters, const char *name) {
  if (*name == '\0' || strlen(name) >= NAME_SIZE)
    command_usage_error("--counter needs a name of 1 to %d bytes",
                        NAME_SIZE - 1);
  scope_add_once(counters, name);
  if (counters->count > RECORD_COLUMNS)
    command_usage_error("--counter may be given %d times at most",
                        RECORD_COLUMNS);
}

static void parse_arguments(struct record_request *request, int argc,
                            char **argv) {
  enum { FORMAT = OPTION_SYSFS + 1, DURATION, COUNTER, FLAT_OUT };
  static const struct option options[] = {
      {"format", required_argument, NULL, FORMAT},
      {"output", required_argument, NULL, 'o'},
      {"device", required_argument, NULL, 'd'},
      {"port", required_argument, NULL, 'p'},
      {"interval", required_argument, NULL, 'i'},
      {"duration", required_argument, NULL, DURATION},
      {"counter", required_argument, NULL, COUNTER},
      {"flat-out", no_argument, NULL, FLAT_OUT},
      {"sysfs", required_argument, NULL, OPTION_SYSFS},
      {0},
  };
  struct recording *recording = &request->recording;
  bool flat_out = false;
  for (int option;
       (option = command_next_option(argc, argv, "o:d:p:i:", options)) != -1;) {
    scope_take_option(&request->scope, option, argc, argv);
    flat_out |= option == FLAT_OUT;
    if (option == FORMAT)
      recording->format = find_format(optarg);
    if (option == 'o')
      request->output = optarg;
    if (option == COUNTER)
      add_counter(&request->counters, optarg);
    if (option == 'i')
      recording->interval =
          command_time("--interval", optarg, MILLISECOND, MICROSECOND, HOUR);
    if (option == DURATION)
      recording->duration =
          command_time("--duration", optarg, SECOND, MICROSECOND, 720 * HOUR);
  }
  scope_refuse_rest(argc, argv);
  if (recording->format == NULL)
    command_usage_error("needs --format csv or --format perfetto");
  if (request->output == NULL || *request->output == '\0')
    command_usage_error("needs --output PATH, or --output - to stream");
  if (request->scope.devices.count == 0)
    command_usage_error("needs --device NAME");
  if (flat_out && recording->interval != 0)
    command_usage_error("--flat-out and --interval exclude each other");
  if (!flat_out && recording->interval == 0)
    recording->interval = MILLISECOND;
  if (request->scope.ports.count == 0)
    scope_add_once(&request->scope.ports, "1");
}

static void complete_recording(struct record_request *request) {
  struct recording *recording = &request->recording;
  recording->devices = &request->scope.options;
  recording->names_ports =
      request->scope.devices.count * request->scope.ports.count > 1;
  recording->columns = record_usual_columns;
  recording->column_count =
      recording->format == &record_csv ? RECORD_USUAL_COLUMNS : RECORD_TRACKS;
  if (request->counters.count > 0) {
    recording->columns = (const char *const *)request->counters.items;
    recording->column_count = request->counters.count;
  }
}

/* Either may be NULL, for any. */
static bool has_port(struct recorder *recorder, const char *device,
                     const char *number) {
  uint64_t wanted = 0;
  if (number != NULL)
    units_parse_count(number, &wanted);
  for (const struct recorded_port *port = recorder_ports(recorder);
       port != NULL; port = port->next)
    if ((device == NULL || strcmp(port->device, device) == 0) &&
        (number == NULL || port->number == wanted))
      return true;
  return false;
}

/* Returns true, and says what in `text`, if something that was asked for is not
 * there. */
static bool find_lack(const struct record_request *request,
                      struct recorder *recorder, char text[LACK_SIZE]) {
  const struct text_list *devices = &request->scope.devices;
  const struct text_list *ports = &request->scope.ports;
  for (size_t i = 0; i < devices->count; i++)
    if (!has_port(recorder, devices->items[i], NULL)) {
      text_format(text, LACK_SIZE, "%s has no port %s%s, or does not answer",
                  devices->items[i], ports->items[0],
                  ports->count > 1 ? " nor the others" : "");
      return true;
    }
  for (size_t i = 0; i < ports->count; i++)
    if (!has_port(recorder, NULL, ports->items[i])) {
      text_format(text, LACK_SIZE, "no selected device has port %s",
                  ports->items[i]);
      return true;
    }

  uint64_t exists = 0;
  for (const struct recorded_port *port = recorder_ports(recorder);
       port != NULL; port = port->next)
    exists |= port->exists;
  for (size_t i = 0; i < request->counters.count; i++)
    if (!(exists >> i & 1)) {
      text_format(text, LACK_SIZE, "no selected port has a counter '%s'",
                  request->counters.items[i]);
      return true;
    }
  text_copy(text, LACK_SIZE, "no selected port has any of the usual counters");
  return exists == 0;
}

/* Goes on as soon as everything is there, even if a first read then blocks. */
static bool wait_for_ports(const struct record_request *request,
                           struct recorder *recorder) {
  char lack[LACK_SIZE];
  uint64_t deadline = clock_now() + START_TIME;
  for (bool is_final = false; !is_final;) {
    is_final = recorder_wait_until_ready(recorder, clock_now() + START_STEP) ||
               clock_now() >= deadline;
    if (!find_lack(request, recorder, lack))
      return true;
  }
  log_error("%s", lack);
  return false;
}

static bool record(const struct record_request *request,
                   struct recorder *recorder) {
  bool streams = strcmp(request->output, "-") == 0;
  terminal_catch_interrupts();
  int status = recorder_open(recorder, request->output);
  if (status != 0) {
    log_error("cannot create %s: %s", request->output,
              status == -EEXIST ? "it exists, and is never overwritten"
                                : error_text(status));
    return false;
  }

  bool shows_progress =
      isatty(STDERR_FILENO) && !(streams && isatty(STDOUT_FILENO));
  struct recorder_progress progress = {0};
  for (uint64_t shown = 0;
       recorder_write(recorder, &progress) && !terminal_interrupted();)
    if (shows_progress && clock_now() - shown >= PROGRESS_PERIOD) {
      record_show_progress(&request->recording, &progress);
      shown = clock_now();
    }
  status = recorder_finish(recorder, &progress);
  if (shows_progress)
    record_clear_progress();

  if (status != 0)
    log_error("cannot write %s: %s", streams ? "the output" : request->output,
              error_text(status));
  else if (progress.rows == 0)
    log_error("no port gave a sample");
  else
    record_print_summary(&request->recording, recorder, &progress);
  return status == 0 && progress.rows > 0;
}

static int run(int argc, char **argv) {
  /* Static, since a read that is stuck goes on using it. */
  static struct record_request request = {.scope = SCOPE_ALL,
                                          .recording.duration = 10 * SECOND};
  parse_arguments(&request, argc, argv);
  struct recorder *recorder = NULL;
  if (scope_finish(&request.scope)) {
    complete_recording(&request);
    int status = recorder_start(&request.recording, &recorder);
    if (status != 0)
      log_error("cannot start to sample: %s", error_text(status));
  }
  bool succeeded = recorder != NULL && wait_for_ports(&request, recorder) &&
                   record(&request, recorder);
  if (recorder == NULL || recorder_destroy(recorder)) {
    scope_free(&request.scope);
    text_list_free(&request.counters);
  }
  return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command command_record = {
    "record", "sample counters every millisecond into a file", help, run};
