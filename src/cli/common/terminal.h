/* The user at the other end: colour, Ctrl-C and messages. */
#ifndef CLI_COMMON_TERMINAL_H
#define CLI_COMMON_TERMINAL_H

#include "base/log.h"

#include <stdio.h>

#define COLOUR_RED "\033[31m"
#define COLOUR_GREEN "\033[32m"
#define COLOUR_YELLOW "\033[33m"
#define COLOUR_BOLD "\033[1m"
#define COLOUR_OFF "\033[0m"

/* True on a terminal, unless NO_COLOR is set or TERM is dumb. */
bool terminal_has_colour(FILE *stream);

/* From now on SIGINT, SIGTERM and SIGHUP only end sleeps and set a flag.
 * Another one, more than a second later, ends the process. */
void terminal_catch_interrupts(void);
bool terminal_interrupted(void);

/* Prints all but LEVEL_INFO on standard error, after "rdmastat: ". */
log_sink terminal_log;

#endif
