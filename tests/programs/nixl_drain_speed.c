/* Drains a prefilled ring at PATH, in turn with a loop that only sums it, and
 * prints the best events per second of each. */
#include "../unit/nixl_producer.h"
#include "base/clock.h"
#include "base/util.h"
#include "nixl/tally.h"

#include <stdio.h>

#define CAPACITY (1 << 20)
#define EVENTS (CAPACITY - 4)
#define TRIES 25

static struct tally tally;
static struct latencies latencies;
static uint64_t sums[32];

static bool on_slots(void *context, struct source *source,
                     const struct slots *slots) {
  (void)context, (void)source;
  tally_add(&tally, &latencies, slots);
  return true;
}

static void on_news(void *context, struct source *source,
                    enum source_news news) {
  (void)context, (void)source, (void)news;
}

static void only_sum(const struct producer *producer) {
  uint64_t end = producer_load(producer->write_pos), mask = producer->mask;
  const uint64_t *slots = producer->slots;
  for (uint64_t at = producer_load(producer->read_pos); at != end;
       at = (at + 1) & mask) {
    uint32_t id;
    memcpy(&id, &slots[2 * at], sizeof(id));
    sums[id % COUNT_OF(sums)] += slots[2 * at + 1];
  }
}

int main(int argc, char **argv) {
  if (argc != 2)
    return 2;
  struct producer producer;
  producer_start(&producer, argv[1], 6, CAPACITY);
  const struct reader reader = {.on_news = on_news, .on_slots = on_slots};
  struct source *source = source_create("", argv[1], clock_now());
  source_open(source, &reader, AT_FDCWD, 0);
  if (!source_is_open(source))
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
    source_drain(source, &reader);
    best_drain = MIN_OF(best_drain, clock_now() - middle);
    best_sum = MIN_OF(best_sum, middle - start);
  }
  source_destroy(source, &reader);
  if (memcmp(sums, tally.sums, sizeof(tally.sums)) != 0)
    return 1;
  printf("%.0f %.0f\n", (double)EVENTS * SECOND / (double)best_drain,
         (double)EVENTS * SECOND / (double)best_sum);
  return 0;
}
