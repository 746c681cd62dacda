#include "base/histogram.h"
#include "unit.h"

#include <math.h>
#include <stdlib.h>

#define MOST 3000

static int compare(const void *a, const void *b) {
  uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
  return (left > right) - (left < right);
}

TEST(percentiles_stay_within_their_bound) {
  static uint64_t values[MOST];
  static struct histogram halves[2];
  for (uint64_t run = 0, seed = 0; run < 300; run++) {
    size_t count = 1 + next_random(&seed) % MOST;
    for (size_t i = 0; i < count; i++) {
      unsigned bits = 1 + next_random(&seed) % (1 + run % HISTOGRAM_TOP_BIT);
      values[i] = next_random(&seed) >> (64 - bits);
      histogram_add(&halves[i % 2], values[i]);
    }
    histogram_merge(&halves[0], &halves[1]);
    qsort(values, count, sizeof(*values), compare);

    assert_int_equal(halves[0].max, values[count - 1]);
    for (unsigned percent = 1; percent <= 100; percent++) {
      size_t rank = 1;
      while (rank * 100 < count * percent)
        rank++;
      double exact = (double)values[rank - 1];
      double error = fabs(histogram_percentile(&halves[0], percent) - exact);
      assert_true(error <= (exact < 64 ? 0 : exact * 0.016));
    }
    histogram_clear(&halves[0]);
    histogram_clear(&halves[1]);
  }
}

TEST(a_value_past_the_top_is_still_the_maximum) {
  static struct histogram histogram;
  histogram_add(&histogram, UINT64_MAX);
  assert_true(histogram_percentile(&histogram, 50) == (double)UINT64_MAX);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(percentiles_stay_within_their_bound),
      cmocka_unit_test(a_value_past_the_top_is_still_the_maximum),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
