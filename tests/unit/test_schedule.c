#include "devices/schedule.h"
#include "unit.h"

/* How often it is due in so many rounds of a second. */
static unsigned count_due(struct schedule *schedule, uint64_t *now,
                          unsigned rounds, bool has_sign) {
  unsigned count = 0;
  for (; rounds > 0; rounds--, *now += SECOND) {
    schedule_note(schedule, has_sign);
    if (schedule_due(schedule, *now, SECOND)) {
      schedule_next(schedule, *now);
      count++;
    }
  }
  return count;
}

TEST(a_sign_that_persists_ends_at_the_slow_pace_and_a_new_one_is_heeded) {
  struct schedule schedule = schedule_first(false);
  uint64_t now = SECOND;
  assert_int_equal(count_due(&schedule, &now, 110, false), 3);
  assert_int_equal(count_due(&schedule, &now, 3, true), 3);
  count_due(&schedule, &now, 100, true);
  assert_int_equal(count_due(&schedule, &now, 1000, true), 20);

  count_due(&schedule, &now, 1, false);
  assert_int_equal(count_due(&schedule, &now, 1, true), 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(
          a_sign_that_persists_ends_at_the_slow_pace_and_a_new_one_is_heeded),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
