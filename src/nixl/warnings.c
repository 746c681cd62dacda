#include "nixl/warnings.h"

#include "base/clock.h"
#include "base/log.h"

#include <inttypes.h>

#define PERIOD (300 * SECOND)
#define PROBLEMS_PER_PERIOD 50

/* Returns how many were asked for in this period, with this one. */
static unsigned draw(struct ration *ration) {
  uint64_t now = clock_now();
  if (ration->used == 0 || now >= ration->renewed_at + PERIOD)
    *ration = (struct ration){.renewed_at = now};
  return ++ration->used;
}

static bool may_name_file(struct warnings *warnings) {
  unsigned used = draw(&warnings->problems);
  if (used == PROBLEMS_PER_PERIOD + 1)
    log_warning("%stoo many files have problems to name each one.",
                warnings->subject);
  return used <= PROBLEMS_PER_PERIOD;
}

static void tell_of_problem(struct warnings *warnings,
                            const struct source *source) {
  bool harmless = source->problem.obstacle == OBSTACLE_DUPLICATE;
  if (harmless ? draw(&warnings->duplicate) > 1 : !may_name_file(warnings))
    return;
  char text[RING_PROBLEM_SIZE];
  ring_problem_text(&source->problem, text);
  log_message(harmless ? LEVEL_NOTICE : LEVEL_WARNING, "%snot reading %s: %s",
              warnings->subject, source->path, text);
}

static void tell_of_full_ring(struct warnings *warnings,
                              const struct source *source) {
  bool is_daemon = source->ring.mode == RING_DRAIN;
  /* A ring that filled before we came says nothing about our settings, and must
   * not use up the message of one that does. */
  if (draw(source->is_fresh ? &warnings->found_full : &warnings->full) > 1)
    return;
  log_warning("%s%s was %sfull, so NIXL has probably discarded events. If this "
              "recurs, raise NIXL_TELEMETRY_BUFFER_SIZE (now %" PRIu64
              "), or lower NIXL_TELEMETRY_RUN_INTERVAL%s.",
              warnings->subject, source->path,
              source->is_fresh ? "already " : "", source->ring.header.capacity,
              is_daemon ? " or DrainInterval" : "");
}

void warnings_hear(struct warnings *warnings, const struct source *source,
                   enum source_news news) {
  if (news == NEWS_PROBLEM)
    tell_of_problem(warnings, source);
  else if (news == NEWS_FULL)
    tell_of_full_ring(warnings, source);
  else if (news == NEWS_RECOVERED && may_name_file(warnings))
    log_notice("%s%s is readable now.", warnings->subject, source->path);
  else if (news == NEWS_OTHER_READER && draw(&warnings->other_reader) == 1)
    log_warning("%s%s has a second consumer, and the events that it takes are "
                "missing from the totals. Stop it, or use 'rdmastat nixl "
                "--peek' in its place.",
                warnings->subject, source->path);
}
