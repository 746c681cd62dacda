#include "kernel/sysfs_text.h"

#include "base/units.h"
#include "base/util.h"

#include <errno.h>
#include <string.h>

static bool parse_before(const char *text, uint64_t scale, const char *follows,
                         uint64_t *value) {
  const char *start = text;
  return units_parse_scaled(&text, scale, value) &&
         (scale > 1 || memchr(start, '.', (size_t)(text - start)) == NULL) &&
         text_starts_with(text, follows);
}

/* Adds up to `limit` digits to *value, and returns how many there were. */
static size_t parse_hex(const char *text, size_t limit, uint64_t *value) {
  size_t length = MIN_OF(strspn(text, "0123456789abcdefABCDEF"), limit);
  for (size_t i = 0; i < length; i++)
    *value =
        *value << 4 | (uint64_t)((text[i] & 0xf) + (text[i] > '9' ? 9 : 0));
  return length;
}

static bool parse_prefixed_hex(const char *text, uint64_t *value) {
  if (!text_starts_with(text, "0x"))
    return units_parse_count(text, value);
  *value = 0;
  size_t length = parse_hex(text + 2, 16, value);
  return length > 0 && text[2 + length] == '\0';
}

static bool parse_guid(const char *text, uint64_t *value) {
  *value = 0;
  for (int group = 0; group < 4; group++, text += 5)
    if (parse_hex(text, 4, value) != 4 || text[4] != (group < 3 ? ':' : '\0'))
      return false;
  return true;
}

static bool parse_lanes(const char *text, uint64_t *value) {
  const char *bracket = strchr(text, '(');
  return bracket != NULL && parse_before(bracket + 1, 1, "X", value);
}

static bool parse_aer(const char *text, uint64_t *value) {
  const char *total = strstr(text, "TOTAL_ERR_");
  const char *space = total != NULL ? strchr(total, ' ') : NULL;
  return space != NULL && units_parse_count(space + 1, value);
}

static bool parse(enum sysfs_format format, const char *text, uint64_t *value) {
  switch (format) {
  case FORMAT_HEX:
    return parse_prefixed_hex(text, value);
  case FORMAT_STATE:
    return parse_before(text, 1, ":", value);
  case FORMAT_RATE:
    return parse_before(text, 1000000000, " Gb/sec", value);
  case FORMAT_LANES:
    return parse_lanes(text, value);
  case FORMAT_GUID:
    return parse_guid(text, value);
  case FORMAT_PCIE_SPEED:
    return parse_before(text, 1000, " GT/s", value);
  case FORMAT_AER:
    return parse_aer(text, value);
  default:
    return units_parse_count(text, value);
  }
}

int sysfs_parse(enum sysfs_format format, const char *text, uint64_t *value) {
  if (format == FORMAT_PCIE_SPEED && text_starts_with(text, "Unknown"))
    return -ENODATA;
  if (!parse(format, text, value))
    return -EBADMSG;
  /* A function without a link of its own gives 0 or all ones. */
  if (format == FORMAT_PCIE_WIDTH && (*value == 0 || *value > 32))
    return -ENODATA;
  return 0;
}
