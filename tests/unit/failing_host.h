/* A laid-out host, and calls that fail on request. mk/health.mk sends those
 * calls through the functions here. */
#ifndef FAILING_HOST_H
#define FAILING_HOST_H

#include "nixl_scratch.h"
#include "wrap.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>

static atomic_int calls_left; /* the call that takes it to 0 fails */
static atomic_int allocations;

static bool fails(int error) {
  allocations += error == ENOMEM;
  if (calls_left <= 0 || --calls_left != 0)
    return false;
  errno = error;
  return true;
}

/* clang-format off */
WRAP(void *, malloc, (size_t size), (size), ENOMEM, NULL)
WRAP(void *, calloc, (size_t n, size_t size), (n, size), ENOMEM, NULL)
WRAP(void *, reallocarray, (void *old, size_t n, size_t size), (old, n, size),
     ENOMEM, NULL)
WRAP(char *, strdup, (const char *text), (text), ENOMEM, NULL)
WRAP(int, open, (char *path, int flags, mode_t mode), (path, flags, mode),
     EMFILE, -1)
WRAP(int, pthread_create,
     (pthread_t *thread, void *how, void *(*run)(void *), void *data),
     (thread, how, run, data), EAGAIN, EAGAIN)
/* clang-format on */

/* Writes a file below the scratch folder, and the folders above it. */
static inline void lay_out(const char *name, const char *text) {
  char path[128];
  text_copy(path, sizeof(path), scratch_path(name));
  for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL;
       *slash = '/') {
    *slash = '\0';
    mkdir(path, 0755);
  }
  FILE *file = fopen(path, "w");
  assert_non_null(file);
  fprintf(file, "%s\n", text);
  fclose(file);
}

#endif
