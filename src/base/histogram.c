#include "base/histogram.h"

#include "base/util.h"

#include <string.h>

void histogram_merge(struct histogram *into, const struct histogram *from) {
  if (from->count == 0)
    return;
  for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
    into->buckets[i] += from->buckets[i];
  into->count += from->count;
  into->max = MAX_OF(into->max, from->max);
}

void histogram_clear(struct histogram *histogram) {
  if (histogram->count != 0)
    memset(histogram, 0, sizeof(*histogram));
}

static double bucket_middle(unsigned bucket) {
  unsigned doubling = bucket >> HISTOGRAM_STEP_BITS;
  unsigned shift = doubling > 0 ? doubling - 1 : 0;
  uint64_t low = (uint64_t)(bucket - (shift << HISTOGRAM_STEP_BITS)) << shift;
  return (double)low + (double)((UINT64_C(1) << shift) - 1) / 2;
}

double histogram_percentile(const struct histogram *histogram,
                            unsigned percent) {
  uint64_t rank = MAX_OF((histogram->count * percent + 99) / 100, 1);
  double max = (double)histogram->max;
  if (rank >= histogram->count)
    return max;

  uint64_t seen = 0;
  for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
    seen += histogram->buckets[i];
    if (seen >= rank)
      return MIN_OF(bucket_middle(i), max);
  }
  return max;
}
