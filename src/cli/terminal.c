#include "cli/terminal.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_bool interrupted;

bool terminal_has_colour(FILE *stream) {
  const char *no_colour = getenv("NO_COLOR");
  const char *term = getenv("TERM");
  return isatty(fileno(stream)) && (no_colour == NULL || *no_colour == '\0') &&
         (term == NULL || strcmp(term, "dumb") != 0);
}

static void on_interrupt(int number) {
  (void)number;
  interrupted = true;
}

void terminal_catch_interrupts(void) {
  struct sigaction action = {.sa_handler = on_interrupt,
                             .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
  sigaction(SIGHUP, &action, NULL);
}

bool terminal_interrupted(void) { return interrupted; }

void terminal_log(enum log_level level, const char *message) {
  if (level != LEVEL_INFO)
    fprintf(stderr, "rdmastat: %s\n", message);
}
