/* Finds the kernel trace in the folder that a user names. */
#ifndef SYSCALLS_TRACE_TRACE_FOLDER_H
#define SYSCALLS_TRACE_TRACE_FOLDER_H

#include <limits.h>
#include <stddef.h>

struct trace_folder {
  char path[PATH_MAX];        /* holds `metadata` and the streams */
  char session[NAME_MAX + 1]; /* the folder above kernel/, with '-' as '_' */
};

/* Takes a session's folder or the one beneath it. Returns 0, or -1 with the
 * cause in `error`: it is no trace, or one of its files is cut short. */
int trace_folder_find(struct trace_folder *folder, const char *path,
                      char *error, size_t error_size);

#endif
