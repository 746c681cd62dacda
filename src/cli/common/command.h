/* What rdmastat's commands share. Each has its own file and a row in main.c. */
#ifndef CLI_COMMON_COMMAND_H
#define CLI_COMMON_COMMAND_H

#include "base/util.h"

#include <getopt.h>
#include <stdint.h>

#define EXIT_USAGE 2

struct command {
  const char *name;
  const char *summary; /* one line for `rdmastat --help` */
  const char *help;    /* usage, options and examples */
  /* argv[0] is the command's name. Returns the exit status. */
  int (*run)(int argc, char **argv);
};

extern const struct command command_cm;
extern const struct command command_doctor;
extern const struct command command_fd;
extern const struct command command_nixl;
extern const struct command command_fabric;
extern const struct command command_ps;
extern const struct command command_verbs;
extern const struct command command_record;
extern const struct command command_show;
extern const struct command command_top;

/* Runs the command. A failed write to standard output fails it. */
int command_run(const struct command *command, int argc, char **argv);

/* Whether every write to standard output has succeeded. Ask right after
 * writing, while errno still has the cause, which command_run then reports. */
bool command_output_works(void);

/* Flushes standard output, and tells the same. Use it instead of fflush. */
bool command_flush(void);

/* Flushes, reports a failed write, and returns the status to exit with. */
int command_finish(int status);

/* getopt_long, which also answers -h, --help and --version, and exits at an
 * unknown option or a missing argument. */
int command_next_option(int argc, char **argv, const char *letters,
                        const struct option *options);

/* Prints the mistake and where to find help, and exits with EXIT_USAGE. */
_Noreturn void command_usage_error(const char *format, ...) PRINTF_LIKE(1, 2);

/* Each returns the argument of the option `name`, or exits with a usage error.
 * A time without a suffix is in `default_unit`; see units_parse_time. */
uint64_t command_time(const char *name, const char *text, uint64_t default_unit,
                      uint64_t min, uint64_t max);
uint64_t command_count(const char *name, const char *text, uint64_t min,
                       uint64_t max);

#endif
