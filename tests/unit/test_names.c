#include "base/name.h"
#include "base/util.h"
#include "devices/readings.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

#define SAFE "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define TEXTS 2000

/* From FNV's published test vectors. */
TEST(the_hash_is_fnv_1a) {
  assert_int_equal(name_hash(""), 0x811c9dc5);
  assert_int_equal(name_hash("foobar"), 0xbf9cf968);
}

TEST(a_safe_name_stays_and_any_other_gets_a_hash) {
  char name[NAME_SIZE];
  name_unique(name, sizeof(name), "mlx5_0");
  assert_string_equal(name, "mlx5_0");
  name_unique(name, sizeof(name), "");
  assert_string_equal(name, "__811c9dc5");
  name_unique(name, sizeof(name), "plugin");
  assert_int_equal(strlen(name), strlen("plugin_12345678"));
}

/* Texts that differ only where cleaning or cutting would hide it. */
static void awkward_text(char text[128], uint64_t *seed) {
  static const char letters[] = "a_-, .\n\xff";
  size_t shared = next_random(seed) % 2 ? 0 : 50 + next_random(seed) % 20;
  size_t length = shared + 1 + next_random(seed) % 5;
  memset(text, 'x', shared);
  for (size_t i = shared; i < length; i++)
    text[i] = letters[next_random(seed) % strlen(letters)];
  text[length] = '\0';
}

static void assert_usable(const char *name) {
  assert_in_range(strlen(name), 1, NAME_SIZE - 1);
  assert_int_equal(strspn(name, SAFE), strlen(name));
}

TEST(device_names_never_collide_or_overflow) {
  static char texts[TEXTS][128], names[TEXTS][NAME_SIZE];
  uint64_t seed = 1;
  for (size_t i = 0; i < TEXTS; i++) {
    awkward_text(texts[i], &seed);
    name_unique(names[i], NAME_SIZE, texts[i]);
    assert_usable(names[i]);
    for (size_t j = 0; j < i; j++)
      assert_int_equal(strcmp(names[i], names[j]) == 0,
                       strcmp(texts[i], texts[j]) == 0);
  }
}

TEST(counter_names_in_a_folder_never_collide_or_overflow) {
  uint64_t seed = 2;
  struct readings folder = {0};
  for (size_t i = 0; i < TEXTS; i++) {
    char text[128];
    awkward_text(text, &seed);
    assert_int_equal(readings_add(&folder, "hw_", text, text), 0);
  }
  readings_finish(&folder);
  assert_in_range(folder.count, TEXTS / 2, TEXTS);
  for (size_t i = 0; i < folder.count; i++) {
    assert_usable(folder.items[i].name);
    for (size_t j = 0; j < i; j++)
      assert_string_not_equal(folder.items[i].name, folder.items[j].name);
  }
  readings_free(&folder);
}

TEST(printable_text_keeps_letters_and_loses_controls) {
  char text[] = "é€\033[2J\n\xc2\x9b\xff\xc0\xaf\xed\xa0\x80\xe2\x82";
  name_make_printable(text);
  assert_string_equal(text, "é€?[2J???????????");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_hash_is_fnv_1a),
      cmocka_unit_test(a_safe_name_stays_and_any_other_gets_a_hash),
      cmocka_unit_test(device_names_never_collide_or_overflow),
      cmocka_unit_test(counter_names_in_a_folder_never_collide_or_overflow),
      cmocka_unit_test(printable_text_keeps_letters_and_loses_controls),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
