/* The interface of the module trace.so, which reads an LTTng kernel trace and
 * gives its events in one form, whichever version of LTTng named them. */
#ifndef SYSCALLS_TRACE_TRACE_EVENT_H
#define SYSCALLS_TRACE_TRACE_EVENT_H

#include "syscalls/call_table.h"
#include "syscalls/trace/trace_folder.h"

enum trace_event_type {
  TRACE_OTHER,
  TRACE_ENTRY,
  TRACE_RETURN,
  TRACE_UNNAMED_RETURN, /* old traces do not say which call returns */
  TRACE_SWITCH,
  TRACE_FORK,
  TRACE_EXEC,
  TRACE_EXIT,
  TRACE_DUMP_THREAD,
  TRACE_DUMP_FD,
  TRACE_DUMP_END,
  TRACE_LOSS, /* at each end of a stretch in which one CPU lost events */
};

enum trace_field {
  FIELD_CPU,
  /* The contexts that the user asked LTTng for. */
  FIELD_CONTEXT_TID,
  FIELD_CONTEXT_PID,
  FIELD_CONTEXT_VTID,
  FIELD_CONTEXT_VPID,
  /* Calls. Of two descriptors, FIELD_FD is the one that is written to. */
  FIELD_FD,
  FIELD_SOURCE_FD,
  FIELD_FOLDER_FD,
  FIELD_LAST_FD, /* of a pair or a range that begins with FIELD_FD */
  FIELD_FLAGS,
  FIELD_COMMAND,
  FIELD_ARGUMENT,
  FIELD_FAMILY,
  FIELD_RESULT,
  /* The thread that is switched to, forked, dumped or ending. */
  FIELD_TID,
  FIELD_PID,
  FIELD_FROM_TID, /* its parent, or itself before an exec */
  FIELD_FROM_PID,
  FIELD_TABLE, /* the address of its table of descriptors */
  FIELD_LOST_EVENTS,
  FIELD_LOST_PACKETS,
  TRACE_FIELDS
};

/* The texts live until the handler returns, and may be NULL. */
struct trace_event {
  enum trace_event_type type;
  uint64_t time;                /* nanoseconds since 1970 */
  const struct call_type *call; /* NULL for one that is not in the table */
  const char *context_name;     /* of the running thread */
  const char *text;             /* a file's name, or that of FIELD_TID */
  uint32_t present;             /* a bit for each field that has a value */
  int64_t fields[TRACE_FIELDS];
};

static inline bool trace_event_has(const struct trace_event *event,
                                   enum trace_field field) {
  return event->present >> field & 1;
}

static inline int64_t trace_event_get(const struct trace_event *event,
                                      enum trace_field field,
                                      int64_t otherwise) {
  return trace_event_has(event, field) ? event->fields[field] : otherwise;
}

static inline void trace_event_set(struct trace_event *event,
                                   enum trace_field field, int64_t value) {
  event->present |= 1U << field;
  event->fields[field] = value;
}

#define TRACE_HOST_SIZE 64

struct trace_request {
  const struct trace_folder *folder;
  /* Gets every event in order of time. Returning false ends the reading. */
  bool (*on_event)(void *context, const struct trace_event *event);
  void *context;
  /* TRACE_HOST_SIZE bytes. Set before the first event, if the trace says. */
  char *host;
};

enum trace_status { TRACE_READ, TRACE_STOPPED, TRACE_FAILED };

struct trace_module {
  const char *release;
  /* With TRACE_FAILED, `error` holds the cause. */
  enum trace_status (*read)(const struct trace_request *request, char *error,
                            size_t error_size);
  /* The times of the trace's ends. It parses the metadata anew. */
  bool (*span)(const struct trace_folder *folder, uint64_t *begin,
               uint64_t *end);
};

#endif
