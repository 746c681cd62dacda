#include "base/name.h"

#include "base/util.h"

#include <string.h>

#define HASH_LENGTH 9 /* with the '_' before it */

/* Whole instances, and the words that begin them. */
static const char *const own_words[] = {
    "plugin",         "nixl",      "nixl_agent",
    "process",        "job",       "syscalls",
    "process_other",  "job_other", "syscalls_other",
    "process_kernel",
};

uint32_t name_hash(const char *text) {
  uint32_t hash = 2166136261U;
  for (; *text != '\0'; text++)
    hash = (hash ^ (unsigned char)*text) * 16777619U;
  return hash;
}

static bool is_safe(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         (c >= '0' && c <= '9') || c == '_';
}

bool name_clean(char *out, size_t size, const char *text) {
  text_copy(out, size, *text != '\0' ? text : "_");
  for (char *c = out; *c != '\0'; c++)
    if (!is_safe(*c))
      *c = '_';
  return strcmp(out, text) == 0;
}

void name_hashed(char *out, size_t size, const char *text) {
  name_clean(out, size - HASH_LENGTH, text);
  text_format(out + strlen(out), HASH_LENGTH + 1, "_%08x", name_hash(text));
}

void name_info(char out[NAME_SIZE], const char *key, const char *text) {
  text_format(out, NAME_SIZE - NAME_MIN_SIZE, "info_%s-", key);
  size_t used = strlen(out);
  if (strlen(text) < NAME_SIZE - used)
    name_clean(out + used, NAME_SIZE - used, text);
  else
    name_hashed(out + used, NAME_SIZE - used, text);
}

void name_unique(char *out, size_t size, const char *text) {
  bool usable = name_clean(out, size, text);
  for (size_t i = 0; usable && i < COUNT_OF(own_words); i++)
    usable = strcmp(text, own_words[i]) != 0;
  if (!usable)
    name_hashed(out, size, text);
}

size_t name_character_length(const char *text) {
  static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const unsigned char *bytes = (const unsigned char *)text;
  if (bytes[0] < 0x80)
    return 1;
  if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
    return 0;

  size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
  uint32_t code = bytes[0] & (0x7fU >> length);
  for (size_t i = 1; i < length; i++) {
    if ((bytes[i] & 0xc0) != 0x80)
      return 0;
    code = code << 6 | (bytes[i] & 0x3fU);
  }
  bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

void name_make_printable(char *text) {
  while (*text != '\0') {
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = name_character_length(text);
    bool control = bytes[0] < 0x20 || bytes[0] == 0x7f ||
                   (bytes[0] == 0xc2 && bytes[1] < 0xa0);
    if (length == 0 || control)
      *text++ = '?';
    else
      text += length;
  }
}
