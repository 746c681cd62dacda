/* A growing delay between tries of something that fails: none after the first
 * failure, then 1, 3, 9, 27, 81 and 243 seconds, and then five minutes. */
#ifndef BASE_RETRY_H
#define BASE_RETRY_H

#include <stdbool.h>
#include <stdint.h>

/* All zero means that nothing has failed. */
struct retry {
  uint64_t not_before;
  unsigned failures;
};

static inline bool retry_due(const struct retry *retry, uint64_t now) {
  return now >= retry->not_before;
}

/* Returns true for the first failure in a row, which is the one to log. */
bool retry_failed(struct retry *retry, uint64_t now);

/* Returns true if this ends a row of failures. */
bool retry_succeeded(struct retry *retry);

#endif
