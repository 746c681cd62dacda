/* rdmastat show: the plugin's series, as text or JSON. */
#include "cli/common/command.h"
#include "cli/common/terminal.h"
#include "cli/common/watch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define IDENTIFIER_SIZE (INSTANCE_SIZE + 2 * NAME_SIZE)

static const char help[] =
    "Usage: rdmastat show [OPTION...]\n\n"
    "Prints the series that the collectd plugin reports by default, under\n"
    "the same names.\n\n"
    "Options:\n" SCOPE_HELP
    "  -e, --expression REGEX  only series whose identifier, or the part\n"
    "                          after its slash, matches; may be repeated\n"
    "  -i, --interval TIME     repeat: 1ms to 24h, in s if it has no unit\n"
    "  -c, --count N           stop after N rounds (1s apart without -i)\n"
    "  -D, --diffs             add each counter's rise since the last round;\n"
    "                          without -i or -c, over one second\n"
    "      --json              print each round as a JSON object on one line\n"
    "  -h, --help              print this text\n\n"
    "Examples:\n"
    "  rdmastat show\n"
    "  rdmastat show -d mlx5_0 mlx5_1 -e total_events -i 2s -D\n"
    "  rdmastat show -e if_octets --json\n";

struct show {
  struct watch watch;
  struct patterns expressions;
  uint64_t count; /* of rounds to print; 0 for no end */
  bool repeats, diffs, json;
};

static void parse_arguments(struct show *show, int argc, char **argv) {
  enum { JSON = OPTION_SYSFS + 1 };
  static const struct option options[] = {
      SCOPE_OPTIONS,
      {"expression", required_argument, NULL, 'e'},
      {"interval", required_argument, NULL, 'i'},
      {"count", required_argument, NULL, 'c'},
      {"diffs", no_argument, NULL, 'D'},
      {"json", no_argument, NULL, JSON},
      {0},
  };
  for (int option; (option = command_next_option(
                        argc, argv, SCOPE_LETTERS "e:i:c:D", options)) != -1;) {
    scope_take_option(&show->watch.scope, option, argc, argv);
    show->repeats |= option == 'i' || option == 'c';
    show->diffs |= option == 'D';
    show->json |= option == JSON;
    if (option == 'e')
      scope_take_expression(&show->expressions);
    if (option == 'c')
      show->count = command_count("--count", optarg, 1, UINT32_MAX);
    if (option == 'i')
      show->watch.interval =
          command_time("--interval", optarg, SECOND, WATCH_SHORTEST_INTERVAL,
                       WATCH_LONGEST_INTERVAL);
  }
  scope_refuse_rest(argc, argv);
  if (!show->repeats)
    show->count = 1;
}

/* Writes the sample's identifier, and returns whether it is to be shown. */
static bool identify(const struct show *show, const struct sample *sample,
                     char identifier[IDENTIFIER_SIZE]) {
  const struct type_info *type = &sample_types[sample->type];
  text_format(identifier, IDENTIFIER_SIZE, "%s-%s/%s-%s", type->plugin,
              sample->instance, type->name, sample->name);
  return patterns_empty(&show->expressions) ||
         patterns_match(&show->expressions, identifier) ||
         patterns_match(&show->expressions, strchr(identifier, '/') + 1);
}

static void print_counts(const struct sample *sample, const uint64_t counts[2],
                         bool json) {
  if (sample_types[sample->type].values == 1)
    printf("%" PRIu64, counts[0]);
  else if (json)
    printf("{\"rx\": %" PRIu64 ", \"tx\": %" PRIu64 "}", counts[0], counts[1]);
  else
    printf("rx=%" PRIu64 " tx=%" PRIu64, counts[0], counts[1]);
}

static void print_value(const struct sample *sample, bool json) {
  if (sample_types[sample->type].is_gauge)
    printf("%.15g", sample->gauge);
  else
    print_counts(sample, sample->counts, json);
}

static void print_heading(bool colour) {
  char text[32] = "";
  struct tm local;
  time_t now = time(NULL);
  if (localtime_r(&now, &local) != NULL)
    strftime(text, sizeof(text), "%F %T", &local);
  printf("%s# %s%s\n", colour ? COLOUR_BOLD : "", text,
         colour ? COLOUR_OFF : "");
}

/* Each of these returns how many series it printed. */
static size_t print_text(struct show *show) {
  const struct batch *batch = &show->watch.now;
  bool colour = terminal_has_colour(stdout);
  char identifier[IDENTIFIER_SIZE];
  size_t width = 0, printed = 0;
  for (size_t i = 0; i < batch->count; i++)
    if (identify(show, &batch->samples[i], identifier))
      width = MAX_OF(width, strlen(identifier));
  if (show->repeats)
    print_heading(colour);

  for (size_t i = 0; i < batch->count; i++) {
    const struct sample *sample = &batch->samples[i];
    if (!identify(show, sample, identifier))
      continue;
    printed++;
    printf("%-*s  ", (int)width, identifier);
    print_value(sample, false);
    uint64_t rise[2];
    if (show->diffs && watch_difference(&show->watch, sample, rise)) {
      bool stands_out = colour && (rise[0] > 0 || rise[1] > 0);
      printf("  %s[", stands_out ? COLOUR_YELLOW : "");
      print_counts(sample, rise, false);
      printf("]%s", stands_out ? COLOUR_OFF : "");
    }
    putchar('\n');
  }
  return printed;
}

/* An identifier holds no character that JSON would escape. */
static size_t print_json_members(struct show *show, bool diffs) {
  size_t printed = 0;
  for (size_t i = 0; i < show->watch.now.count; i++) {
    const struct sample *sample = &show->watch.now.samples[i];
    char identifier[IDENTIFIER_SIZE];
    uint64_t rise[2];
    if (!identify(show, sample, identifier) ||
        (diffs && !watch_difference(&show->watch, sample, rise)))
      continue;
    printf("%s\"%s\": ", printed++ > 0 ? ", " : "", identifier);
    if (diffs)
      print_counts(sample, rise, true);
    else
      print_value(sample, true);
  }
  return printed;
}

static size_t print_json(struct show *show) {
  printf("{\"time\": %.3f, \"values\": {", (double)clock_wall() / SECOND);
  size_t printed = print_json_members(show, false);
  if (show->diffs) {
    fputs("}, \"differences\": {", stdout);
    print_json_members(show, true);
  }
  puts("}}");
  return printed;
}

static int show_rounds(struct show *show) {
  struct watch *watch = &show->watch;
  if (!watch_has_ports(watch)) {
    scope_report_empty(&watch->scope);
    if (scope_is_limited(&watch->scope))
      return EXIT_FAILURE;
  }
  terminal_catch_interrupts();
  if (show->diffs && !show->repeats)
    watch_read(watch);
  for (uint64_t done = 0;
       (show->count == 0 || done < show->count) && watch_next(watch); done++)
    if ((show->json ? print_json(show) : print_text(show)) == 0 && done == 0)
      log_notice("no series matches the expression.");
  return EXIT_SUCCESS;
}

static int run(int argc, char **argv) {
  static struct show show = {.watch = {.scope = SCOPE_ALL, .interval = SECOND}};
  parse_arguments(&show, argc, argv);
  int status = watch_start(&show.watch) ? show_rounds(&show) : EXIT_FAILURE;
  watch_end(&show.watch);
  patterns_free(&show.expressions);
  return status;
}

const struct command command_show = {"show", "print the plugin's series", help,
                                     run};
