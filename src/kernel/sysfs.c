#include "kernel/sysfs.h"

#include "base/descriptor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define READ_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

static int join(char path[PATH_SIZE], const char *folder, const char *file) {
  size_t head = strlen(folder), tail = strlen(file);
  if (head + tail + 2 > PATH_SIZE)
    return -ENAMETOOLONG;
  char *slash = mempcpy(path, folder, head);
  *slash = '/';
  memcpy(slash + 1, file, tail + 1);
  return 0;
}

static int open_file(const char *folder, const char *file) {
  char path[PATH_SIZE];
  int status = join(path, folder, file);
  if (status != 0)
    return status;
  int fd = open(path, READ_FLAGS);
  return fd >= 0 ? fd : -errno;
}

/* A read at offset 0 makes the kernel produce the whole value afresh. */
static int read_text(int fd, char *text, size_t size) {
  ssize_t length = pread(fd, text, size - 1, 0);
  if (length < 0)
    return -errno;
  while (length > 0 && (text[length - 1] == '\n' || text[length - 1] == '\r' ||
                        text[length - 1] == ' '))
    length--;
  text[length] = '\0';
  return 0;
}

int sysfs_read(const char *folder, const char *file, char *text, size_t size) {
  int fd = open_file(folder, file);
  if (fd < 0)
    return fd;
  int status = read_text(fd, text, size);
  close(fd);
  return status;
}

static int open_beside(const char *folder, int *folder_fd, const char *file) {
  if (*folder_fd < 0)
    *folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
  int fd = *folder_fd >= 0 ? openat(*folder_fd, file, READ_FLAGS) : -1;
  return fd >= 0 ? fd : -errno;
}

int sysfs_reread(int *fd, const char *folder, int *folder_fd, const char *file,
                 char *text, size_t size) {
  if (*fd < 0) {
    int opened = folder_fd != NULL ? open_beside(folder, folder_fd, file)
                                   : open_file(folder, file);
    if (opened < 0)
      return opened;
    *fd = descriptor_hold(opened);
    if (*fd < 0) {
      int status = read_text(opened, text, size);
      close(opened);
      return status;
    }
  }
  int status = read_text(*fd, text, size);
  if (status != 0)
    descriptor_release(fd);
  return status;
}

int sysfs_link_name(const char *folder, const char *file, char *name,
                    size_t size) {
  char path[PATH_SIZE], target[PATH_SIZE];
  int status = join(path, folder, file);
  if (status != 0)
    return status;
  ssize_t length = readlink(path, target, sizeof(target) - 1);
  if (length < 0)
    return -errno;
  target[length] = '\0';
  const char *slash = strrchr(target, '/');
  text_copy(name, size, slash != NULL ? slash + 1 : target);
  return 0;
}

bool sysfs_has(const char *folder, const char *file) {
  char path[PATH_SIZE];
  struct stat status;
  return join(path, folder, file) == 0 && lstat(path, &status) == 0;
}

int sysfs_inode(const char *folder, uint64_t *inode) {
  struct stat status;
  if (stat(folder, &status) != 0)
    return -errno;
  *inode = status.st_ino;
  return S_ISDIR(status.st_mode) ? 0 : -ENOTDIR;
}

bool sysfs_is_live(const char *folder) {
  struct statfs status;
  return statfs(folder, &status) == 0 && status.f_type == SYSFS_MAGIC;
}

/* opendir would allocate, and every round lists a folder. */
int sysfs_list(const char *folder,
               int (*take)(const struct sysfs_entry *entry, void *context),
               void *context) {
  int fd = open(folder, O_RDONLY | O_CLOEXEC | O_DIRECTORY);
  if (fd < 0)
    return -errno;

  _Alignas(struct dirent64) char buffer[8192];
  int status = 0;
  long length;
  while (status == 0 &&
         (length = syscall(SYS_getdents64, fd, buffer, sizeof(buffer))) != 0) {
    if (length < 0)
      status = -errno;
    for (long at = 0; status == 0 && at < length;) {
      const struct dirent64 *found = (const void *)(buffer + at);
      struct sysfs_entry entry = {found->d_name, found->d_ino,
                                  found->d_type == DT_DIR,
                                  found->d_type == DT_REG};
      if (strcmp(entry.name, ".") != 0 && strcmp(entry.name, "..") != 0)
        status = take(&entry, context);
      at += found->d_reclen;
    }
  }
  close(fd);
  return status;
}

bool sysfs_is_absent(int error) {
  return error == -ENOENT || error == -ENOTDIR;
}
