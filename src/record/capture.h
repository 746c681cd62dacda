/* Holds a recording's recent rows back, and lets out those around a trigger. */
#ifndef RECORD_CAPTURE_H
#define RECORD_CAPTURE_H

#include "record/history.h"
#include "record/recorder.h"

/* Set `before`, `after` and the history's item size, and zero the rest. */
struct record_capture {
  uint64_t before, after;
  struct history history;
  uint64_t next; /* the first row that has neither left nor been passed over */
  uint64_t keep_from, keep_until;
  bool is_at_limit; /* of memory, so it holds less than `before` */
};

/* Copies the row. Returns false if there is no memory for any. */
bool capture_add(struct record_capture *capture, const struct record_row *row);

/* The next row to write, or NULL. It lasts until the next is added. */
const struct record_row *capture_next(struct record_capture *capture);

#endif
