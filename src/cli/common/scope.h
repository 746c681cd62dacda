/* Which devices and ports a command is about: -d, -x, -p and --sysfs. */
#ifndef CLI_COMMON_SCOPE_H
#define CLI_COMMON_SCOPE_H

#include "base/text_list.h"
#include "devices/options.h"

#define OPTION_SYSFS 256 /* a command's other long options follow it */

/* For a command's letters, its table of options and its help. */
#define SCOPE_LETTERS "d:x:p:"
/* clang-format off */
#define SCOPE_OPTIONS                                                          \
  {"devices", required_argument, NULL, 'd'},                                   \
  {"device", required_argument, NULL, 'd'},                                    \
  {"exclude", required_argument, NULL, 'x'},                                   \
  {"ports", required_argument, NULL, 'p'},                                     \
  {"port", required_argument, NULL, 'p'},                                      \
  {"sysfs", required_argument, NULL, OPTION_SYSFS}
/* clang-format on */
#define SCOPE_HELP                                                             \
  "  -d, --devices NAME...   only these: mlx5_0, mlx5_0:1, 'mlx5_*', "         \
  "/regex/\n"                                                                  \
  "  -x, --exclude NAME...   not these, written the same way\n"                \
  "  -p, --ports N...        only these port numbers\n"                        \
  "      --sysfs ROOT        read ROOT instead of /sys\n"

struct scope {
  struct device_options options; /* complete after scope_finish */
  /* The arguments of -d; after scope_finish, their words that include ports. */
  struct text_list devices;
  struct text_list excluded; /* the arguments of -x */
  struct text_list ports;    /* numbers without leading zeros; empty for all */
  /* Set it to make a device's name stand for one port, unless -p is given. */
  unsigned default_port;
};

#define SCOPE_ALL                                                              \
  { .options = DEVICE_OPTIONS_DEFAULT }

/* Takes getopt's current option if it is one of SCOPE_OPTIONS. Exits at a usage
 * error. */
void scope_take_option(struct scope *scope, int option, int argc, char **argv);

/* Adds the text unless the list has it. Exits without memory. */
void scope_add_once(struct text_list *list, const char *text);

/* Adds getopt's current argument to the list, with the words that follow it up
 * to the next option. An argument that holds spaces or commas is split. */
void scope_take_words(struct text_list *list, int argc, char **argv);

/* Adds getopt's current argument as a regular expression, or exits. */
void scope_take_expression(struct patterns *expressions);

/* Exits with a usage error if any argument is left after the options. */
void scope_refuse_rest(int argc, char **argv);

/* Makes the options select the devices and ports. Returns false, after saying
 * why, if the root is not there or a word of -d matches nothing. */
bool scope_finish(struct scope *scope);

/* The same without those checks, for a command that reports what is absent. */
void scope_finish_unchecked(struct scope *scope);

/* Whether the arguments of a finished scope could select several ports on some
 * host, if a device alone stood for one. */
bool scope_names_several(const struct scope *scope);

/* Says that there is no port to show, and why. */
void scope_report_empty(const struct scope *scope);

/* Whether -d, -x or -p was given. */
bool scope_is_limited(const struct scope *scope);

void scope_free(struct scope *scope);

#endif
