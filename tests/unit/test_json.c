#include "base/json.h"
#include "unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static char out[256];

static struct json fresh(enum json_spacing spacing) {
  return json_to_buffer(out, sizeof(out), spacing);
}

static void write_document(struct json *json) {
  json_begin_object(json, NULL);
  json_begin_array(json, "a");
  json_bool(json, NULL, true);
  json_begin_object(json, NULL);
  json_end_object(json);
  json_text(json, NULL, NULL);
  json_end_array(json);
  json_break(json, 2);
  json_raw(json, "b\"", "\"c\"");
  json_break(json, 0);
  json_end_object(json);
  json_end_line(json);
}

TEST(commas_spaces_and_breaks_fall_in_place) {
  struct json json = fresh(JSON_COMPACT);
  write_document(&json);
  assert_string_equal(out, "{\"a\":[true,{},null],\n  \"b\\\"\":\"c\"\n}\n");
  json = fresh(JSON_SPACED);
  write_document(&json);
  assert_string_equal(out,
                      "{\"a\": [true, {}, null],\n  \"b\\\"\": \"c\"\n}\n");
}

TEST(a_stream_gets_what_a_buffer_gets) {
  char *text;
  size_t size;
  FILE *stream = open_memstream(&text, &size);
  struct json streamed = json_to_stream(stream, JSON_SPACED);
  struct json buffered = fresh(JSON_SPACED);
  for (int i = 0; i < 2; i++) {
    write_document(&streamed);
    write_document(&buffered);
  }
  fclose(stream);
  assert_string_equal(text, out);
  assert_non_null(strstr(text, "}\n{"));
  free(text);
}

TEST(numbers_are_exact_or_null) {
  struct json json = fresh(JSON_COMPACT);
  json_unsigned(&json, NULL, 0);
  json_unsigned(&json, NULL, UINT64_MAX);
  json_signed(&json, NULL, INT64_MIN);
  json_decimal(&json, NULL, 7, 3);
  json_decimal(&json, NULL, 1500, 3);
  json_number(&json, NULL, -2.0 / 3, 3);
  json_number(&json, NULL, 4e20, 15);
  json_number(&json, NULL, NAN, 15);
  json_float(&json, NULL, 12);
  json_float(&json, NULL, 0.5);
  json_float(&json, NULL, -INFINITY);
  assert_string_equal(out, "0,18446744073709551615,-9223372036854775808,0.007,"
                           "1.500,-0.667,4e+20,null,12.0,0.5,null");
}

TEST(text_from_outside_stays_text) {
  struct json json = fresh(JSON_COMPACT);
  json_text(&json, NULL, "\"\\/\n\x1b é😀|\x7f|\xc2\x9b|\xed\xa0\x80|\xc3");
  assert_string_equal(out, "\"\\\"\\\\/\\n\\u001b é😀|�|�|���|�\"");
}

TEST(a_buffer_is_never_overrun_and_says_when_it_is_too_small) {
  const size_t needed = JSON_QUOTED_SIZE(3);
  for (size_t size = 1; size <= needed; size++) {
    char *buffer = malloc(size);
    struct json json = json_to_buffer(buffer, size, JSON_COMPACT);
    json_text(&json, NULL, "\1\2\3");
    assert_int_equal(json.is_cut, size < needed);
    assert_ptr_equal(json.at, buffer + strlen(buffer));
    free(buffer);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(commas_spaces_and_breaks_fall_in_place),
      cmocka_unit_test(a_stream_gets_what_a_buffer_gets),
      cmocka_unit_test(numbers_are_exact_or_null),
      cmocka_unit_test(text_from_outside_stays_text),
      cmocka_unit_test(a_buffer_is_never_overrun_and_says_when_it_is_too_small),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
