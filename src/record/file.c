#include "record/file.h"

#include "base/util.h"
#include "record/utc.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

void record_file_adopt(struct record_file *file, int fd, uint64_t limit) {
  memset(file, 0, offsetof(struct record_file, buffer));
  file->fd = fd;
  file->limit = limit;
  utc_follow_clock(&file->wall_offset);
}

int record_file_open(struct record_file *file, const char *path) {
  /* So that a limit on file size is an error like any other. */
  signal(SIGXFSZ, SIG_IGN);
  record_file_adopt(file, STDOUT_FILENO, 0);
  file->is_ours = strcmp(path, "-") != 0;
  if (file->is_ours)
    file->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  return file->fd >= 0 ? 0 : -errno;
}

void record_file_flush(struct record_file *file) {
  for (size_t done = 0; done < file->used && file->error == 0;) {
    ssize_t length = write(file->fd, file->buffer + done, file->used - done);
    if (length >= 0) {
      done += (size_t)length;
      file->size += length;
    } else if (errno == EAGAIN) {
      poll(&(struct pollfd){.fd = file->fd, .events = POLLOUT}, 1, -1);
    } else if (errno != EINTR) {
      file->error = -errno;
    }
  }
  file->used = 0;
  utc_follow_clock(&file->wall_offset);
}

char *record_file_begin_line(struct record_file *file) {
  if (sizeof(file->buffer) - file->used <= RECORD_LINE_SIZE)
    record_file_flush(file);
  return file->buffer + file->used;
}

void record_file_end_line(struct record_file *file, char *end) {
  size_t used = (size_t)(end + 1 - file->buffer);
  file->is_cut |= file->limit != 0 && (uint64_t)file->size + used > file->limit;
  if (file->is_cut)
    return;
  *end = '\n';
  file->lines++;
  file->used = used;
}

/* Puts the ending over the last lines, where it needs no more space. */
static void salvage(struct record_file *file, const char *ending) {
  size_t length = strlen(ending);
  off_t end = MAX_OF(file->size - (off_t)length, 0);
  off_t start = MAX_OF(end - RECORD_LINE_SIZE, 0);
  ssize_t got = pread(file->fd, file->buffer, (size_t)(end - start), start);
  const char *last = got > 0 ? memrchr(file->buffer, '\n', (size_t)got) : NULL;
  if (last == NULL)
    return;
  off_t cut = start + (last + 1 - file->buffer);
  if (pwrite(file->fd, ending, length, cut) == (ssize_t)length)
    cut += (off_t)length;
  if (ftruncate(file->fd, cut) == 0)
    file->size = cut;
}

int record_file_close(struct record_file *file, const char *ending) {
  char *end = stpcpy(record_file_begin_line(file), ending);
  file->used = (size_t)(end - file->buffer);
  record_file_flush(file);
  if (file->is_ours && file->error != 0)
    salvage(file, ending);
  if (file->is_ours && close(file->fd) != 0 && file->error == 0)
    file->error = -errno;
  return file->error;
}
