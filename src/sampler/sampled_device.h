/* One device of a sampler: opens it, keeps its taps in step with its counters,
 * and hands their polls to the sink. One thread at a time makes the calls, all
 * of which may block. */
#ifndef SAMPLER_SAMPLED_DEVICE_H
#define SAMPLER_SAMPLED_DEVICE_H

#include "devices/read_job.h"
#include "sampler/pace.h"
#include "sampler/sampler.h"

/* Set the first three fields, and zero the rest. */
struct sampled_device {
  const struct sampler_options *options;
  char name[NAME_SIZE];
  bool is_new; /* it has only just appeared, and may still be growing */

  struct read_job lane; /* its device is NULL unless it is open and selected */
  struct outlet {
    struct port_sampler *sampler;
    void *port; /* the sink's */
  } * outlets;
  size_t outlet_count;
  bool is_planned;
  uint64_t check_due, scan_due, scan_delay;
  struct retry open_retry;
};

/* Does what is due, and sets the pace. Returns false once the device is gone or
 * has registered anew. */
bool sampled_device_step(struct sampled_device *probe, struct sockets *sockets,
                         uint64_t now, struct pace *pace);

void sampled_device_close(struct sampled_device *probe);

#endif
