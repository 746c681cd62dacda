/* Calls that fail or hang on request. The linker sends those in FAILING_CALLS
 * through here; a test may add others with WRAP. */
#ifndef FAILING_CALLS_H
#define FAILING_CALLS_H

#include "base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

#define WRAP(type, name, parameters, arguments, error, failure)                \
  type __real_##name parameters;                                               \
  type __wrap_##name parameters;                                               \
  type __wrap_##name parameters {                                              \
    return fails(error) ? (failure) : __real_##name arguments;                 \
  }

static atomic_int calls_left; /* the call that takes it to 0 fails */
static atomic_int allocations;
static atomic_bool is_hanging, has_hung;

static bool fails(int error) {
  while (is_hanging) {
    has_hung = true;
    clock_sleep_until(clock_now() + MILLISECOND);
  }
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

#endif
