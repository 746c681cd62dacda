/* One name in a ring directory, followed through every restart of its agent.
 * Not thread-safe, and any call can wait for the file system. */
#ifndef NIXL_SOURCE_H
#define NIXL_SOURCE_H

#include "nixl/cursor.h"

struct source;

enum source_news {
  NEWS_OPENED,
  NEWS_GAVE_WAY, /* in RING_YIELD: from now on we only watch */
  NEWS_RESET,
  NEWS_FULL,
  NEWS_OTHER_READER,
  NEWS_PROBLEM,   /* once for each, when it has outlasted our patience */
  NEWS_RECOVERED, /* from such a problem */
  NEWS_FORGOTTEN, /* the last that is heard of a source */
};

/* How sources are read, and who hears of it. */
struct reader {
  enum ring_mode mode;
  uint64_t patience; /* with a file that its producer may still be creating */
  uint64_t quota;    /* of events from one ring at a time; 0 for none */
  void *context;
  void (*on_news)(void *context, struct source *source, enum source_news news);
  /* Returns false to leave the rest of the backlog in the ring. */
  bool (*on_slots)(void *context, struct source *source,
                   const struct slots *slots);
};

struct source {
  struct ring ring;
  struct cursor cursor;
  bool is_unsettled; /* drain it again in a moment */
  bool is_fresh;     /* its backlog may be older than our first look */
  bool is_unreadable;
  struct ring_problem problem; /* while the ring is closed */
  void *user;                  /* the reader's own; NULL at first */

  /* For the folder that lists it. */
  bool is_listed;
  ino_t listed_inode;

  struct ring_problem told; /* the last NEWS_PROBLEM */
  uint64_t closed_since, next_try;
  struct ring before; /* the ring that was last open here, if it has a format */
  const char *name;   /* the end of `path` */
  char path[];
};

/* Returns NULL without memory. The ring is closed, and due to be opened. */
struct source *source_create(const char *folder, const char *name,
                             uint64_t now);

/* Drops whatever is unread; see source_leave. */
void source_destroy(struct source *source, const struct reader *reader);

static inline bool source_is_open(const struct source *source) {
  return source->ring.map != NULL;
}

/* Tries to open the ring, through a descriptor of its folder. After a failure
 * the tries grow rarer, from a hundredth of `longest_wait` apart to all of it.
 */
void source_open(struct source *source, const struct reader *reader, int folder,
                 uint64_t longest_wait);

/* Hands the backlog of an open ring to the reader. Closes a ring that has
 * changed, which is then due to be opened. */
void source_drain(struct source *source, const struct reader *reader);

/* For a name that no longer leads to the open ring: drains and closes it. */
void source_leave(struct source *source, const struct reader *reader);

#endif
