#include "nixl/transfer.h"

#include "base/clock.h"

/* Another thread of the agent can put these between a transfer's events. */
static bool is_unrelated(enum nixl_event_kind kind) {
  return kind == EVENT_MEMORY_REGISTERED || kind == EVENT_MEMORY_DEREGISTERED ||
         (kind >= EVENT_FIRST_ERROR && kind <= EVENT_TRACE_PHASES_DROPPED);
}

static bool may_follow_loss(const struct ring_entries *entries, size_t index) {
  uint64_t number = entries->number + index;
  return (index == 0 && entries->gaps.is_before_next) ||
         (number >= entries->gaps.first && number <= entries->gaps.last);
}

enum transfer_state transfer_join(struct nixl_transfer *transfer,
                                  const struct ring_entries *entries,
                                  size_t index) {
  struct nixl_event event =
      format_event(entries->format, format_entry(entries, index));
  if (may_follow_loss(entries, index))
    transfer->state = TRANSFER_NONE;
  if (is_unrelated(event.kind))
    return TRANSFER_NONE;

  bool is_size = event.kind == EVENT_TX_BYTES || event.kind == EVENT_RX_BYTES;
  if (event_is_usable(event) && event.kind == EVENT_XFER_TIME) {
    *transfer = (struct nixl_transfer){TRANSFER_TIMED, .latency = event.value};
  } else if (event_is_usable(event) && is_size &&
             transfer->state == TRANSFER_TIMED) {
    transfer->state = TRANSFER_WHOLE;
    transfer->is_read = event.kind == EVENT_RX_BYTES;
    transfer->bytes = event.value;
  } else {
    transfer->state = TRANSFER_NONE;
  }
  return transfer->state;
}

bool transfer_is_slower(const struct nixl_transfer *transfer, uint64_t limit) {
  return transfer->latency > limit / MICROSECOND;
}
