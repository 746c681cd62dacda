/* Deadlines and the budget, on a simulated clock. */
#include "unit.h"

#include "base/util.h"
#include "sampler/pace.h"

#define EPOCH (1000 * SECOND + 17)

#define BUDGET 0.1

struct simulated {
  uint64_t read_time;
  struct pace pace;
  uint64_t due, reads;
};

/* One thread reads the devices for 40 s. Counts reads in the last 10 s, and
 * returns the part of them that it was busy. */
static double simulate(struct simulated *devices, size_t count) {
  double share = BUDGET;
  uint64_t busy = 0, divided = EPOCH;
  for (size_t i = 0; i < count; i++)
    devices[i].pace = (struct pace){.epoch = EPOCH, .period = MILLISECOND};
  for (uint64_t now = EPOCH; now < EPOCH + 40 * SECOND;) {
    uint64_t wake = UINT64_MAX;
    struct budget_division division = {.budget = BUDGET, .share = share};
    for (struct simulated *d = devices; d < devices + count; d++) {
      if (d->due <= now) {
        pace_learn(&d->pace, d->read_time);
        d->due = pace_next(&d->pace, now, now + d->read_time, share);
        d->reads += now >= EPOCH + 30 * SECOND;
        busy += now >= EPOCH + 30 * SECOND ? d->read_time : 0;
        now += d->read_time;
      }
      wake = MIN_OF(wake, d->due);
      budget_division_add(&division, &d->pace);
    }
    if (now - divided >= 50 * MILLISECOND) {
      share = budget_division_result(&division);
      divided = now;
    }
    now = MAX_OF(now, wake);
  }
  return (double)busy / (double)(10 * SECOND);
}

TEST(missed_deadlines_are_skipped) {
  struct pace pace = {.epoch = EPOCH, .period = 1000};
  assert_int_equal(pace_next(&pace, EPOCH + 30, EPOCH + 40, 0.1), EPOCH + 1000);
  assert_int_equal(pace_next(&pace, EPOCH + 7300, EPOCH + 7310, 0.1),
                   EPOCH + 8000);
  assert_int_equal(pace_next(&pace, EPOCH + 30, EPOCH + 5500, 0.1),
                   EPOCH + 6000);
}

TEST(cheap_reads_keep_their_interval) {
  struct simulated devices[8];
  for (size_t i = 0; i < COUNT_OF(devices); i++)
    devices[i] = (struct simulated){.read_time = 10 * MICROSECOND};
  simulate(devices, COUNT_OF(devices));
  for (size_t i = 0; i < COUNT_OF(devices); i++)
    assert_int_equal(devices[i].reads, 10000);
}

TEST(dear_reads_take_a_tenth_of_the_time_between_them) {
  for (size_t count = 1; count <= 64; count *= 4) {
    struct simulated devices[64];
    for (size_t i = 0; i < count; i++)
      devices[i] = (struct simulated){.read_time = 450 * MICROSECOND};
    assert_in_range(simulate(devices, count) * 1000, 85, 101);
  }
}

TEST(a_slow_device_does_not_set_the_pace_of_a_fast_one) {
  struct simulated devices[] = {{.read_time = 20 * MILLISECOND},
                                {.read_time = 10 * MICROSECOND}};
  assert_in_range(simulate(devices, 2) * 1000, 85, 101);
  assert_in_range(devices[1].reads, 9000, 10000);
}

TEST(one_long_read_does_not_slow_what_follows) {
  struct pace pace = {
      .epoch = EPOCH, .period = MILLISECOND, .cost = 10 * MICROSECOND};
  uint64_t end = EPOCH + 60 * SECOND;
  pace_learn(&pace, 60 * SECOND);
  assert_int_equal(pace_next(&pace, end, end + 10, 0.1), end + MILLISECOND);
}

TEST(a_read_just_over_its_share_loses_little) {
  struct simulated device = {.read_time = 110 * MICROSECOND};
  simulate(&device, 1);
  assert_in_range(device.reads, 8400, 9091);
  assert_true(device.pace.is_slowed);
}

TEST(rare_dear_reads_count_against_the_budget) {
  struct pace pace = {.epoch = EPOCH, .period = MILLISECOND};
  uint64_t now = EPOCH, busy = 0;
  for (unsigned i = 0; now < EPOCH + 100 * SECOND; i++) {
    uint64_t took = i % 10 == 9 ? 5 * MILLISECOND : 2 * MICROSECOND;
    pace_learn(&pace, took);
    now = pace_next(&pace, now, now + took, BUDGET);
    busy += took;
  }
  assert_in_range(busy / MILLISECOND, 9000, 10200);
}

TEST(without_a_budget_only_the_period_counts) {
  struct pace pace = {.epoch = EPOCH, .period = 1000, .cost = 900};
  assert_int_equal(pace_next(&pace, EPOCH, EPOCH + 900, 0), EPOCH + 1000);
  assert_false(pace.is_slowed);
}

TEST(the_read_time_follows_the_firmware_and_not_the_load) {
  struct pace pace = {.reads = 4};
  for (unsigned i = 0; i < 100; i++) {
    pace_learn(&pace, i % 4 == 0 ? 80 * MICROSECOND : 3 * MILLISECOND);
    assert_int_equal(pace_read_time(&pace), 20 * MICROSECOND);
  }
  for (unsigned i = 0; i < 50; i++)
    pace_learn(&pace, 2 * MILLISECOND);
  assert_in_range(pace_read_time(&pace), 490 * MICROSECOND, 500 * MICROSECOND);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(missed_deadlines_are_skipped),
      cmocka_unit_test(cheap_reads_keep_their_interval),
      cmocka_unit_test(dear_reads_take_a_tenth_of_the_time_between_them),
      cmocka_unit_test(a_slow_device_does_not_set_the_pace_of_a_fast_one),
      cmocka_unit_test(a_read_just_over_its_share_loses_little),
      cmocka_unit_test(rare_dear_reads_count_against_the_budget),
      cmocka_unit_test(without_a_budget_only_the_period_counts),
      cmocka_unit_test(the_read_time_follows_the_firmware_and_not_the_load),
      cmocka_unit_test(one_long_read_does_not_slow_what_follows),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
