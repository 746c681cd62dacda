/* The shell's patterns, with *, ?, [0-3], [!0] and {a,b}. */
#ifndef BASE_GLOB_H
#define BASE_GLOB_H

#include <stddef.h>

/* The length of the [set] or {choice} that begins the text, or else 1. */
size_t glob_item_length(const char *text);

/* An extended regular expression that matches the same whole texts. Returns
 * NULL without memory; the caller frees it. */
char *glob_to_regex(const char *glob);

#endif
