#include "base/log.h"

#include "base/name.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

static pthread_rwlock_t sink_lock = PTHREAD_RWLOCK_INITIALIZER;
static log_sink *current_sink;

void log_set_sink(log_sink *sink) {
  pthread_rwlock_wrlock(&sink_lock);
  current_sink = sink;
  pthread_rwlock_unlock(&sink_lock);
}

void log_message(enum log_level level, const char *format, ...) {
  int saved_errno = errno;
  char message[900];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof(message), format, arguments);
  va_end(arguments);
  name_make_printable(message);

  pthread_rwlock_rdlock(&sink_lock);
  if (current_sink != NULL)
    current_sink(level, message);
  pthread_rwlock_unlock(&sink_lock);
  errno = saved_errno;
}
