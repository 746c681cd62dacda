#include "devices/tally.h"

#define WRAP (UINT64_C(1) << 32)
#define LARGEST_WRAP_STEP (UINT64_C(1) << 30)

bool tally_update(struct tally *tally, uint64_t raw, bool wraps) {
  uint64_t wrapped_step = raw + WRAP - tally->last;
  bool could_be_wrap =
      wraps && tally->last < WRAP && wrapped_step < LARGEST_WRAP_STEP;

  if (!tally->started) {
    tally->total = tally->from_zero ? 0 : raw;
  } else if (raw >= tally->last) {
    tally->total += raw - tally->last;
  } else if (could_be_wrap && (raw != 0 || tally->fell)) {
    /* A first 0 is doubted even here: it is what a refused query gives. */
    tally->total += wrapped_step;
  } else if (tally->fell) {
    tally->total = raw;
  } else {
    tally->fell = true;
    return false;
  }
  tally->started = true;
  tally->fell = false;
  tally->last = raw;
  return true;
}
