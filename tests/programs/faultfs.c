/* A read-only view of a folder, whose reads fail, block and lie on command.
 *
 *   faultfs BACKING CONTROL MOUNTPOINT
 *
 * Each open and read is appended to CONTROL/log. CONTROL/rules has lines of
 * "ACTION NUMBER PREFIX", for the reads of paths that begin with PREFIX:
 *
 *   fail ERRNO     the read fails
 *   block 0        it waits until the rule is gone
 *   delay MS       it takes that long
 *   script 0       each read gives the file's next line, and then the last
 * again
 */
#define FUSE_USE_VERSION 312

#include <dirent.h>
#include <errno.h>
#include <fuse3/fuse.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int backing, log_fd;
static char rules_path[PATH_MAX];

struct handle {
  int fd;
  off_t script_at;
};

static const char *relative(const char *path) {
  return path[1] ? path + 1 : ".";
}

/* Returns the rule's number, or -1 if there is no such rule for the path. */
static long rule_for(const char *action, const char *path) {
  FILE *rules = fopen(rules_path, "r");
  char line[PATH_MAX];
  long found = -1;
  while (rules != NULL && found < 0 && fgets(line, sizeof(line), rules)) {
    char *prefix;
    line[strcspn(line, "\n")] = '\0';
    if (strncmp(line, action, strlen(action)) != 0)
      continue;
    long number = strtol(line + strlen(action), &prefix, 10);
    if (strncmp(path, prefix + 1, strlen(prefix + 1)) == 0)
      found = number;
  }
  if (rules != NULL)
    fclose(rules);
  return found;
}

static int do_getattr(const char *path, struct stat *status,
                      struct fuse_file_info *file) {
  (void)file;
  return fstatat(backing, relative(path), status, AT_SYMLINK_NOFOLLOW) ? -errno
                                                                       : 0;
}

static int do_readlink(const char *path, char *target, size_t size) {
  ssize_t length = readlinkat(backing, relative(path), target, size - 1);
  if (length < 0)
    return -errno;
  target[length] = '\0';
  return 0;
}

static int do_readdir(const char *path, void *buffer, fuse_fill_dir_t fill,
                      off_t offset, struct fuse_file_info *file,
                      enum fuse_readdir_flags flags) {
  (void)offset, (void)file, (void)flags;
  DIR *folder = fdopendir(openat(backing, relative(path), O_RDONLY));
  if (folder == NULL)
    return -ENOENT;
  for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
    struct stat status = {.st_ino = entry->d_ino,
                          .st_mode = DTTOIF(entry->d_type)};
    fill(buffer, entry->d_name, &status, 0, 0);
  }
  closedir(folder);
  return 0;
}

static int do_open(const char *path, struct fuse_file_info *file) {
  dprintf(log_fd, "open %s\n", path);
  int fd = openat(backing, relative(path), O_RDONLY);
  if (fd < 0)
    return -errno;
  struct handle *handle = calloc(1, sizeof(*handle));
  if (handle == NULL)
    abort();
  handle->fd = fd;
  file->fh = (uintptr_t)handle;
  file->direct_io = 1;
  return 0;
}

static int read_script(struct handle *handle, char *buffer, size_t size) {
  ssize_t length = pread(handle->fd, buffer, size, handle->script_at);
  const char *end = length > 0 ? memchr(buffer, '\n', (size_t)length) : NULL;
  if (end == NULL)
    return -EIO;
  if (end + 1 < buffer + length)
    handle->script_at += end + 1 - buffer;
  return (int)(end + 1 - buffer);
}

static int do_read(const char *path, char *buffer, size_t size, off_t offset,
                   struct fuse_file_info *file) {
  struct handle *handle = (struct handle *)(uintptr_t)file->fh;
  dprintf(log_fd, "read %s\n", path);
  while (rule_for("block", path) >= 0)
    usleep(20000);
  long delay = rule_for("delay", path), error = rule_for("fail", path);
  if (delay > 0)
    usleep((useconds_t)delay * 1000);
  if (error > 0)
    return (int)-error;
  if (rule_for("script", path) >= 0)
    return read_script(handle, buffer, size);
  ssize_t length = pread(handle->fd, buffer, size, offset);
  return length < 0 ? -errno : (int)length;
}

static int do_release(const char *path, struct fuse_file_info *file) {
  struct handle *handle = (struct handle *)(uintptr_t)file->fh;
  (void)path;
  close(handle->fd);
  free(handle);
  return 0;
}

static void *do_init(struct fuse_conn_info *connection,
                     struct fuse_config *config) {
  (void)connection;
  config->use_ino = 1;
  config->entry_timeout = config->attr_timeout = config->negative_timeout = 0;
  return NULL;
}

int main(int argc, char **argv) {
  static const struct fuse_operations operations = {
      .init = do_init,
      .getattr = do_getattr,
      .readlink = do_readlink,
      .readdir = do_readdir,
      .open = do_open,
      .read = do_read,
      .release = do_release,
  };
  if (argc != 4) {
    fputs("usage: faultfs BACKING CONTROL MOUNTPOINT\n", stderr);
    return 2;
  }
  char log_path[PATH_MAX];
  snprintf(log_path, sizeof(log_path), "%s/log", argv[2]);
  snprintf(rules_path, sizeof(rules_path), "%s/rules", argv[2]);
  backing = open(argv[1], O_RDONLY | O_DIRECTORY);
  log_fd = open(log_path, O_WRONLY | O_CREAT | O_APPEND, 0644);
  if (backing < 0 || log_fd < 0) {
    perror("faultfs");
    return 1;
  }
  char *options[] = {argv[0], "-f", "-o",
                     "ro,max_threads=1000,max_idle_threads=100", argv[3]};
  return fuse_main(5, options, &operations, NULL);
}
