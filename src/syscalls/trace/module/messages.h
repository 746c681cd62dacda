/* Passes babeltrace's messages on as events, with the tracer's losses. */
#ifndef SYSCALLS_TRACE_MODULE_MESSAGES_H
#define SYSCALLS_TRACE_MODULE_MESSAGES_H

#include "syscalls/trace/module/decoder.h"

/* All zero but for the request. */
struct trace_messages {
  const struct trace_request *request;
  struct decoder decoder;
  struct key_map losses; /* by stream, until the packet with the loss ends */
  uint64_t time;         /* of the last event */
  enum trace_status status;
  const char *failure; /* the cause of TRACE_FAILED */
};

/* Does nothing once the status is other than TRACE_READ. */
void messages_handle(struct trace_messages *messages,
                     const bt_message *message);

void messages_free(struct trace_messages *messages);

#endif
