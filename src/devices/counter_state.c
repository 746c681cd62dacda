#include "devices/counter_state.h"

#define WRAP (UINT64_C(1) << 32)
#define LARGEST_WRAP_STEP (UINT64_C(1) << 30)

bool counter_state_update(struct counter_state *counter, uint64_t raw,
                          bool wraps) {
  uint64_t wrapped_step = raw + WRAP - counter->last;
  bool could_be_wrap =
      wraps && counter->last < WRAP && wrapped_step < LARGEST_WRAP_STEP;

  if (!counter->started) {
    counter->total = counter->from_zero ? 0 : raw;
  } else if (raw >= counter->last) {
    counter->total += raw - counter->last;
  } else if (could_be_wrap && (raw != 0 || counter->fell)) {
    /* A first 0 is doubted even here: it is what a refused query gives. */
    counter->total += wrapped_step;
  } else if (counter->fell) {
    counter->total = raw;
  } else {
    counter->fell = true;
    return false;
  }
  counter->started = true;
  counter->fell = false;
  counter->last = raw;
  return true;
}
