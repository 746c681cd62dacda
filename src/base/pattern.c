#include "base/pattern.h"

#include "base/util.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

struct pattern {
  struct pattern *next;
  bool is_regex;
  regex_t regex;
  char text[];
};

static int add(struct patterns *patterns, const char *text, size_t length,
               bool is_regex, char *error, size_t error_size) {
  if (length == 0) {
    text_copy(error, error_size, "it is empty");
    return -1;
  }
  struct pattern *pattern = calloc(1, sizeof(*pattern) + length + 1);
  if (pattern == NULL) {
    text_copy(error, error_size, "out of memory");
    return -1;
  }
  memcpy(pattern->text, text, length);
  pattern->is_regex = is_regex;

  int status = is_regex ? regcomp(&pattern->regex, pattern->text,
                                  REG_EXTENDED | REG_NOSUB)
                        : 0;
  if (status != 0) {
    regerror(status, &pattern->regex, error, error_size);
    free(pattern);
    return -1;
  }
  pattern->next = patterns->first;
  patterns->first = pattern;
  return 0;
}

int patterns_add(struct patterns *patterns, const char *text, char *error,
                 size_t error_size) {
  size_t length = strlen(text);
  if (text[0] != '/')
    return add(patterns, text, length, false, error, error_size);
  if (length < 2 || text[length - 1] != '/') {
    text_copy(error, error_size, "a regular expression must end with a slash");
    return -1;
  }
  return add(patterns, text + 1, length - 2, true, error, error_size);
}

int patterns_add_regex(struct patterns *patterns, const char *expression,
                       char *error, size_t error_size) {
  return add(patterns, expression, strlen(expression), true, error, error_size);
}

bool patterns_empty(const struct patterns *patterns) {
  return patterns->first == NULL;
}

static bool matches(const struct pattern *pattern, const char *text) {
  return pattern->is_regex ? regexec(&pattern->regex, text, 0, NULL, 0) == 0
                           : strcmp(pattern->text, text) == 0;
}

bool patterns_match(const struct patterns *patterns, const char *text) {
  for (const struct pattern *p = patterns->first; p != NULL; p = p->next)
    if (matches(p, text))
      return true;
  return false;
}

bool patterns_match_port(const struct patterns *patterns, const char *device,
                         unsigned port) {
  char colon[300], dash[300];
  text_format(colon, sizeof(colon), "%s:%u", device, port);
  text_format(dash, sizeof(dash), "%s-%u", device, port);
  for (const struct pattern *p = patterns->first; p != NULL; p = p->next)
    if (matches(p, colon) ||
        (!p->is_regex && (matches(p, dash) || matches(p, device))))
      return true;
  return false;
}

void patterns_free(struct patterns *patterns) {
  while (patterns->first != NULL) {
    struct pattern *pattern = patterns->first;
    patterns->first = pattern->next;
    if (pattern->is_regex)
      regfree(&pattern->regex);
    free(pattern);
  }
}
