#include "nixl/slow_transfers.h"

#include "base/clock.h"
#include "base/units.h"

#include <inttypes.h>

struct nixl_transfer *slow_transfers_add(struct slow_transfers *list,
                                         const struct nixl_transfer *transfer,
                                         const char *agent, uint64_t now) {
  bool is_slowest =
      list->count == 0 ||
      transfer->latency > list->items[list->slowest].transfer.latency;
  list->seen++;
  if (list->count < SLOW_TRANSFERS_MAX)
    list->count++;
  else if (!is_slowest && list->slowest == list->count - 1)
    list->items[--list->slowest] = list->items[list->count - 1];
  if (is_slowest)
    list->slowest = list->count - 1;

  struct slow_transfer *item = &list->items[list->count - 1];
  item->transfer = *transfer;
  item->drained_at = now;
  text_copy(item->agent, sizeof(item->agent), agent);
  return &item->transfer;
}

void slow_transfers_move(struct slow_transfers *to,
                         struct slow_transfers *from) {
  memcpy(to, from,
         offsetof(struct slow_transfers, items) +
             from->count * sizeof(*from->items));
  from->count = from->seen = 0;
}

static struct finding describe(const struct slow_transfer *item,
                               const char *instance) {
  const struct nixl_transfer *transfer = &item->transfer;
  struct finding finding = finding_on_host();
  text_copy(finding.instance, sizeof(finding.instance), instance);
  finding.time = item->drained_at;
  /* A ring can claim any latency, and the clock has no time before boot. */
  finding.duration =
      MIN_OF(transfer->latency, item->drained_at / MICROSECOND) * MICROSECOND;

  char text[UNITS_SIZE];
  finding_say(&finding, "NIXL agent %s took %s ", item->agent,
              units_time(text, (double)transfer->latency * MICROSECOND));
  if (transfer->state == TRANSFER_WHOLE)
    finding_say(&finding, "to %s %s.", transfer->is_read ? "read" : "write",
                units_bytes(text, (double)transfer->bytes));
  else
    finding_say(&finding, "for a transfer.");
  return finding;
}

void slow_transfers_report(const struct slow_transfers *list,
                           const char *instance, bool may_notify,
                           const struct finding_sink *sink) {
  for (size_t i = 0; i < list->count; i++) {
    struct finding finding = describe(&list->items[i], instance);
    finding.is_quiet = !may_notify || i != list->slowest;
    if (i == list->slowest && list->seen > 1)
      finding_say(&finding,
                  " It was the slowest of %" PRIu64 " slow transfers.",
                  list->seen);
    finding_report(&finding, SEVERITY_WARNING, "slow_transfer",
                   "Look for pauses, retransmits and errors on the ports at "
                   "that time.",
                   sink);
  }
}
