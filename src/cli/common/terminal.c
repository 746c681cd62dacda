#include "cli/common/terminal.h"

#include "base/clock.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Atomic uint64_t interrupted_at;

bool terminal_has_colour(FILE *stream) {
  const char *no_colour = getenv("NO_COLOR");
  const char *term = getenv("TERM");
  return isatty(fileno(stream)) && (no_colour == NULL || *no_colour == '\0') &&
         (term == NULL || strcmp(term, "dumb") != 0);
}

static void on_interrupt(int number) {
  uint64_t now = clock_now();
  /* timeout(1) sends its signal twice in a row. */
  if (interrupted_at == 0) {
    interrupted_at = now;
  } else if (now - interrupted_at > SECOND) {
    signal(number, SIG_DFL);
    raise(number);
  }
}

void terminal_catch_interrupts(void) {
  struct sigaction action = {.sa_handler = on_interrupt,
                             .sa_flags = SA_RESTART};
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
  sigaction(SIGHUP, &action, NULL);
}

bool terminal_interrupted(void) { return interrupted_at != 0; }

void terminal_log(enum log_level level, const char *message) {
  if (level != LEVEL_INFO)
    fprintf(stderr, "rdmastat: %s\n", message);
}
