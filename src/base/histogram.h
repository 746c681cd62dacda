/* Percentiles in constant memory: exact below 64, and within 1.6% from there up
 * to 2^44, which is over four hours in nanoseconds. */
#ifndef BASE_HISTOGRAM_H
#define BASE_HISTOGRAM_H

#include <stdint.h>

#define HISTOGRAM_STEP_BITS 5 /* each doubling has 32 buckets */
#define HISTOGRAM_TOP_BIT 44
#define HISTOGRAM_BUCKETS                                                      \
  ((HISTOGRAM_TOP_BIT - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS)

/* All zero is an empty histogram. */
struct histogram {
  uint64_t count;
  uint64_t max; /* exact */
  uint64_t buckets[HISTOGRAM_BUCKETS];
};

static inline unsigned histogram_bucket(uint64_t value) {
  if (value >> HISTOGRAM_TOP_BIT)
    return HISTOGRAM_BUCKETS - 1;
  unsigned top =
      63 ^ (unsigned)__builtin_clzll(value | 1U << HISTOGRAM_STEP_BITS);
  unsigned shift = top - HISTOGRAM_STEP_BITS;
  return (shift << HISTOGRAM_STEP_BITS) + (unsigned)(value >> shift);
}

static inline void histogram_add(struct histogram *histogram, uint64_t value) {
  histogram->buckets[histogram_bucket(value)]++;
  histogram->count++;
  if (value > histogram->max)
    histogram->max = value;
}

void histogram_merge(struct histogram *into, const struct histogram *from);

void histogram_clear(struct histogram *histogram);

/* The smallest value that `percent` of the values do not exceed (nearest rank).
 * Never above `max`. The histogram must not be empty. */
double histogram_percentile(const struct histogram *histogram,
                            unsigned percent);

#endif
