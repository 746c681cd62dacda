/* Follows a counter through wraps, resets and reads that wrongly give 0. */
#ifndef DEVICES_COUNTER_STATE_H
#define DEVICES_COUNTER_STATE_H

#include <stdbool.h>
#include <stdint.h>

/* All zero is a counter that has not been read. */
struct counter_state {
  uint64_t total; /* starts at the kernel's value */
  uint64_t last;  /* the last value that was believed */
  bool started;
  bool fell;      /* the last read was withheld */
  bool from_zero; /* start at 0 instead, to join a sum without a jump */
};

/* Takes one read. Returns false if it is withheld until the next one confirms
 * it. `wraps` says that the counter is 32 bits wide and wraps. */
bool counter_state_update(struct counter_state *counter, uint64_t raw,
                          bool wraps);

#endif
