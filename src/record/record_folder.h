/* The flight recorder's folder, in which a file appears whole or not at all. No
 * symlink is followed, on the way to the folder or in it. These calls block as
 * long as the disk does, and return 0 or a negative errno. */
#ifndef RECORD_RECORD_FOLDER_H
#define RECORD_RECORD_FOLDER_H

#include <stdint.h>

/* What the files name as their source. */
#define RECORD_FOLDER_SOURCE "collectd-rdma flight recorder"
#define RECORD_NAME_SIZE 80

/* A file that nobody sees yet. */
struct record_draft {
  int folder, fd;
  uint64_t wall;
  char topic[32];
  char hidden_name[RECORD_NAME_SIZE]; /* empty if it has no name at all */
};

/* Whether files can be made there. -ELOOP means that the path has a symlink. */
int record_folder_check(const char *path);

/* Begins <wall in UTC>-<topic>.json. */
int record_folder_begin(const char *path, uint64_t wall, const char *topic,
                        struct record_draft *draft);

/* Deletes our own oldest files until the draft fits in `limit` bytes with the
 * rest of them, and gives it its name. Nothing is replaced. */
int record_folder_publish(struct record_draft *draft, uint64_t limit,
                          char name[RECORD_NAME_SIZE]);

/* Ends a draft that was begun. Unless it was published, nothing is left of it.
 */
void record_folder_end(struct record_draft *draft);

#endif
