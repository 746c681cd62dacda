/* How each bank is found and read. Both calls run in a job, and may block. */
#ifndef DEVICES_READER_H
#define DEVICES_READER_H

#include "devices/readings.h"
#include "devices/visit.h"

/* A device has one job for each lane, so that a query which waits for rtnl_lock
 * holds up no counter. */
enum lane_id { LANE_COUNTERS, LANE_LINK, LANE_ETHERNET, LANE_COUNT };

struct reader {
  const char *what; /* for messages */
  enum lane_id lane;
  bool on_device, on_port;
  /* Appends what the node offers. Returns 0 or a negative errno. */
  int (*survey)(struct visit *visit, struct readings *found);
  /* Optional: tells the kinds and ceilings of a finished list. */
  void (*classify)(struct readings *found);
  /* Records each reading that should be read. */
  void (*read)(struct visit *visit);
};

extern const struct reader reader_pma, reader_pma_ext, reader_hw, reader_cm,
    reader_pcie, reader_resources, reader_link, reader_limits, reader_ethernet;

#endif
