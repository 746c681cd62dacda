/* A condition on one column of a port: that its rate passes a limit, or that it
 * rises at all. */
#ifndef RECORD_TRIGGER_H
#define RECORD_TRIGGER_H

#include "sampler/port_sampler.h"

struct record_trigger {
  const char *text; /* as it was typed */
  char column[NAME_SIZE];
  size_t index; /* of that column; for the caller to set */
  double limit; /* counts a second, or a level's value; 0 is any rise */
};

/* Takes NAME or NAME>LIMIT, and borrows the text. Beside columns, NAME may be
 * tx or rx for bits a second, or the name of a track. Returns false if it is
 * none of these. */
bool trigger_parse(const char *text, struct record_trigger *trigger);

/* All zero is a port that has not been polled. */
struct trigger_state {
  uint64_t value, polled; /* of the last poll; `polled` is when it began */
  uint64_t run_from;      /* the best start for a run of steps, or 0 */
  double run_amount;
  uint64_t fired; /* when the poll ended that last met it */
};

struct trigger_result {
  uint64_t from; /* when what met the condition began; 0 if it was not met */
  bool is_new;   /* it does not continue what met it before */
};

/* Takes a poll. A rate counts only once the polls prove it, as in meter.h, so
 * neither coarse steps nor a late poll can meet a limit that traffic did not.
 */
struct trigger_result trigger_check(const struct record_trigger *trigger,
                                    struct trigger_state *state,
                                    const struct port_poll *poll);

#endif
