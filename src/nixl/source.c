#include "nixl/source.h"

#include "base/clock.h"
#include "base/util.h"

#include <stdlib.h>

struct source *source_create(const char *folder, const char *name,
                             uint64_t now) {
  size_t size = strlen(folder) + 1 + strlen(name) + 1;
  struct source *source = calloc(1, sizeof(*source) + size);
  if (source == NULL)
    return NULL;
  text_format(source->path, size, "%s/%s", folder, name);
  source->name = source->path + strlen(folder) + 1;
  source->closed_since = now;
  return source;
}

static void tell(struct source *source, const struct reader *reader,
                 enum source_news news) {
  reader->on_news(reader->context, source, news);
}

void source_destroy(struct source *source, const struct reader *reader) {
  ring_close(&source->ring);
  tell(source, reader, NEWS_FORGOTTEN);
  free(source);
}

static void close_ring(struct source *source) {
  ring_close(&source->ring);
  source->before = source->ring;
  source->before.header.read_pos = source->cursor.position;
  source->is_unsettled = false;
  source->closed_since = clock_now();
  source->next_try = 0;
}

/* A header that went bad and came back as it was is not a restart. */
static bool has_restarted(const struct source *source) {
  const struct ring *now = &source->ring, *before = &source->before;
  return before->header.format != NULL &&
         (now->claim.inode != before->claim.inode ||
          now->header.format != before->header.format ||
          now->header.capacity != before->header.capacity ||
          now->header.read_pos == 0);
}

static void note_problem(struct source *source, const struct reader *reader,
                         uint64_t age) {
  const struct ring_problem *problem = &source->problem;
  /* In the middle of a restart, size and header can disagree in any way. */
  bool restarting = source->before.header.format != NULL &&
                    problem->obstacle == OBSTACLE_HEADER;
  uint64_t patience = ring_problem_is_early(problem) ? reader->patience
                      : restarting                   ? reader->patience / 10
                                                     : 0;
  if (age < patience || problem->obstacle == OBSTACLE_NOT_A_FILE)
    return;
  source->is_unreadable = problem->obstacle != OBSTACLE_DUPLICATE;
  if (problem->obstacle != source->told.obstacle ||
      problem->cause != source->told.cause ||
      problem->version != source->told.version) {
    source->told = *problem;
    tell(source, reader, NEWS_PROBLEM);
  }
}

void source_open(struct source *source, const struct reader *reader, int folder,
                 uint64_t longest_wait) {
  source->problem =
      ring_open(&source->ring, folder, source->name, reader->mode);
  source->is_unreadable = false;
  if (!source_is_open(source)) {
    uint64_t now = clock_now(), age = now - source->closed_since;
    source->next_try =
        now + MIN_OF(MAX_OF(age / 4, longest_wait / 100), longest_wait);
    note_problem(source, reader, age);
    return;
  }
  cursor_start(&source->cursor, &source->ring);
  source->is_fresh = true;
  if (source->told.obstacle != OBSTACLE_NONE)
    tell(source, reader, NEWS_RECOVERED);
  source->told = (struct ring_problem){0};
  if (has_restarted(source))
    tell(source, reader, NEWS_RESET);
  tell(source, reader, NEWS_OPENED);
}

/* Returns false if the ring has changed. */
static bool poll_ring(struct source *source, const struct reader *reader) {
  struct ring *ring = &source->ring;
  uint64_t position = source->cursor.position;
  unsigned found = cursor_poll(&source->cursor, ring);
  bool has_work = source->cursor.backlog > 0;
  /* A file can be cut or extended with its header left as it was. */
  if (found & POLL_CHANGED ||
      (has_work && ring_was_resized(ring, source->path)))
    return false;

  if (ring->mode == RING_YIELD && (found & POLL_OTHER_READER ||
                                   (has_work && ring_has_other_reader(ring)))) {
    ring_give_way(ring);
    tell(source, reader, NEWS_GAVE_WAY);
    if (!(found & POLL_OTHER_READER))
      return true;
    /* What the other reader took is still there to be watched. */
    source->cursor.position = position;
    found = cursor_poll(&source->cursor, ring);
  }
  if (found & POLL_RESET)
    tell(source, reader, NEWS_RESET);
  if (found & POLL_OTHER_READER)
    tell(source, reader, NEWS_OTHER_READER);
  if (found & POLL_FULL)
    tell(source, reader, NEWS_FULL);
  source->is_unsettled = found & POLL_UNSETTLED;
  return !(found & POLL_CHANGED);
}

static void take_backlog(struct source *source, const struct reader *reader) {
  struct slots slots;
  uint64_t taken = 0;
  while (cursor_take(&source->cursor, &source->ring, &slots)) {
    taken += slots.count;
    if (!reader->on_slots(reader->context, source, &slots) ||
        (reader->quota != 0 && taken >= reader->quota))
      break;
  }
}

void source_drain(struct source *source, const struct reader *reader) {
  if (!poll_ring(source, reader)) {
    close_ring(source);
    return;
  }
  if (source->cursor.backlog > 0)
    take_backlog(source, reader);
  if (source->is_fresh && !source->is_unsettled &&
      source->cursor.backlog == 0) {
    /* Most rings are dead, and only their header is ever read again. */
    ring_shed_pages(&source->ring);
    source->is_fresh = false;
  }
}

void source_leave(struct source *source, const struct reader *reader) {
  /* No producer resets a file that has lost its name, so there is no need to
   * wait for one that is unsettled. */
  for (int i = 0; i < 2 && source_is_open(source); i++)
    source_drain(source, reader);
  if (source_is_open(source))
    close_ring(source);
  source->closed_since = clock_now();
  source->next_try = 0;
}
