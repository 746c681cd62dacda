/* What a NIXL agent can report, whichever format carries it. */
#ifndef NIXL_EVENT_H
#define NIXL_EVENT_H

#include <stdbool.h>
#include <stdint.h>

/* The order is that of NIXL's ids in formats 5 and 6. */
enum nixl_event_kind {
  EVENT_TX_BYTES,
  EVENT_RX_BYTES,
  EVENT_TX_REQUESTS,
  EVENT_RX_REQUESTS,
  EVENT_MEMORY_REGISTERED,
  EVENT_MEMORY_DEREGISTERED,
  EVENT_XFER_TIME,
  EVENT_XFER_POST_TIME,
  EVENT_FIRST_ERROR,
  EVENT_TRACE_PHASES_DROPPED = 20,
  EVENT_EVENTS_DROPPED,
  EVENT_UNKNOWN /* also the number of known kinds */
};

/* Kinds from EVENT_XFER_TIME on that are times. */
#define EVENT_TIMES 2

enum nixl_event_unit { UNIT_COUNT, UNIT_BYTES, UNIT_MICROSECONDS };

struct nixl_event_info {
  const char *name;
  enum nixl_event_unit unit;
  const char *status; /* of an error: its name in the formats that store text */
};

extern const struct nixl_event_info event_infos[EVENT_UNKNOWN];

/* The value describes one operation, and is never a running total. */
struct nixl_event {
  enum nixl_event_kind kind;
  uint64_t value;
};

/* A value of 2^63 or more is no real size or time, and would turn a sum back.
 */
static inline bool event_is_usable(struct nixl_event event) {
  return event.kind != EVENT_UNKNOWN && event.value <= INT64_MAX;
}

#define EVENT_TEXT_SIZE 32

/* The kind that an entry's text names. The text need not be terminated. */
enum nixl_event_kind event_kind_of_text(const char text[EVENT_TEXT_SIZE]);

#endif
