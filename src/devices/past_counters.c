#include "devices/past_counters.h"

#include "base/util.h"

void past_counters_keep(struct past_counters *past,
                        const struct device *device) {
  for (size_t n = 1; n < device->node_count; n++) {
    const struct node *port = &device->nodes[n];
    const struct readings *readings = &port->sets[SET_PMA].readings;
    for (size_t i = 0; i < readings->count; i++) {
      const struct reading *reading = &readings->items[i];
      if (reading->counter.last != 0)
        past->items[past->kept++ % PAST_COUNTERS_LIMIT] = (struct past_counter){
            name_hash(port->instance), name_hash(reading->name),
            reading->counter.last};
    }
  }
}

void past_counters_recall(const struct past_counters *past, struct node *node,
                          enum counter_set_id id) {
  const struct readings *readings = &node->sets[id].readings;
  uint32_t port = name_hash(node->instance);
  size_t oldest = past->kept - MIN_OF(past->kept, PAST_COUNTERS_LIMIT);
  for (size_t at = oldest; id == SET_PMA && at < past->kept; at++) {
    const struct past_counter *item = &past->items[at % PAST_COUNTERS_LIMIT];
    for (size_t i = 0; item->port == port && i < readings->count; i++) {
      struct reading *reading = &readings->items[i];
      if (!reading->counter.started && name_hash(reading->name) == item->name)
        reading->counter.before_zero = item->value;
    }
  }
}
