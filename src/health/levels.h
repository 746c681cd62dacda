/* The one list of error counters, the level above which each is trouble, and
 * the rule that holds a counter to its level. Pure. */
#ifndef HEALTH_LEVELS_H
#define HEALTH_LEVELS_H

#include "base/sample.h"
#include "health/alarm.h"

struct error_counter {
  const char *name;  /* of its series */
  double level;      /* per second; INFINITY if it has none by default */
  const char *topic; /* "errors" or "pause" */
  const char *remedy;
  const char *file; /* its name in counters/, if it has one */
  enum sample_type type;
  unsigned burst; /* so many at once are noise, whatever their rate */
  bool is_shared; /* of the cable or card, so virtual functions repeat it */
};

#define ERROR_COUNTER_COUNT 23

extern const struct error_counter error_counters[ERROR_COUNTER_COUNT];

/* The index of the counter with that name or file, or -1. */
int error_counter_find(const char *name);

/* Whether the series with that name counts errors, with or without a level. */
bool error_counter_is_error(const char *name);

/* The operator's levels. All zero leaves the built-in ones. */
struct levels {
  bool is_set[ERROR_COUNTER_COUNT];
  double per_second[ERROR_COUNTER_COUNT];
};

#define LEVELS_ERROR_SIZE 640

/* `level` is a number a second, or "off". Returns false with the cause. */
bool levels_set(struct levels *levels, const char *name, const char *level,
                char error[LEVELS_ERROR_SIZE]);

/* A counter is over its limit once it has risen by more than `burst`, all the
 * while faster than `level`. */
struct error_limit {
  double level, burst;
};

/* For a counter that is read every `interval` from now on. */
struct error_limit levels_limit(const struct levels *levels, size_t index,
                                uint64_t interval);

/* For one that is watched for less than a minute, and then never again. */
struct error_limit levels_brief_limit(const struct levels *levels,
                                      size_t index);

/* All zero is a counter that has not been read. It holds no pointer. */
struct error_rate {
  uint64_t value, time;             /* of the last read; `time` may be 0 */
  uint64_t start_value, start_time; /* it has been over its level since */
  uint64_t rose_at, gap;  /* the last rise, and the usual time between two */
  uint64_t rise, elapsed; /* behind the last bad verdict */
  uint64_t zero_at;       /* when it began to read as 0, or 0 */
};

/* Takes one read. A counter that falls starts anew. One that falls to 0 and
 * then shows its old value again was only refused, and has not risen. */
struct verdict error_rate_update(struct error_rate *rate,
                                 struct error_limit limit, uint64_t value,
                                 uint64_t time);

#endif
