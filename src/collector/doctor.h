/* One examination of the host, for `rdmastat doctor`: the rules behind the
 * notifications, and those that need a look at all devices together. */
#ifndef COLLECTOR_DOCTOR_H
#define COLLECTOR_DOCTOR_H

#include "base/text_list.h"
#include "collector/collector.h"
#include "devices/description.h"
#include "health/finding.h"

/* All zero is a doctor that has not run. */
struct doctor {
  const struct inventory *inventory;
  struct descriptions *descriptions;
  struct finding *findings; /* the worst first; none is an all-clear */
  size_t count;

  size_t capacity;
  bool lacks_memory;
  struct selection selection;
  struct collector *collector;
};

/* Watches the devices for `duration`. Each of the patterns in `expected` must
 * match a port. `options` must live until doctor_free has returned true.
 * Returns 0, or a negative errno if the devices cannot be listed or memory ran
 * out. A device that stalls delays it by seconds. */
int doctor_run(struct doctor *doctor, const struct device_options *options,
                const struct text_list *expected, uint64_t duration);

/* SEVERITY_OK if there are only notes. */
enum severity doctor_worst(const struct doctor *doctor);

/* Returns false if a read still blocks; the doctor must then stay alive. */
bool doctor_free(struct doctor *doctor);

#endif
