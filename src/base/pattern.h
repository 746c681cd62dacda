/* Lists of names, as users write them in the configuration and in rdmastat.
 *
 * A list is made of words. A word is a name, which must match whole; a glob
 * with *, ?, [0-3] or {a,b}; or an extended regular expression between slashes.
 *
 * Of ports, a word matches "device:port". A name or a glob may also be
 * "device-port", or the device alone. As in NCCL and UCX, a text that begins
 * with ^ names ports to leave out, = before it changes nothing, and "all" is
 * every port. */
#ifndef BASE_PATTERN_H
#define BASE_PATTERN_H

#include "base/suggestion.h"

#include <stddef.h>

struct pattern;

/* All zero is an empty list. Any thread may match against a finished list. */
struct patterns {
  struct pattern *first, *last;
  unsigned
      default_port; /* what a device alone stands for; 0 is all its ports */
};

/* These return 0, or -1 with the cause in `error`. */

/* Adds the words of a text, which commas separate. A name that is the whole
 * text matches too, whatever characters it has. */
int patterns_add(struct patterns *patterns, const char *text, char *error,
                 size_t error_size);

/* The same for ports, where spaces separate words too. */
int patterns_add_ports(struct patterns *patterns, const char *text, char *error,
                       size_t error_size);

enum pattern_role {
  PATTERN_INCLUDES,
  PATTERN_EXCLUDES, /* wins over the others */
  PATTERN_NUMBER,   /* if there are any, a port must have one of the numbers */
};

/* As patterns_add_ports, in another role. */
int patterns_add_as(struct patterns *patterns, enum pattern_role role,
                    const char *text, char *error, size_t error_size);

/* Adds one name, in which no character is special. */
int patterns_add_name(struct patterns *patterns, enum pattern_role role,
                      const char *name, char *error, size_t error_size);

/* Adds one regular expression, given without the slashes. */
int patterns_add_regex(struct patterns *patterns, const char *expression,
                       char *error, size_t error_size);

bool patterns_empty(const struct patterns *patterns);

/* An empty list matches nothing. */
bool patterns_match(const struct patterns *patterns, const char *text);

/* The same for a process's name, which the kernel cuts to 15 bytes: a longer
 * name in the list matches by its beginning. */
bool patterns_match_process(const struct patterns *patterns, const char *name);

/* A list that only excludes, or only has numbers, matches every other port. */
bool patterns_match_port(const struct patterns *patterns, const char *device,
                         unsigned port);

/* One word, and what the calls above have seen of it. All zero is before the
 * first. */
struct pattern_word {
  const char *text; /* as it was typed */
  enum pattern_role role;
  bool is_name;
  bool has_matched;
  struct suggestion nearest; /* of the texts that it did not match */
  struct pattern *pattern;
};

/* Moves to the next word. Returns false after the last. */
bool patterns_next_word(const struct patterns *patterns,
                        struct pattern_word *word);

/* Moves to the next word that has matched nothing so far. Each is given only
 * once in its life, so that it is logged once. */
bool patterns_next_unmatched(const struct patterns *patterns,
                             struct pattern_word *word);

/* Whether patterns_next_unmatched has a word to give. */
bool patterns_have_unmatched(const struct patterns *patterns);

/* The length of the word at the start of the text. A separator within a regular
 * expression, brackets or braces does not end it. */
size_t patterns_word_length(const char *text, const char *separators);

void patterns_free(struct patterns *patterns);

#endif
