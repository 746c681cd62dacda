/* A file that appears whole or not at all. Failures are logged. */
#ifndef CLI_FD_RESULT_H
#define CLI_FD_RESULT_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

struct fd_result {
  FILE *stream;
  char path[PATH_MAX];
  char draft[PATH_MAX]; /* where the stream writes */
};

/* Makes the folder, and those above it, if they are missing. */
bool fd_result_make_folder(const char *folder);

bool fd_result_open(struct fd_result *result, const char *folder,
                    const char *name);

/* Returns false if a write to the stream has failed. */
bool fd_result_check(const struct fd_result *result);

/* Closes the file and gives it its name. */
bool fd_result_commit(struct fd_result *result);

/* Removes a file that is still open. Accepts one that is all zero. */
void fd_result_discard(struct fd_result *result);

#endif
