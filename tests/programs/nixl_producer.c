/* A NIXL producer that is quicker, or more punctual, than one in Python.
 *
 *   nixl_producer churn PATH          truncates and re-creates a ring for ever
 *   nixl_producer paced PATH SECONDS  flushes 800 transfers every 100 ms into a
 *                                     default ring; prints events kept and lost
 */
#include "../unit/nixl_producer.h"
#include "base/clock.h"
#include "base/util.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>

#define TRANSFERS_PER_FLUSH 800

static _Noreturn void churn(const char *path) {
  for (unsigned turn = 0;; turn++) {
    if (turn % 3 != 0 && truncate(path, 0) != 0)
      abort();
    struct producer producer;
    producer_start(&producer, path, turn % 2 ? 4 : 6, 64U << turn % 7);
    for (unsigned i = 0; i < 50 * (turn % 64); i++)
      producer_write(&producer, 1, 1);
    /* Now and then, make sure that the next truncation finds a reader. */
    while (turn % 32 == 31 && producer_load(producer.read_pos) == 0)
      sched_yield();
    producer_stop(&producer);
  }
}

static void pace(const char *path, uint64_t seconds) {
  struct producer producer;
  producer_start(&producer, path, 6, 4096);
  uint64_t offered = 0, kept = 0, start = clock_now();
  for (uint64_t flush = 1; flush <= seconds * 10; flush++) {
    /* As in NIXL, a late flush does not bring the next one closer. */
    start = MAX_OF(start + 100 * MILLISECOND, clock_now() + 95 * MILLISECOND);
    clock_sleep_until(start);
    for (unsigned i = 0; i < TRANSFERS_PER_FLUSH; i++, offered += 4)
      kept += producer_transfer(&producer, 4096, 50 + i * 7);
  }
  producer_stop(&producer);
  printf("%" PRIu64 " %" PRIu64 "\n", kept, offered - kept);
}

int main(int argc, char **argv) {
  if (argc == 3 && strcmp(argv[1], "churn") == 0)
    churn(argv[2]);
  if (argc != 4 || strcmp(argv[1], "paced") != 0) {
    fputs("usage: nixl_producer churn PATH | paced PATH SECONDS\n", stderr);
    return 2;
  }
  pace(argv[2], strtoull(argv[3], NULL, 10));
  return 0;
}
