/* When a device is read next. On real adapters each read is a firmware command,
 * so together they get a tenth of the time. */
#ifndef SAMPLER_PACE_H
#define SAMPLER_PACE_H

#include "base/clock.h"

#define PACE_BUDGET 0.1
#define PACE_LONGEST_PERIOD (10 * SECOND)

/* Deadlines lie on a grid, `period` apart from `epoch` on. */
struct pace {
  uint64_t epoch;
  uint64_t period; /* 0 never waits */
  uint64_t cost;   /* what a read usually takes; 0 for one that is free */
};

/* Follows what reads take, but for a single one that was held up. */
void pace_learn(struct pace *pace, uint64_t took);

/* The deadline after a read from `start` to `end`: never one that has passed,
 * and late enough for the reads to take no more than `share` of the time. */
uint64_t pace_next(const struct pace *pace, uint64_t start, uint64_t end,
                   double share);

/* Divides the budget: devices that need less than the share get what they need,
 * and the others split the rest. Set `share` to the last result, add every
 * pace, and take the next result. A few such passes settle it. */
struct budget_division {
  double share;
  double small_needs; /* the sum of the needs below `share` */
  unsigned count;     /* of those */
  unsigned large_count;
};

void budget_division_add(struct budget_division *division,
                         const struct pace *pace);
double budget_division_result(const struct budget_division *division);

#endif
