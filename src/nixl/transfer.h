/* Joins the events of one transfer. NIXL writes its post time, its time, its
 * bytes and a request count, in that order and with nothing to tie them. */
#ifndef NIXL_TRANSFER_H
#define NIXL_TRANSFER_H

#include "nixl/format.h"

/* The transfer that one ring is at. All zero is none. */
struct nixl_transfer {
  enum transfer_state {
    TRANSFER_NONE,
    TRANSFER_TIMED, /* only `latency` is known so far */
    TRANSFER_WHOLE,
  } state;
  bool is_read;     /* NIXL's rx; otherwise a write, its tx */
  uint64_t latency; /* microseconds */
  uint64_t bytes;
};

/* Takes each entry of a ring in turn. Returns the state that this entry has
 * brought the transfer to, or TRANSFER_NONE if it added nothing. A time is
 * never joined to bytes from beyond a place where events may be missing. */
enum transfer_state transfer_join(struct nixl_transfer *transfer,
                                  const struct ring_entries *entries,
                                  size_t index);

/* Whether it took longer than `limit` nanoseconds. */
bool transfer_is_slower(const struct nixl_transfer *transfer, uint64_t limit);

#endif
