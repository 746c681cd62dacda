/* The file of a recording, written in whole lines. */
#ifndef RECORD_FILE_H
#define RECORD_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define RECORD_LINE_SIZE 20480 /* holds any line */

struct record_file {
  int fd;
  bool is_ours; /* it was created for the recording */
  int error;    /* the first failure, as a negative errno; nothing follows it */
  off_t size;   /* of what has been written */
  uint64_t limit;       /* of its lines' size; 0 for none */
  bool is_cut;          /* a line did not fit, and none after it was taken */
  uint64_t wall_offset; /* see utc.h; as of the last flush */
  size_t lines;         /* ended so far */
  size_t used;
  char buffer[4 * RECORD_LINE_SIZE];
};

/* Creates a file that does not exist; "-" is standard output. Call it after
 * terminal_catch_interrupts. Returns 0 or a negative errno. */
int record_file_open(struct record_file *file, const char *path);

/* Writes to a descriptor, which stays the caller's. */
void record_file_adopt(struct record_file *file, int fd, uint64_t limit);

/* Gives room for RECORD_LINE_SIZE bytes, and takes what was put there. */
char *record_file_begin_line(struct record_file *file);
void record_file_end_line(struct record_file *file, char *end);

void record_file_flush(struct record_file *file);

/* Adds the ending and closes the file. After a failure, such as a full disk, it
 * first cuts the file back to whole lines. Returns 0 or the first failure. */
int record_file_close(struct record_file *file, const char *ending);

#endif
