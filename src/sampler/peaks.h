/* The series of <Burst>: each port's peak rates since the last round. */
#ifndef SAMPLER_PEAKS_H
#define SAMPLER_PEAKS_H

#include "base/sample.h"
#include "sampler/sampler.h"

struct peaks;

/* `interval` is the time between rounds. Sets the sampler's columns, and adds a
 * listener. Returns NULL without memory. */
struct peaks *peaks_create(uint64_t interval, struct sampler_options *sampling);

/* Adds a round's samples. Waits for no device. */
void peaks_collect(struct peaks *peaks, struct batch *batch);

/* After the sampler has stopped. Takes NULL too. */
void peaks_destroy(struct peaks *peaks);

#endif
