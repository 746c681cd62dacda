/* Tells the operator what is wrong with rings. Whoever can write to a directory
 * decides how much there is to tell, so each kind of message is rationed. */
#ifndef NIXL_WARNINGS_H
#define NIXL_WARNINGS_H

#include "nixl/source.h"

struct ration {
  uint64_t renewed_at;
  unsigned used;
};

/* Zero but for `subject` at first. Not thread-safe. */
struct warnings {
  const char *subject; /* begins each message */
  struct ration full, found_full, other_reader, duplicate, problems;
};

/* Logs the news if it is worth a message. */
void warnings_hear(struct warnings *warnings, const struct source *source,
                   enum source_news news);

#endif
