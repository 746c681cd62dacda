/* Finds the rings under some directories, and keeps them drained. Not
 * thread-safe, and any call can wait for the file system. */
#ifndef NIXL_FOLLOWER_H
#define NIXL_FOLLOWER_H

#include "base/clock.h"
#include "base/text_list.h"
#include "nixl/ring_file.h"

#define FOLLOWER_FOLDERS_MAX 1024
#define FOLLOWER_FILES_MAX 65536

struct ring_counts {
  size_t rings;      /* open or idle */
  size_t undecided;  /* idle rings whose agent may be running */
  size_t unreadable; /* regular files that we gave up on, for now */
  bool has_searched; /* the first search is over, and its files were tried */
  bool is_partial;   /* a directory could not be listed, for a passing reason */
};

/* All that this points to must outlive the follower. */
struct follower_options {
  const char *subject; /* begins each message about a directory */
  const struct text_list *directories;
  bool has_globs; /* from a wildcard on, no symlink is followed */
  const struct text_list *excluded; /* paths and globs, or NULL */
  const char *only_name;            /* one file in them, or NULL for all */
  uint64_t interval;                /* between drains */
  struct ring_listener listener;
  /* Called with the listener's context after each drain of all rings. Returns
   * false to end the step early, and every later one. */
  bool (*on_drained)(void *context, const struct ring_counts *counts);
};

/* An ended agent's ring is unmapped after this time without events. */
#define FOLLOWER_IDLE_TIMEOUT (15 * SECOND)

struct follower;

/* Touches no file. Returns NULL without memory. */
struct follower *follower_create(const struct follower_options *options);

/* Leaves unread events in their rings. Accepts NULL. */
void follower_destroy(struct follower *follower);

/* Looks for changes and drains every ring. A long search does not delay the
 * drains. Returns the time at which the next step is due. */
uint64_t follower_step(struct follower *follower);

#endif
