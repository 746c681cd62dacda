/* Under LD_PRELOAD, fails one call that the rdma plugin makes for memory, a
 * descriptor or a thread: number $FAIL_CALL, counted from 1. It then writes
 * "failed <call>" and a backtrace to standard error. What the C library
 * allocates on the plugin's own threads counts too. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC visibility push(default)

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static atomic_long calls;

static bool is_plugins(void *caller) {
  char thread[16] = "";

  Dl_info file;
  prctl(PR_GET_NAME, thread);
  return strncmp(thread, "rdma", 4) == 0 ||
         (dladdr(caller, &file) &&
          strstr(file.dli_fname, "/plugins/rdma") != NULL);
}

static bool fails(void *caller, const char *call, int error) {
  const char *number = getenv("FAIL_CALL");
  if (number == NULL || !is_plugins(caller) || ++calls != atol(number))
    return false;
  char line[64];
  int length = snprintf(line, sizeof(line), "failed %s\n", call);
  if (write(STDERR_FILENO, line, (size_t)length) < 0)
    abort();
  void *frames[12];
  backtrace_symbols_fd(frames, backtrace(frames, 12), STDERR_FILENO);
  errno = error;
  return true;
}

#define FAILS(error) fails(__builtin_return_address(0), __func__, error)

void *malloc(size_t size) { return FAILS(ENOMEM) ? NULL : __libc_malloc(size); }

void *calloc(size_t count, size_t size) {
  return FAILS(ENOMEM) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size) {
  return FAILS(ENOMEM) ? NULL : __libc_realloc(old, size);
}

void *reallocarray(void *old, size_t count, size_t size) {
  return FAILS(ENOMEM) ? NULL : __libc_realloc(old, count * size);
}

char *strdup(const char *text) {
  size_t size = strlen(text) + 1;
  char *copy = FAILS(ENOMEM) ? NULL : __libc_malloc(size);
  return copy != NULL ? memcpy(copy, text, size) : NULL;
}

static int open_unless(bool fail, int folder, const char *path, int flags,
                       va_list arguments) {
  mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
  return fail ? -1 : (int)syscall(SYS_openat, folder, path, flags, mode);
}

int open(const char *path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  int fd = open_unless(FAILS(EMFILE), AT_FDCWD, path, flags, arguments);
  va_end(arguments);
  return fd;
}

int openat(int folder, const char *path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  int fd = open_unless(FAILS(EMFILE), folder, path, flags, arguments);
  va_end(arguments);
  return fd;
}

int socket(int domain, int type, int protocol) {
  return FAILS(EMFILE) ? -1 : (int)syscall(SYS_socket, domain, type, protocol);
}

void *mmap(void *at, size_t size, int access, int flags, int fd, off_t offset) {
  return FAILS(ENOMEM)
             ? MAP_FAILED
             : (void *)syscall(SYS_mmap, at, size, access, flags, fd, offset);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                   void *(*run)(void *), void *argument) {
  __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
  return FAILS(EAGAIN) ? EAGAIN : real(thread, attributes, run, argument);
}
