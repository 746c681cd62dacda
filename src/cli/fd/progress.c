#include "cli/fd/progress.h"

#include "base/clock.h"
#include "base/util.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* A trace with fewer events is read before anyone would look. */
#define EVENTS_PER_CHECK 100000
#define LINE_WIDTH 60

static void show(struct fd_progress *progress, uint64_t time) {
  char share[16] = "";
  if (progress->begin < progress->end) {
    uint64_t at = MIN_OF(MAX_OF(time, progress->begin), progress->end);
    text_format(share, sizeof(share), ", %.0f%%",
                100 * (double)(at - progress->begin) /
                    (double)(progress->end - progress->begin));
  }
  progress->is_on_screen = isatty(STDERR_FILENO);
  fprintf(stderr, "rdmastat: read %" PRIu64 " events%s%s", progress->events,
          share, progress->is_on_screen ? " \r" : "\n");
}

void fd_progress_count(struct fd_progress *progress, uint64_t time) {
  if (!progress->wanted || ++progress->events % EVENTS_PER_CHECK != 0 ||
      clock_now() < progress->next_update)
    return;
  if (progress->next_update == 0 &&
      !progress->reader->span(progress->folder, &progress->begin,
                              &progress->end))
    progress->begin = progress->end = 0;
  show(progress, time);
  progress->next_update =
      clock_now() + (progress->is_on_screen ? SECOND / 5 : 5 * SECOND);
}

void fd_progress_end(struct fd_progress *progress) {
  if (progress->is_on_screen)
    fprintf(stderr, "%*s\r", LINE_WIDTH, "");
  progress->is_on_screen = false;
}
