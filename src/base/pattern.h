/* Lists of names and /regular expressions/, as users write them. */
#ifndef BASE_PATTERN_H
#define BASE_PATTERN_H

#include <stdbool.h>
#include <stddef.h>

struct pattern;

/* All zero is an empty list. Any thread may match against a finished list. */
struct patterns {
  struct pattern *first;
};

/* Text between slashes is an extended regular expression; anything else must
 * match whole. Returns 0, or -1 with the cause in `error`. */
int patterns_add(struct patterns *patterns, const char *text, char *error,
                 size_t error_size);

/* As patterns_add, for an expression without the slashes. */
int patterns_add_regex(struct patterns *patterns, const char *expression,
                       char *error, size_t error_size);

bool patterns_empty(const struct patterns *patterns);

/* An empty list matches nothing. */
bool patterns_match(const struct patterns *patterns, const char *text);

/* Matches "device:port". Whole names may also be "device-port", or the device
 * alone. */
bool patterns_match_port(const struct patterns *patterns, const char *device,
                         unsigned port);

void patterns_free(struct patterns *patterns);

#endif
