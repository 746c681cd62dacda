/* The rates that a trace shows, for flows whose rates are known. */
#include "unit.h"

#include "base/clock.h"
#include "record/curve.h"

#define START (1000 * SECOND)
#define RATE 1e9 /* one a nanosecond */

struct drawing {
  struct curve curve;
  struct curve_point points[4096];
  size_t count;
};

static void poll_between(struct drawing *drawing, uint64_t start_ms,
                         uint64_t end_ms, uint64_t value) {
  drawing->count += curve_add(&drawing->curve, START + start_ms * MILLISECOND,
                              START + end_ms * MILLISECOND, value,
                              drawing->points + drawing->count);
}

static void poll_at(struct drawing *drawing, uint64_t ms, uint64_t value) {
  poll_between(drawing, ms, ms, value);
}

static void finish(struct drawing *drawing) {
  drawing->count +=
      curve_end(&drawing->curve, drawing->points + drawing->count);
  assert_true(drawing->count > 0);
  for (size_t i = 1; i < drawing->count; i++)
    assert_true(drawing->points[i - 1].time <= drawing->points[i].time);
}

/* In the middle of that millisecond. */
static double rate_at(const struct drawing *drawing, uint64_t ms) {
  double rate = -1;
  for (size_t i = 0; i < drawing->count; i++)
    if (drawing->points[i].time <= START + ms * MILLISECOND + MILLISECOND / 2)
      rate = drawing->points[i].rate;
  return rate;
}

TEST(bursts_are_drawn_where_and_as_high_as_they_were) {
  struct drawing drawing = {0};
  for (uint64_t ms = 0, value = 0; ms < 1000; ms++) {
    poll_at(&drawing, ms, value);
    value += ms % 200 < 20 ? MILLISECOND : 0;
  }
  finish(&drawing);
  for (uint64_t ms = 0; ms < 999; ms++)
    assert_int_equal(rate_at(&drawing, ms), ms % 200 < 20 ? RATE : 0);
}

TEST(so_is_the_first_burst_of_an_idle_counter) {
  struct drawing drawing = {0};
  for (uint64_t ms = 0, value = 0; ms < 1000; ms++) {
    poll_at(&drawing, ms, value);
    value += ms / 50 == 10 ? MILLISECOND : 0;
  }
  finish(&drawing);
  for (uint64_t ms = 0; ms < 999; ms++)
    assert_int_equal(rate_at(&drawing, ms), ms / 50 == 10 ? RATE : 0);
}

TEST(an_only_change_is_drawn_at_its_time_and_is_no_spike) {
  struct drawing drawing = {0};
  for (uint64_t ms = 0; ms < 1000; ms++)
    poll_at(&drawing, ms, ms < 500 ? 7 : 8);
  finish(&drawing);
  for (uint64_t ms = 0; ms < 999; ms++)
    assert_int_equal(rate_at(&drawing, ms), ms == 499 ? 2 : 0);
}

TEST(it_has_its_whole_amount_once_it_cannot_be_a_coarse_step) {
  struct drawing drawing = {0};
  for (uint64_t ms = 0; ms < 2000; ms++)
    poll_at(&drawing, ms, ms < 500 ? 7 : 12);
  finish(&drawing);
  for (uint64_t ms = 0; ms < 1999; ms++)
    assert_int_equal(rate_at(&drawing, ms), ms == 499 ? 5000 : 0);
}

TEST(coarse_steps_are_drawn_level) {
  struct drawing drawing = {0};
  for (uint64_t ms = 49; ms < 1000; ms++)
    poll_at(&drawing, ms, ms / 50 * 50 * MILLISECOND);
  finish(&drawing);
  for (uint64_t ms = 49; ms < 1000; ms++)
    assert_int_equal(rate_at(&drawing, ms), RATE);
}

TEST(a_late_poll_makes_no_spike) {
  struct drawing coarse = {0}, fine = {0};
  for (uint64_t ms = 0; ms < 1000; ms += ms == 499 ? 46 : 1) {
    poll_at(&coarse, ms, ms / 50 * 50 * MILLISECOND);
    poll_at(&fine, ms, ms * MILLISECOND);
  }
  finish(&coarse);
  finish(&fine);
  for (uint64_t ms = 0; ms < 999; ms++) {
    assert_in_range(rate_at(&coarse, ms), RATE / 2, RATE);
    assert_int_equal(rate_at(&fine, ms), RATE);
  }
}

TEST(nor_does_a_poll_that_is_held_up_after_its_read) {
  struct drawing drawing = {0};
  for (uint64_t ms = 0; ms < 100; ms += ms == 50 ? 31 : 1)
    poll_between(&drawing, ms, ms == 50 ? 80 : ms, ms * MILLISECOND);
  finish(&drawing);
  for (uint64_t ms = 0; ms < 99; ms++)
    assert_int_equal(rate_at(&drawing, ms), RATE);
}

TEST(an_idle_counter_is_drawn_at_zero) {
  struct drawing drawing = {0};
  for (uint64_t ms = 0; ms < 10; ms++)
    poll_at(&drawing, ms, 77);
  finish(&drawing);
  assert_int_equal(rate_at(&drawing, 0), 0);
}

TEST(a_return_from_zero_makes_no_spike) {
  struct drawing drawing = {0};
  for (uint64_t ms = 0; ms < 30; ms++)
    poll_at(&drawing, ms, ms / 3 == 4 ? 0 : START + ms * MILLISECOND);
  finish(&drawing);
  for (uint64_t ms = 0; ms < 29; ms++)
    assert_in_range(rate_at(&drawing, ms), ms / 5 == 2 ? 0 : RATE, RATE);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(bursts_are_drawn_where_and_as_high_as_they_were),
      cmocka_unit_test(so_is_the_first_burst_of_an_idle_counter),
      cmocka_unit_test(an_only_change_is_drawn_at_its_time_and_is_no_spike),
      cmocka_unit_test(it_has_its_whole_amount_once_it_cannot_be_a_coarse_step),
      cmocka_unit_test(coarse_steps_are_drawn_level),
      cmocka_unit_test(a_late_poll_makes_no_spike),
      cmocka_unit_test(nor_does_a_poll_that_is_held_up_after_its_read),
      cmocka_unit_test(an_idle_counter_is_drawn_at_zero),
      cmocka_unit_test(a_return_from_zero_makes_no_spike),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
