/* Drains a prefilled ring at PATH, in turn with a loop that only sums it, and
 * prints the best events per second of each. */
#include "../unit/nixl_producer.h"
#include "base/clock.h"
#include "base/util.h"
#include "nixl/totals.h"

#include <stdio.h>

#define CAPACITY (1 << 20)
#define EVENTS (CAPACITY - 4)
#define TRIES 25

static struct nixl_totals totals;
static struct nixl_latencies latencies;
static uint64_t sums[32];

static bool on_entries(void *context, struct ring_file *file,
                       const struct ring_entries *entries) {
  (void)context, (void)file;
  totals_add(&totals, &latencies, entries);
  return true;
}

static void on_change(void *context, struct ring_file *file,
                      enum ring_change change) {
  (void)context, (void)file, (void)change;
}

static void only_sum(const struct producer *producer) {
  uint64_t end = producer_load(producer->write_pos), mask = producer->mask;
  const uint64_t *entries = producer->entries;
  for (uint64_t at = producer_load(producer->read_pos); at != end;
       at = (at + 1) & mask) {
    uint32_t id;
    memcpy(&id, &entries[2 * at], sizeof(id));
    sums[id % COUNT_OF(sums)] += entries[2 * at + 1];
  }
}

int main(int argc, char **argv) {
  if (argc != 2)
    return 2;
  struct producer producer;
  producer_start(&producer, argv[1], 6, CAPACITY);
  const struct ring_listener listener = {.on_change = on_change,
                                         .on_entries = on_entries};
  struct ring_file *file = ring_file_create("", argv[1], clock_now());
  ring_file_open(file, &listener, AT_FDCWD, 0);
  if (!ring_file_is_open(file))
    return 1;

  uint64_t best_sum = UINT64_MAX, best_drain = UINT64_MAX, noise = 1;
  for (unsigned try = 0; try < TRIES; try++) {
    for (unsigned i = 0; i < EVENTS / 4; i++) {
      noise = noise * 6364136223846793005U + 1442695040888963407U;
      producer_transfer(&producer, 4096, noise >> (44 + (noise >> 20) % 16));
    }
    uint64_t start = clock_now();
    only_sum(&producer);
    uint64_t middle = clock_now();
    ring_file_drain(file, &listener);
    best_drain = MIN_OF(best_drain, clock_now() - middle);
    best_sum = MIN_OF(best_sum, middle - start);
  }
  ring_file_destroy(file, &listener);
  if (memcmp(sums, totals.sums, sizeof(totals.sums)) != 0)
    return 1;
  printf("%.0f %.0f\n", (double)EVENTS * SECOND / (double)best_drain,
         (double)EVENTS * SECOND / (double)best_sum);
  return 0;
}
