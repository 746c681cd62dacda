#include "base/glob.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

size_t glob_item_length(const char *text) {
  const char *end = NULL;
  if (text[0] == '{')
    end = strchr(text, '}');
  else if (text_starts_with(text, "[[:") && (end = strstr(text, ":]]")) != NULL)
    end += 2;
  else if (text[0] == '[' && text[1] != '\0')
    end = strchr(text + 2, ']');
  return end != NULL ? (size_t)(end - text) + 1 : 1;
}

char *glob_to_regex(const char *glob) {
  char *regex = malloc(2 * strlen(glob) + sizeof("^$"));
  if (regex == NULL)
    return NULL;
  char *out = stpcpy(regex, "^");
  const char *choice_end = NULL;
  for (const char *c = glob; *c != '\0'; c++) {
    size_t length = glob_item_length(c);
    if (*c == '[' && length > 1) {
      char *set = out;
      out = mempcpy(out, c, length);
      if (set[1] == '!')
        set[1] = '^';
      c += length - 1;
    } else if (*c == '{' && length > 1 && choice_end == NULL) {
      choice_end = c + length - 1;
      *out++ = '(';
    } else if (c == choice_end) {
      choice_end = NULL;
      *out++ = ')';
    } else if (*c == ',' && choice_end != NULL) {
      *out++ = '|';
    } else if (*c == '*' || *c == '?') {
      out = stpcpy(out, *c == '*' ? ".*" : ".");
    } else {
      if (strchr(".[\\()+{|^$", *c) != NULL)
        *out++ = '\\';
      *out++ = *c;
    }
  }
  stpcpy(out, "$");
  return regex;
}
