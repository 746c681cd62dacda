/* The series of <Burst>: each port's peak rates since the last round. */
#ifndef SAMPLER_PEAKS_H
#define SAMPLER_PEAKS_H

#include "base/sample.h"
#include "devices/options.h"

struct peaks_options {
  struct patterns ports; /* empty for every port that `devices` selects */
  uint64_t sample_interval;
};

struct peaks;

/* `interval` is the time between rounds. Both sets of options must outlive the
 * result. Returns 0 or a negative errno. */
int peaks_start(const struct peaks_options *options,
                const struct device_options *devices, uint64_t interval,
                struct peaks **peaks);

/* Adds a round's samples. Waits for no device. */
void peaks_collect(struct peaks *peaks, struct batch *batch);

/* Returns false if a read still blocks at the deadline. Nothing is freed then.
 */
bool peaks_stop(struct peaks *peaks, uint64_t deadline);

#endif
