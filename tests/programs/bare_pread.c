/* The least that sampling can cost: reads files again and again, and prints the
 * rounds per second and the CPU seconds per round.
 *
 *   bare_pread INTERVAL_US SECONDS FILE...
 *
 * With an interval of 0 it never sleeps. */
#include "base/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define FILES 256
#define ROUNDS_PER_CLOCK 256 /* when it never sleeps */

int main(int argc, char **argv) {
  int fds[FILES], count = argc - 3;
  if (count < 1 || count > FILES) {
    fputs("usage: bare_pread INTERVAL_US SECONDS FILE...\n", stderr);
    return 2;
  }
  for (int i = 0; i < count; i++)
    if ((fds[i] = open(argv[3 + i], O_RDONLY)) < 0) {
      perror(argv[3 + i]);
      return 1;
    }
  uint64_t interval = strtoull(argv[1], NULL, 10) * MICROSECOND;
  if (interval < MILLISECOND)
    prctl(PR_SET_TIMERSLACK, 1UL);

  uint64_t start = clock_now(), now = start, rounds = 0;
  uint64_t end = start + (uint64_t)(strtod(argv[2], NULL) * SECOND);
  clock_t cpu = clock();
  while (now < end) {
    char text[32];
    for (int i = 0; i < count; i++)
      if (pread(fds[i], text, sizeof(text), 0) <= 0)
        return 1;
    if (++rounds % ROUNDS_PER_CLOCK == 0 || interval != 0)
      now = clock_now();
    if (interval != 0)
      clock_sleep_until((now / interval + 1) * interval);
  }
  printf("%f %g\n", (double)rounds * SECOND / (double)(now - start),
         (double)(clock() - cpu) / CLOCKS_PER_SEC / (double)rounds);
  return 0;
}
