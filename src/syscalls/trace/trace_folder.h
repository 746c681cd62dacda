/* Finds the kernel trace in the folder that a user names. */
#ifndef SYSCALLS_TRACE_TRACE_FOLDER_H
#define SYSCALLS_TRACE_TRACE_FOLDER_H

#include "base/text_list.h"

#include <limits.h>
#include <stdbool.h>

/* All zero is none. */
struct trace_folder {
  /* Each holds `metadata` and streams. A session has one for each snapshot or
   * rotation. */
  struct text_list parts;
  bool is_ctf_2;
  char session[NAME_MAX + 1]; /* the folder above kernel/, with '-' as '_' */
};

/* Takes the trace's own folder, or one above it. Returns 0, or -1 with the
 * cause in `error`: there is no trace, or one of its files is cut short. The
 * folder must be freed either way. */
int trace_folder_find(struct trace_folder *folder, const char *path,
                      char *error, size_t error_size);

void trace_folder_free(struct trace_folder *folder);

#endif
