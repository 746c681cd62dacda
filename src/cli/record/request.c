#include "cli/record/request.h"

#include "base/clock.h"
#include "base/log.h"
#include "cli/common/command.h"
#include "devices/inventory.h"

#include <string.h>
#include <strings.h>

#define HOUR (3600 * SECOND)
#define UNSET UINT64_MAX
#define STALL_TIME (2 * SECOND)
#define TRAFFIC_COLUMNS 4 /* the first of the usual ones */

const char record_help[] =
    "Usage: rdmastat record --output PATH [OPTION...]\n\n"
    "Samples ports' counters at short intervals. Without -d, it takes every\n"
    "active port; a device's name alone means its port 1. Ctrl-C ends it "
    "early,\n"
    "and leaves a whole file. A summary goes to standard error.\n\n"
    "Options:\n"
    "  -o, --output PATH       a file that does not exist, or - to stream\n"
    "      --format csv|perfetto\n"
    "                          cumulative counters, or rates as Chrome trace "
    "JSON\n"
    "                          (default: as PATH ends, with .csv or "
    ".json)\n" SCOPE_HELP
    "  -i, --interval TIME     1us to 1h, in ms if it has no unit (default 1)\n"
    "      --flat-out          never sleep, and report rounds per second\n"
    "      --duration TIME     1us to 720h, in s if it has no unit (default "
    "10)\n"
    "  -c, --count N           end after N samples of each port\n"
    "      --counter NAME      record this instead of the usual columns: one "
    "of\n"
    "                          them, an event, or any counter of the port or "
    "of\n"
    "                          its Ethernet interface; may be repeated\n"
    "      --trigger CONDITION keep only the time around it: 'tx>300G' or\n"
    "                          'rx>1G' in bits a second, 'NAME>N' a second, "
    "or\n"
    "                          NAME for any rise of a counter; may be "
    "repeated\n"
    "      --before TIME       to keep before a trigger, up to 1h (default "
    "1s)\n"
    "      --after TIME        to keep after it (default 1s)\n"
    "      --rates             add tx_gbps, rx_gbps and the like to CSV\n"
    "      --wall-clock        add the time in UTC\n"
    "  -h, --help              print this text\n\n"
    "Examples:\n"
    "  rdmastat record -o a.json\n"
    "  rdmastat record -o a.csv -d mlx5_0 --interval 100us --rates "
    "--wall-clock\n"
    "  rdmastat record -o a.json --duration 8h --trigger 'tx>300G' \\\n"
    "      --trigger rx_pause_us\n"
    "  rdmastat record --format csv -o - -d mlx5_0 --flat-out \\\n"
    "      --counter port_xmit_data --counter port_rcv_data\n";

static const struct record_format *const formats[] = {&record_csv,
                                                      &record_perfetto};

static const struct record_format *format_named(const char *name) {
  for (size_t i = 0; i < COUNT_OF(formats); i++)
    if (strcmp(name, formats[i]->name) == 0)
      return formats[i];
  command_usage_error("--format needs csv or perfetto, not '%s'", name);
}

static const struct record_format *format_of(const char *path) {
  const char *extension = strrchr(path, '.');
  for (size_t i = 0; extension != NULL && i < COUNT_OF(formats); i++)
    if (strcasecmp(extension, formats[i]->extension) == 0)
      return formats[i];
  command_usage_error("needs --format csv or --format perfetto, unless the "
                      "output's name ends with .csv or .json");
}

static size_t add_column(struct record_request *request, const char *name) {
  struct text_list *columns = &request->columns;
  scope_add_once(columns, name);
  if (columns->count > RECORD_COLUMNS)
    command_usage_error("--counter and --trigger may name %d counters at most",
                        RECORD_COLUMNS);
  size_t index = 0;
  while (strcmp(columns->items[index], name) != 0)
    index++;
  return index;
}

/* It may be any statistic of the interface, not only those that the plugin
 * takes by default. */
static size_t add_named(struct record_request *request, const char *name) {
  if (*name == '\0' || strlen(name) >= NAME_SIZE)
    command_usage_error("--counter needs a name of 1 to %d bytes",
                        NAME_SIZE - 1);
  size_t index = add_column(request, name);
  request->named |= UINT64_C(1) << index;
  for (size_t i = 0; i < RECORD_USUAL_COLUMNS; i++)
    if (strcmp(name, record_usual_columns[i]) == 0)
      return index;

  char error[128];
  request->recording.more_sets |=
      text_starts_with(name, "cm_")
          ? SET_BIT(SET_CM)
          : SET_BIT(SET_LINK) | SET_BIT(SET_NETDEV) | SET_BIT(SET_ETHERNET);
  if (patterns_add_name(
          &request->scope.options.ethernet_counters, PATTERN_INCLUDES,
          text_starts_with(name, "eth_") ? name + strlen("eth_") : name, error,
          sizeof(error)) != 0)
    command_usage_error("cannot use the counter '%s': %s", name, error);
  return index;
}

static void add_trigger(struct recording *recording, const char *text) {
  if (recording->trigger_count == RECORD_TRIGGERS)
    command_usage_error("--trigger may be given %d times at most",
                        RECORD_TRIGGERS);
  if (!trigger_parse(text, &recording->triggers[recording->trigger_count++]))
    command_usage_error("--trigger needs a rate such as 'tx>300G' or "
                        "'retransmits>100', or a counter's name, not '%s'",
                        text);
}

static uint64_t first_bits(size_t count) {
  return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

static void choose_columns(struct record_request *request, bool has_rates) {
  struct recording *recording = &request->recording;
  uint64_t rates = 0;
  if (request->columns.count == 0) {
    size_t count =
        recording->format == &record_csv ? RECORD_USUAL_COLUMNS : RECORD_TRACKS;
    for (size_t i = 0; i < count; i++)
      add_column(request, record_usual_columns[i]);
    request->summarized = first_bits(TRAFFIC_COLUMNS);
    rates = first_bits(RECORD_TRACKS);
  }
  for (size_t i = 0; i < recording->trigger_count; i++)
    recording->triggers[i].index =
        add_named(request, recording->triggers[i].column);
  request->summarized |= request->named;
  recording->rates = has_rates ? rates | request->named : 0;
  recording->columns = (const char *const *)request->columns.items;
  recording->column_count = request->columns.count;
}

static void choose_times(struct recording *recording, bool flat_out) {
  if (flat_out && recording->interval != 0)
    command_usage_error("--flat-out and --interval exclude each other");
  if (!flat_out && recording->interval == 0)
    recording->interval = MILLISECOND;
  if (recording->duration == 0 && recording->count == 0)
    recording->duration = 10 * SECOND;
  if (recording->trigger_count == 0 &&
      (recording->before != UNSET || recording->after != UNSET))
    command_usage_error("--before and --after need --trigger");
  if (recording->before == UNSET)
    recording->before = SECOND;
  if (recording->after == UNSET)
    recording->after = SECOND;
}

enum {
  FORMAT = OPTION_SYSFS + 1,
  DURATION,
  COUNTER,
  FLAT_OUT,
  TRIGGER,
  BEFORE,
  AFTER,
  RATES,
  WALL_CLOCK
};

static void take_argument(struct record_request *request, int option) {
  struct recording *recording = &request->recording;
  if (option == FORMAT)
    recording->format = format_named(optarg);
  else if (option == 'o')
    request->output = optarg;
  else if (option == COUNTER)
    add_named(request, optarg);
  else if (option == TRIGGER)
    add_trigger(recording, optarg);
  else if (option == 'c')
    recording->count = command_count("--count", optarg, 1, INT64_MAX);
  else if (option == 'i')
    recording->interval =
        command_time("--interval", optarg, MILLISECOND, MICROSECOND, HOUR);
  else if (option == DURATION)
    recording->duration =
        command_time("--duration", optarg, SECOND, MICROSECOND, 720 * HOUR);
  else if (option == BEFORE)
    recording->before = command_time("--before", optarg, SECOND, 0, HOUR);
  else if (option == AFTER)
    recording->after = command_time("--after", optarg, SECOND, 0, 720 * HOUR);
}

void record_request_parse(struct record_request *request, int argc,
                          char **argv) {
  static const struct option options[] = {
      SCOPE_OPTIONS,
      {"format", required_argument, NULL, FORMAT},
      {"output", required_argument, NULL, 'o'},
      {"interval", required_argument, NULL, 'i'},
      {"duration", required_argument, NULL, DURATION},
      {"count", required_argument, NULL, 'c'},
      {"counter", required_argument, NULL, COUNTER},
      {"flat-out", no_argument, NULL, FLAT_OUT},
      {"trigger", required_argument, NULL, TRIGGER},
      {"before", required_argument, NULL, BEFORE},
      {"after", required_argument, NULL, AFTER},
      {"rates", no_argument, NULL, RATES},
      {"wall-clock", no_argument, NULL, WALL_CLOCK},
      {0},
  };
  struct recording *recording = &request->recording;
  recording->before = recording->after = UNSET;
  bool flat_out = false, has_rates = false;
  for (int option; (option = command_next_option(
                        argc, argv, SCOPE_LETTERS "o:i:c:", options)) != -1;) {
    scope_take_option(&request->scope, option, argc, argv);
    take_argument(request, option);
    flat_out |= option == FLAT_OUT;
    has_rates |= option == RATES;
    recording->has_wall_clock |= option == WALL_CLOCK;
  }
  scope_refuse_rest(argc, argv);
  if (request->output == NULL || *request->output == '\0')
    command_usage_error("needs --output PATH, or --output - to stream");
  if (recording->format == NULL)
    recording->format = format_of(request->output);
  choose_times(recording, flat_out);
  choose_columns(request, has_rates);
}

static void *plan_states(struct device *device, void *context) {
  (void)context;
  for (size_t i = 1; i < device->node_count; i++) {
    struct reading *state =
        counter_set_find(&device->nodes[i].sets[SET_LINK], "state");
    if (state != NULL)
      state->needed = true;
  }
  return device;
}

static void free_nothing(void *plan) { (void)plan; }

static bool find_active_ports(struct record_request *request) {
  static const struct planner planner = {.sets = SET_BIT(SET_LINK),
                                         .plan = plan_states,
                                         .free_plan = free_nothing};
  struct inventory *inventory =
      inventory_create(&request->scope.options, &planner, SECOND);
  if (inventory == NULL) {
    log_error("out of memory");
    return false;
  }
  inventory_whole_round(inventory, STALL_TIME);

  size_t ports = 0;
  for (struct port_iterator at = {0}; inventory_next_port(inventory, &at);
       ports++) {
    char name[2 * NAME_SIZE];
    text_format(name, sizeof(name), "%s:%u", at.entry->device->name,
                at.port->port);
    uint64_t state;
    if (!counter_set_value(&at.port->sets[SET_LINK], "state", &state))
      log_warning(
          "%s does not tell its state, and is left out: name it with -d", name);
    else if (state == STATE_ACTIVE)
      scope_add_once(&request->active_ports, name);
  }
  request->is_in_use =
      !inventory_destroy(inventory, clock_now() + STALL_TIME / 10);
  if (ports == 0)
    scope_report_empty(&request->scope);
  else if (request->active_ports.count == 0)
    log_error("no port is active: name one with -d to record it anyway");
  return request->active_ports.count > 0;
}

bool record_request_select_ports(struct record_request *request) {
  struct recording *recording = &request->recording;
  struct scope *scope = &request->scope;
  scope->default_port = scope->devices.count > 0;
  if (!scope_finish(scope))
    return false;
  recording->devices = &scope->options;
  recording->names_ports = scope_names_several(scope);
  if (scope->devices.count > 0)
    return true;
  recording->only_ports = &request->active_ports;
  return find_active_ports(request);
}

void record_request_free(struct record_request *request) {
  if (request->is_in_use)
    return;
  patterns_free(&request->scope.options.ethernet_counters);
  scope_free(&request->scope);
  text_list_free(&request->columns);
  text_list_free(&request->active_ports);
}
