#include "cli/common/command.h"

#include "base/log.h"
#include "base/suggestion.h"
#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command *running;
static int output_error;

bool command_output_works(void) {
  if (output_error == 0 && ferror(stdout))
    output_error = errno != 0 ? errno : EIO;
  return output_error == 0;
}

bool command_flush(void) {
  if (fflush(stdout) != 0)
    output_error = errno;
  return command_output_works();
}

int command_finish(int status) {
  if (command_flush())
    return status;
  log_error("cannot write the output: %s", error_text(output_error));
  return status != EXIT_SUCCESS ? status : EXIT_FAILURE;
}

int command_run(const struct command *command, int argc, char **argv) {
  running = command;
  return command_finish(command->run(argc, argv));
}

static _Noreturn void refuse_option(const char *word,
                                    const struct option *options) {
  char typed[SUGGESTION_SIZE];
  const char *name = word + strspn(word, "-");
  text_format(typed, sizeof(typed), "%.*s", (int)strcspn(name, "="), name);
  struct suggestion suggestion = {0};
  for (; options->name != NULL; options++)
    suggestion_consider(&suggestion, typed, options->name);
  if (strcmp(suggestion.name, typed) == 0)
    command_usage_error("--%s takes no value", typed);
  if (suggestion.is_close)
    command_usage_error("unknown option %s; did you mean --%s?", word,
                        suggestion.name);
  command_usage_error("unknown option %s", word);
}

int command_next_option(int argc, char **argv, const char *letters,
                        const struct option *options) {
  char quiet_letters[64];
  text_format(quiet_letters, sizeof(quiet_letters), ":%sh", letters);
  int option = getopt_long(argc, argv, quiet_letters, options, NULL);
  if (option != 'h' && option != '?' && option != ':')
    return option;

  const char *word = argv[optind - 1];
  if (option == 'h' || strcmp(word, "--help") == 0) {
    fputs(running->help, stdout);
    exit(command_finish(EXIT_SUCCESS));
  }
  if (strcmp(word, "--version") == 0) {
    puts("rdmastat " RDMA_RELEASE);
    exit(command_finish(EXIT_SUCCESS));
  }
  if (option == ':')
    command_usage_error("%s needs a value", word);
  if (optopt > 0 && optopt < 128 && !text_starts_with(word, "--"))
    command_usage_error("unknown option -%c", optopt);
  refuse_option(word, options);
}

void command_usage_error(const char *format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof(message), format, arguments);
  va_end(arguments);
  log_error("%s", message);
  fprintf(stderr, "Try 'rdmastat %s%s--help'.\n", running ? running->name : "",
          running ? " " : "");
  exit(EXIT_USAGE);
}

uint64_t command_time(const char *name, const char *text, uint64_t default_unit,
                      uint64_t min, uint64_t max) {
  uint64_t time;
  char low[UNITS_SIZE], high[UNITS_SIZE];
  if (!units_parse_time(text, default_unit, &time) || time < min || time > max)
    command_usage_error(
        "%s needs a time from %s to %s, such as 100us, 5ms or 2s, not '%s'",
        name, units_time(low, (double)min), units_time(high, (double)max),
        text);
  return time;
}

uint64_t command_count(const char *name, const char *text, uint64_t min,
                       uint64_t max) {
  uint64_t count;
  if (!units_parse_count(text, &count) || count < min || count > max)
    command_usage_error("%s needs a whole number from %" PRIu64 " to %" PRIu64
                        ", not '%s'",
                        name, min, max, text);
  return count;
}
