/* Finds, among the names that exist, the one that a mistyped name was meant to
 * be. */
#ifndef BASE_SUGGESTION_H
#define BASE_SUGGESTION_H

#include <stdbool.h>

#define SUGGESTION_SIZE 96 /* longer names are not considered */

/* All zero has seen no name. */
struct suggestion {
  char name[SUGGESTION_SIZE]; /* the nearest so far, or empty */
  unsigned distance;
  bool is_close; /* near enough to be a slip, not just the least far */
};

/* Case is ignored. Of names that are equally near, the first in natural order
 * stays. */
void suggestion_consider(struct suggestion *suggestion, const char *typed,
                         const char *name);

#endif
