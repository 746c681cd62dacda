#include "base/retry.h"

#include "base/clock.h"
#include "base/util.h"

static const unsigned delay_seconds[] = {0, 1, 3, 9, 27, 81, 243, 300};

bool retry_failed(struct retry *retry, uint64_t now) {
  unsigned step = MIN_OF(retry->failures, COUNT_OF(delay_seconds) - 1);
  retry->not_before = now + delay_seconds[step] * SECOND;
  retry->failures = step + 1;
  return step == 0;
}

bool retry_succeeded(struct retry *retry) {
  bool was_failing = retry->failures > 0;
  *retry = (struct retry){0};
  return was_failing;
}
