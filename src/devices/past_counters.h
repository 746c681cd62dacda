/* The standard counters of devices that have gone. An adapter keeps them while
 * its driver reloads, and may refuse the first queries afterwards. Those read
 * as 0, which only the past tells from a true one. */
#ifndef DEVICES_PAST_COUNTERS_H
#define DEVICES_PAST_COUNTERS_H

#include "devices/snapshot.h"

#define PAST_COUNTERS_LIMIT 1024

/* All zero is empty. When it is full, the oldest give way. */
struct past_counters {
  struct past_counter {
    uint32_t port, name; /* hashes */
    uint64_t value;
  } items[PAST_COUNTERS_LIMIT];
  size_t kept; /* so far */
};

void past_counters_keep(struct past_counters *past,
                        const struct device *device);

/* Tells the set's counters that have not been read what they were before. */
void past_counters_recall(const struct past_counters *past, struct node *node,
                          enum counter_set_id id);

#endif
