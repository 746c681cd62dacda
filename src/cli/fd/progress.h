/* How far a long trace has been read, on standard error. */
#ifndef CLI_FD_PROGRESS_H
#define CLI_FD_PROGRESS_H

#include "syscalls/trace/trace_event.h"

/* The caller sets the first three, and the rest to zero. */
struct fd_progress {
  bool wanted;
  const struct trace_module *reader;
  const struct trace_folder *folder;

  uint64_t events;
  uint64_t next_update;
  uint64_t begin, end; /* of the trace; equal if unknown */
  bool is_on_screen;
};

/* Counts an event that has this time. */
void fd_progress_count(struct fd_progress *progress, uint64_t time);

/* Wipes the line, if one is on the terminal. */
void fd_progress_end(struct fd_progress *progress);

#endif
