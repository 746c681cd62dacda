#include "sampler/pace.h"

#include "base/util.h"

#define OUTLIER 16  /* times the usual cost */
#define SMOOTHING 8 /* reads */

void pace_learn(struct pace *pace, uint64_t took) {
  uint64_t usual = MAX_OF(pace->cost, MICROSECOND);
  took = MIN_OF(took, MIN_OF(OUTLIER * usual, PACE_LONGEST_PERIOD));
  pace->cost = (usual * (SMOOTHING - 1) + took) / SMOOTHING;
}

uint64_t pace_next(const struct pace *pace, uint64_t start, uint64_t end,
                   double share) {
  if (pace->period == 0)
    return end;
  double needed =
      MIN_OF((double)pace->cost / share, (double)PACE_LONGEST_PERIOD);
  uint64_t next = (end - pace->epoch) / pace->period + 1;
  if (needed >= (double)pace->period) {
    uint64_t wait = (uint64_t)needed / pace->period + 1;
    next = MAX_OF(next, (start - pace->epoch) / pace->period + wait);
    /* Long waits end on a coarser grid, so that devices share wake-ups. */
    uint64_t stride = UINT64_C(1) << (63 - __builtin_clzll(wait / 8 | 1));
    next = (next + stride - 1) / stride * stride;
  }
  return pace->epoch + next * pace->period;
}

void budget_division_add(struct budget_division *division,
                         const struct pace *pace) {
  if (pace->cost == 0 || pace->period == 0)
    return;
  double need = (double)pace->cost / (double)pace->period;
  if (need >= division->share) {
    division->large_count++;
  } else {
    division->small_needs += need;
    division->count++;
  }
}

double budget_division_result(const struct budget_division *division) {
  double left = PACE_BUDGET - division->small_needs;
  unsigned count = division->count + division->large_count;
  double even = PACE_BUDGET / MAX_OF(count, 1);
  if (division->large_count == 0 && left >= 0)
    return MIN_OF(division->share + left, PACE_BUDGET);
  return MAX_OF(left / MAX_OF(division->large_count, 1), even);
}
