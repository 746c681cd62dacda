#include "base/instance_table.h"
#include "base/name.h"
#include "base/util.h"
#include "unit.h"

#include <string.h>

#define LIMIT 400 /* enough to make uthash grow */
#define NAMES 1000

static bool is_odd(const void *value) { return *(const int *)value % 2 != 0; }

TEST(agrees_with_an_array_under_random_use) {
  struct instance_table *table = instance_table_create(LIMIT, sizeof(int));
  int *values[NAMES] = {0};
  size_t count = 0, refusals = 0;
  uint64_t seed = 1;
  for (int step = 0; step < 50000; step++) {
    int number = (int)(next_random(&seed) % NAMES);
    char name[NAME_SIZE];
    text_format(name, sizeof(name), "name%d", number);
    int *value = values[number];
    assert_ptr_equal(instance_table_find(table, name), value);
    if (value != NULL) {
      size_t index = instance_table_index(value);
      assert_true(index < LIMIT);
      assert_int_equal(*value, number);
      assert_string_equal(instance_table_name(value), name);
      assert_ptr_equal(instance_table_obtain(table, name), value);
      assert_ptr_equal(instance_table_at(table, index), value);
      instance_table_remove(table, value);
      assert_null(instance_table_at(table, index));
      values[number] = NULL;
      count--;
    } else if (count == LIMIT) {
      assert_null(instance_table_obtain(table, name));
      refusals++;
    } else {
      values[number] = instance_table_obtain(table, name);
      assert_int_equal(*values[number], 0);
      *values[number] = number;
      count++;
    }
    assert_int_equal(instance_table_count(table), count);
  }
  assert_true(refusals > 0);
  instance_table_destroy(table);
}

TEST(the_oldest_that_may_leave_is_found_by_age_and_not_by_index) {
  struct instance_table *table = instance_table_create(3, sizeof(int));
  int *gone = instance_table_obtain(table, "gone");
  *(int *)instance_table_obtain(table, "even") = 2;
  assert_null(instance_table_oldest(table, is_odd));
  *(int *)instance_table_obtain(table, "older") = 3;
  instance_table_remove(table, gone);
  *(int *)instance_table_obtain(table, "newer") = 5;
  assert_string_equal(instance_table_name(instance_table_oldest(table, is_odd)),
                      "older");
  instance_table_destroy(table);
}

TEST(takes_an_empty_name_but_none_that_it_would_cut) {
  struct instance_table *table = instance_table_create(2, 0);
  char name[NAME_SIZE + 1] = "";
  assert_null(instance_table_find(table, name));
  assert_non_null(instance_table_obtain(table, name));
  assert_null(instance_table_obtain(table, memset(name, 'x', NAME_SIZE)));
  assert_non_null(instance_table_obtain(table, name + 1));
  instance_table_destroy(table);
}

TEST(a_limit_of_zero_admits_nobody) {
  struct instance_table *table = instance_table_create(0, 1);
  assert_null(instance_table_obtain(table, "a"));
  assert_null(instance_table_next(table, NULL));
  assert_null(instance_table_at(table, 0));
  instance_table_destroy(table);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(agrees_with_an_array_under_random_use),
      cmocka_unit_test(
          the_oldest_that_may_leave_is_found_by_age_and_not_by_index),
      cmocka_unit_test(takes_an_empty_name_but_none_that_it_would_cut),
      cmocka_unit_test(a_limit_of_zero_admits_nobody),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
