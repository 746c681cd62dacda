/* A read-only view of a folder, whose reads fail, block and lie on command.
 *
 *   faultfs BACKING CONTROL MOUNTPOINT
 *
 * Each open and read is appended to CONTROL/log. CONTROL/rules has lines of
 * "ACTION NUMBER PREFIX", for the reads of paths that begin with PREFIX:
 *
 *   fail ERRNO     the read fails
 *   block 0        it waits until the rule is gone
 *   delay US       it takes that long
 *   every N        only each Nth read is delayed
 *   script 0       each read gives the file's next line, then the last again
 *   flow RATE      the file's number rises by that much a second
 *   unlisted ERRNO listing the folder fails
 *   firmware US    a counter or port query takes that long, in its card's queue
 *   shared 0       all cards have one queue
 */
#define FUSE_USE_VERSION 312

#include "base/clock.h"
#include "base/name.h"
#include "base/util.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <fuse3/fuse.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static int backing, log_fd;
static char rules_path[PATH_MAX];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t started;

struct handle {
  int fd;
  off_t script_at;
  long reads;
};

static const char *relative(const char *path) {
  return path[1] ? path + 1 : ".";
}

static struct rule {
  char action[16], prefix[512];
  long number;
} rules[1024];
static size_t rule_count;

/* The file is replaced whole, and its first line counts the changes. */
static void load_rules(void) {
  static long loaded;
  long version = 0;
  FILE *file = fopen(rules_path, "r");
  if (file == NULL)
    return;
  pthread_mutex_lock(&lock);
  if (fscanf(file, "%ld", &version) == 1 && version > loaded) {
    loaded = version;
    for (rule_count = 0; rule_count < COUNT_OF(rules); rule_count++) {
      struct rule *rule = &rules[rule_count];
      if (fscanf(file, "%15s %ld %511[^\n]", rule->action, &rule->number,
                 rule->prefix) != 3)
        break;
    }
  }
  pthread_mutex_unlock(&lock);
  fclose(file);
}

/* Returns the rule's number, or -1 if there is no such rule for the path. */
static long rule_for(const char *action, const char *path) {
  long found = -1;
  pthread_mutex_lock(&lock);
  for (size_t i = 0; found < 0 && i < rule_count; i++)
    if (strcmp(rules[i].action, action) == 0 &&
        text_starts_with(path, rules[i].prefix))
      found = rules[i].number;
  pthread_mutex_unlock(&lock);
  return found;
}

static bool needs_firmware(const char *path) {
  static const char *const globs[] = {"*counters/*", "*state", "*/rate", "*lid",
                                      "*/speed"};
  for (size_t i = 0; i < COUNT_OF(globs); i++)
    if (fnmatch(globs[i], path, 0) == 0)
      return strstr(path, "lifespan") == NULL;
  return false;
}

/* A card is the path up to the dot in its PCI address. */
static void wait_for_firmware(const char *path) {
  static uint64_t busy_until[65536];
  long delay = rule_for("firmware", path);
  if (delay < 0 || !needs_firmware(path))
    return;
  char card[PATH_MAX] = "";
  if (rule_for("shared", path) < 0)
    text_format(card, sizeof(card), "%.*s", (int)strcspn(path, "."), path);
  uint64_t *queue = &busy_until[name_hash(card) % COUNT_OF(busy_until)];
  uint64_t now = clock_now();
  pthread_mutex_lock(&lock);
  uint64_t done = *queue = MAX_OF(*queue, now) + (uint64_t)delay * MICROSECOND;
  pthread_mutex_unlock(&lock);
  clock_sleep_until(done);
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
  load_rules();
  char name[PATH_MAX];
  text_format(name, sizeof(name), "%s/", path);
  if (rule_for("unlisted", name) > 0)
    return (int)-rule_for("unlisted", name);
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
  for (load_rules(); rule_for("block", path) >= 0; load_rules())
    usleep(20000);
  wait_for_firmware(path);
  long delay = rule_for("delay", path), error = rule_for("fail", path);
  if (delay > 0 && ++handle->reads % labs(rule_for("every", path)) == 0)
    usleep((useconds_t)delay);
  if (error > 0)
    return (int)-error;
  if (rule_for("script", path) >= 0)
    return read_script(handle, buffer, size);
  ssize_t length = pread(handle->fd, buffer, size, offset);
  long rate = rule_for("flow", path);
  if (rate >= 0 && length > 0 && (size_t)length < size) {
    buffer[length] = '\0';
    double flowed = (double)rate * (double)(clock_now() - started) / SECOND;
    return snprintf(buffer, size, "%" PRIu64 "\n",
                    (uint64_t)(strtoull(buffer, NULL, 10) + (uint64_t)flowed));
  }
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
  started = clock_now();
  prctl(PR_SET_TIMERSLACK, 1UL);
  char *options[] = {argv[0], "-f", "-o",
                     "ro,max_threads=1000,max_idle_threads=100", argv[3]};
  return fuse_main(5, options, &operations, NULL);
}
