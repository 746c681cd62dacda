/* For LD_PRELOAD: fails one allocation or open.
 *
 * FAIL_IN lists, with commas, the threads and the files of code to watch. Their
 * calls are numbered by call stack, from 0, and the first call from the stack
 * FAIL_SITE fails. A line on standard error says that it happened. */
#undef _FORTIFY_SOURCE

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#define EXPORT __attribute__((visibility("default")))
#define DEPTH 6
#define FAILS(error) fails(__builtin_return_address(0), error)
#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static char watched[256]; /* ",first,second," */
static long chosen;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *stacks[4096][DEPTH];
static long stack_count;
static _Thread_local bool inside;

__attribute__((constructor)) static void begin(void) {
  const char *names = getenv("FAIL_IN"), *site = getenv("FAIL_SITE");
  void *frame;
  backtrace(&frame, 1); /* its first call allocates */
  if (names == NULL || site == NULL)
    return;
  chosen = strtol(site, NULL, 10);
  snprintf(watched, sizeof(watched), ",%s,", names);
}

static bool is_listed(const char *name) {
  char word[128] = ",";
  return strlen(name) < sizeof(word) - 2 &&
         strstr(watched, strcat(strcat(word, name), ",")) != NULL;
}

static bool is_watched(void *caller) {
  struct dl_find_object object;
  char thread[16] = "";
  if (_dl_find_object(caller, &object) == 0) {
    const char *path = object.dlfo_link_map->l_name;
    if (is_listed(*path != '\0' ? basename(path) : "program"))
      return true;
  }
  return strchr(watched, ' ') != NULL && prctl(PR_GET_NAME, thread) == 0 &&
         is_listed(thread);
}

static bool is_chosen_stack(void) {
  void *stack[DEPTH] = {0};
  backtrace(stack, DEPTH);
  pthread_mutex_lock(&lock);
  long i = 0;
  while (i < stack_count && memcmp(stacks[i], stack, sizeof(stack)) != 0)
    i++;
  bool is_new = i == stack_count && i < 4096;
  if (is_new)
    memcpy(stacks[stack_count++], stack, sizeof(stack));
  pthread_mutex_unlock(&lock);
  return is_new && i == chosen;
}

static bool fails(void *caller, int error) {
  if (watched[0] == '\0' || inside)
    return false;
  inside = true;
  bool failing = is_watched(caller) && is_chosen_stack();
  if (failing) {
    fputs("fail_site: failed\n", stderr);
    errno = error;
  }
  inside = false;
  return failing;
}

EXPORT void *malloc(size_t size) {
  return FAILS(ENOMEM) ? NULL : __libc_malloc(size);
}

EXPORT void *calloc(size_t count, size_t size) {
  return FAILS(ENOMEM) ? NULL : __libc_calloc(count, size);
}

EXPORT void *realloc(void *memory, size_t size) {
  return FAILS(ENOMEM) ? NULL : __libc_realloc(memory, size);
}

EXPORT void *reallocarray(void *memory, size_t count, size_t size) {
  return FAILS(ENOMEM) ? NULL : __libc_realloc(memory, count * size);
}

EXPORT int open(const char *path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
  va_end(arguments);
  return FAILS(EMFILE) ? -1 : openat(AT_FDCWD, path, flags, mode);
}

EXPORT FILE *fopen(const char *path, const char *mode) {
  return FAILS(EMFILE) ? NULL : NEXT(fopen)(path, mode);
}

EXPORT FILE *fdopen(int fd, const char *mode) {
  return FAILS(ENOMEM) ? NULL : NEXT(fdopen)(fd, mode);
}

EXPORT DIR *opendir(const char *path) {
  return FAILS(EMFILE) ? NULL : NEXT(opendir)(path);
}

EXPORT int mkstemp(char *pattern) {
  return FAILS(EMFILE) ? -1 : mkostemp(pattern, 0);
}
