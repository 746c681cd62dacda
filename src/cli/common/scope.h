/* Which devices and ports a command is about: --sysfs, -d and -p. */
#ifndef CLI_COMMON_SCOPE_H
#define CLI_COMMON_SCOPE_H

#include "base/text_list.h"
#include "devices/options.h"

#define OPTION_SYSFS 256 /* a command's other long options follow it */

struct scope {
  struct device_options options; /* complete after scope_finish */
  struct text_list devices;      /* empty for all */
  struct text_list ports;        /* numbers without leading zeros; likewise */
};

#define SCOPE_ALL                                                              \
  { .options = DEVICE_OPTIONS_DEFAULT }

/* Takes getopt's current option if it is OPTION_SYSFS, 'd' or 'p'. Exits at a
 * usage error. */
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
 * why, if the root or a device that was named is not there. */
bool scope_finish(struct scope *scope);

/* Says that there is no port to show, and why. */
void scope_report_empty(const struct scope *scope);

void scope_free(struct scope *scope);

#endif
