/* Files and folders in sysfs. Every call may block as long as a device's
 * firmware does, allocates nothing, and returns 0 or a negative errno. */
#ifndef KERNEL_SYSFS_H
#define KERNEL_SYSFS_H

#include "base/util.h"

#include <stdint.h>

#define PATH_SIZE 1280

/* Reads folder/file, cut to fit and without the white space at its end. */
int sysfs_read(const char *folder, const char *file, char *text, size_t size);

/* The same, for a file that is read again and again. *fd starts as -1, holds
 * the file open while there is room for it, and is released on any failure.
 *
 * `folder_fd` may be NULL. Otherwise it starts as -1, and saves looking up the
 * folder for each file that has to be opened; the caller closes it. */
int sysfs_reread(int *fd, const char *folder, int *folder_fd, const char *file,
                 char *text, size_t size);

/* The last part of the path that the symlink folder/file points to. */
int sysfs_link_name(const char *folder, const char *file, char *name,
                    size_t size);

/* Whether there is such an entry, even a symlink that leads nowhere. */
bool sysfs_has(const char *folder, const char *file);

/* The inode of a folder, which changes when its device registers anew. */
int sysfs_inode(const char *folder, uint64_t *inode);

/* False for a copy of a tree, which the running kernel knows nothing of. */
bool sysfs_is_live(const char *folder);

struct sysfs_entry {
  const char *name;
  uint64_t inode;
  bool is_folder;
  bool is_file; /* both are false for a symlink, or if the type is unknown */
};

/* Calls `take` for each entry but . and .., until it returns other than 0. */
int sysfs_list(const char *folder,
               int (*take)(const struct sysfs_entry *entry, void *context),
               void *context);

/* Whether an error only means that there is no such file or folder. */
bool sysfs_is_absent(int error);

#endif
