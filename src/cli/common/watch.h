/* The plugin's rounds at a steady pace, each beside the one before it. */
#ifndef CLI_COMMON_WATCH_H
#define CLI_COMMON_WATCH_H

#include "base/clock.h"
#include "cli/common/scope.h"
#include "collector/collector.h"

#define WATCH_SHORTEST_INTERVAL MILLISECOND
#define WATCH_LONGEST_INTERVAL (86400 * SECOND)

/* Set the first three fields, and zero the rest. */
struct watch {
  struct scope scope;
  struct selection selection;
  uint64_t interval;

  struct collector *collector;
  uint64_t rounds; /* so far */
  uint64_t due;
  struct batch now, before;
  size_t hint; /* where the next sample probably is in `before` */
};

/* Finishes the scope and finds the devices. Returns false after saying why. */
bool watch_start(struct watch *watch);

/* Reads a round into `now`. */
void watch_read(struct watch *watch);

/* Flushes standard output, sleeps until a round is due, and reads it. Returns
 * false instead after Ctrl-C, or once the output has failed. */
bool watch_next(struct watch *watch);

/* Whether a selected port exists, or may exist on a device that is stalled. */
bool watch_has_ports(const struct watch *watch);

/* How much a counter of `now` has risen. Returns false for a gauge, and if the
 * round before lacked the counter or it has been reset since. */
bool watch_difference(struct watch *watch, const struct sample *sample,
                      uint64_t differences[2]);

/* Frees everything, started or not. The watch must have static storage, since a
 * read that is stuck goes on using it. */
void watch_end(struct watch *watch);

#endif
