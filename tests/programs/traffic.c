/* Moves counters in a laid-out tree by a known pattern, until it is ended.
 *
 *   traffic STEP_US PERIOD_US BURST_US FILE QUIET_RATE BURST_RATE [FILE ...]
 *
 * Each FILE is rewritten every STEP_US. It rises by BURST_RATE a second in the
 * first BURST_US of every PERIOD_US, and by QUIET_RATE otherwise. The time that
 * the writes take is not counted, so however this program is held up, no file
 * ever rises faster than its higher rate. */
#include "base/clock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define FILES 64

static uint64_t period, burst;

/* How much of the time from 0 up to `time` was in a burst. */
static uint64_t burst_time(uint64_t time) {
  return time / period * burst +
         (time % period < burst ? time % period : burst);
}

int main(int argc, char **argv) {
  struct {
    int fd;
    double quiet, busy, total;
    uint64_t written;
  } files[FILES];
  int count = (argc - 4) / 3;
  if (count < 1 || count > FILES || argc != 4 + 3 * count) {
    fputs("usage: see tests/programs/traffic.c\n", stderr);
    return 2;
  }
  uint64_t step = strtoull(argv[1], NULL, 10) * MICROSECOND;
  period = strtoull(argv[2], NULL, 10) * MICROSECOND;
  burst = strtoull(argv[3], NULL, 10) * MICROSECOND;
  prctl(PR_SET_TIMERSLACK, 1UL);

  for (int i = 0; i < count; i++) {
    char **words = argv + 4 + 3 * i, text[32] = "";
    files[i].fd = open(words[0], O_RDWR);
    if (files[i].fd < 0 || read(files[i].fd, text, sizeof(text) - 1) < 0) {
      perror(words[0]);
      return 1;
    }
    files[i].total = strtod(text, NULL);
    files[i].quiet = strtod(words[1], NULL) / SECOND;
    files[i].busy = strtod(words[2], NULL) / SECOND;
    files[i].written = clock_now();
  }

  for (;;) {
    clock_sleep_until((clock_now() / step + 1) * step);
    for (int i = 0; i < count; i++) {
      uint64_t now = clock_now();
      uint64_t busy = burst_time(now) - burst_time(files[i].written);
      files[i].total +=
          (double)busy * files[i].busy +
          (double)(now - files[i].written - busy) * files[i].quiet;
      char text[32];
      int length = snprintf(text, sizeof(text), "%" PRIu64 "\n",
                            (uint64_t)files[i].total);
      if (pwrite(files[i].fd, text, (size_t)length, 0) != length)
        return 1;
      files[i].written = clock_now();
    }
  }
}
