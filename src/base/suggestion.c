#include "base/suggestion.h"

#include "base/util.h"

#include <ctype.h>
#include <string.h>

static bool is_same(char a, char b) {
  return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, dropped, changed or swapped with the next.
 * Only the last three rows of the usual table are kept. */
static unsigned edit_distance(const char *typed, const char *name) {
  unsigned rows[3][SUGGESTION_SIZE];
  size_t length = strlen(name), i = 0;
  for (size_t j = 0; j <= length; j++)
    rows[0][j] = (unsigned)j;
  for (; typed[i] != '\0' && i < SUGGESTION_SIZE; i++) {
    unsigned *row = rows[(i + 1) % 3];
    const unsigned *above = rows[i % 3], *two_above = rows[(i + 2) % 3];
    row[0] = (unsigned)i + 1;
    for (size_t j = 0; j < length; j++) {
      unsigned best = above[j] + !is_same(typed[i], name[j]);
      best = MIN_OF(best, MIN_OF(above[j + 1], row[j]) + 1);
      if (i > 0 && j > 0 && is_same(typed[i], name[j - 1]) &&
          is_same(typed[i - 1], name[j]))
        best = MIN_OF(best, two_above[j - 1] + 1);
      row[j + 1] = best;
    }
  }
  return rows[i % 3][length];
}

void suggestion_consider(struct suggestion *suggestion, const char *typed,
                         const char *name) {
  if (strlen(name) >= SUGGESTION_SIZE)
    return;
  size_t length = strlen(typed);
  unsigned distance = edit_distance(typed, name);
  bool is_close = distance <= MAX_OF(length / 3, 1);
  /* A part of a name, as symbol_error is of derive-symbol_error. */
  if (length >= 3 && strcasestr(name, typed) != NULL)
    is_close = true;

  if (suggestion->name[0] == '\0' || is_close > suggestion->is_close ||
      (is_close == suggestion->is_close &&
       (distance < suggestion->distance ||
        (distance == suggestion->distance &&
         strverscmp(name, suggestion->name) < 0)))) {
    text_copy(suggestion->name, sizeof(suggestion->name), name);
    suggestion->distance = distance;
    suggestion->is_close = is_close;
  }
}
