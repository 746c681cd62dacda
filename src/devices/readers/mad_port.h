/* What the readers that send MADs share. Errors are those of kernel/umad.h. */
#ifndef DEVICES_READERS_MAD_PORT_H
#define DEVICES_READERS_MAD_PORT_H

#include "devices/read_context.h"
#include "kernel/umad.h"

#include <stdatomic.h>

/* Sends the calls through the context's port, and waits for all. */
int mad_port_ask(const struct read_context *context, struct umad_call *calls,
                 size_t count);

/* The counters of one port, with a call for each attribute that is needed. All
 * zero but the first three fields is an empty query. */
struct mad_port_query {
  unsigned lid, port, capabilities;
  struct umad_call calls[2];
  size_t count;
};

/* Makes the query fetch the counter, if the node has it. */
void mad_port_query_add(struct mad_port_query *query, enum mad_counter counter);

/* After the calls were asked. Returns false if they did not bring it. */
bool mad_port_query_value(const struct mad_port_query *query,
                          enum mad_counter counter, uint64_t *value);

/* One use of MADs, as its messages name it. */
struct mad_port_use {
  const char *what, *consequence;
  atomic_uint causes_told; /* of those that are the same for many ports */
};

/* These keep the set's growing delay. A failure is logged once it repeats. */
void mad_port_failed(struct read_context *context, struct mad_port_use *use,
                     int error);
void mad_port_succeeded(struct read_context *context,
                        const struct mad_port_use *use);

/* Forgets the delay and returns true if the port's state or LID has changed
 * since the last call. */
bool mad_port_link_changed(struct read_context *context);

#endif
