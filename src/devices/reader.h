/* How each set is found and read. Both calls run in a job, and may block. */
#ifndef DEVICES_READER_H
#define DEVICES_READER_H

#include "devices/read_context.h"
#include "devices/readings.h"

/* A device has one job for each lane, so that a query which waits for rtnl_lock
 * holds up no counter. */
enum read_job_id {
  READ_JOB_COUNTERS,
  READ_JOB_LINK,
  READ_JOB_ETHERNET,
  READ_JOB_COUNT
};

struct reader {
  const char *what; /* for messages */
  enum read_job_id job;
  bool on_device, on_port;
  /* Appends what the node offers. Returns 0 or a negative errno. */
  int (*scan)(struct read_context *context, struct readings *found);
  /* Optional: tells the kinds and ceilings of a finished list. */
  void (*classify)(struct readings *found);
  /* Records each reading that should be read. */
  void (*read)(struct read_context *context);
};

extern const struct reader reader_pma, reader_pma_ext, reader_hw, reader_cm,
    reader_pcie, reader_resources, reader_link, reader_limits, reader_ethernet;

#endif
