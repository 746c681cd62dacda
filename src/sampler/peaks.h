/* The series of <Burst>: each port's peak rates since the last round. */
#ifndef SAMPLER_PEAKS_H
#define SAMPLER_PEAKS_H

#include "base/sample.h"
#include "sampler/sampler.h"

#define PEAKS_COLUMNS 4

/* Gives the columns that the selected series need, and returns their number.
 * With `selection` NULL, those are all. */
size_t peaks_columns(const struct selection *selection,
                     const char *columns[PEAKS_COLUMNS]);

struct peaks;

/* Adds a listener to a sampler that has those columns. `interval` is the time
 * between rounds. Returns NULL without memory. */
struct peaks *peaks_create(struct sampler_options *sampling, uint64_t interval);

/* Adds a round's samples, and says once if the budget slows the sampler down.
 * Waits for no device. */
void peaks_collect(struct peaks *peaks, struct batch *batch);

/* After the sampler has stopped. Takes NULL too. */
void peaks_destroy(struct peaks *peaks);

#endif
