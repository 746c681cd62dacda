/* Messages for the operator, from any thread. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "base/util.h"

/* The numbers are syslog's. */
enum log_level { LEVEL_ERROR = 3, LEVEL_WARNING, LEVEL_NOTICE, LEVEL_INFO };

typedef void log_sink(enum log_level level, const char *message);

/* Messages are dropped while there is no sink. On return, no thread is in the
 * previous sink any more. */
void log_set_sink(log_sink *sink);

/* Control characters and invalid UTF-8 in the result become '?', so arguments
 * may come from outside. Leaves errno as it was. */
void log_message(enum log_level level, const char *format, ...)
    PRINTF_LIKE(2, 3);

#define log_error(...) log_message(LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_message(LEVEL_WARNING, __VA_ARGS__)
#define log_notice(...) log_message(LEVEL_NOTICE, __VA_ARGS__)
#define log_info(...) log_message(LEVEL_INFO, __VA_ARGS__)

#endif
