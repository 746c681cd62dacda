/* An output of `rdmastat fd`. Each has its own file and a row in fd.c. Every
 * function that fails has logged why, and returns false. */
#ifndef CLI_FD_OUTPUT_H
#define CLI_FD_OUTPUT_H

#include "cli/fd/options.h"
#include "syscalls/trace/trace_folder.h"

struct fd_job {
  struct fd_options options;
  struct trace_folder folder;
  char host[TRACE_HOST_SIZE]; /* known by the first call; may stay empty */
};

struct fd_output {
  size_t state_size; /* the state starts as zeros */
  bool (*is_wanted)(const struct fd_options *options);
  /* May be NULL. */
  bool (*open)(void *state, const struct fd_job *job);
  /* Gets the selected records, in order of their ends. */
  bool (*add)(void *state, const struct fd_job *job,
              const struct fd_call *call);
  /* Called only if the whole trace was read. May be NULL. */
  bool (*finish)(void *state, const struct fd_job *job);
  /* Always called last. May be NULL. */
  void (*close)(void *state);
};

extern const struct fd_output fd_lines, fd_summary, fd_putval, fd_events,
    fd_metadata, fd_latency;

/* Logs that memory ran out, and returns false. */
bool fd_out_of_memory(void);

#endif
