#include "health/quantity.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_unit(const char *text, const char *const *units) {
  for (; *units != NULL; units++)
    if (strcmp(text, *units) == 0)
      return true;
  return *text == '\0';
}

bool quantity_parse(const char *text, const char *const *units, double *value) {
  static const char prefixes[] = "KMGT";
  double digits = 0, exponent = 0;
  bool has_point = false, has_digit = false;
  for (; isdigit((unsigned char)*text) || (*text == '.' && !has_point); text++)
    if (*text == '.') {
      has_point = true;
    } else {
      digits = digits * 10 + (*text - '0');
      exponent -= has_point;
      has_digit = true;
    }
  if ((*text == 'e' || *text == 'E') && text[1] != ' ') {
    char *end;
    exponent += (double)strtol(text + 1, &end, 10);
    if (end == text + 1)
      return false;
    text = end;
  }
  text += strspn(text, " ");

  const char *prefix = is_unit(text, units)
                           ? NULL
                           : strchr(prefixes, toupper((unsigned char)*text));
  if (prefix != NULL) {
    exponent += 3.0 * (double)(prefix - prefixes + 1);
    text++;
  }
  *value =
      exponent < 0 ? digits / pow(10, -exponent) : digits * pow(10, exponent);
  return has_digit && is_unit(text, units) && isfinite(*value);
}
