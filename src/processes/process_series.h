/* Which names or jobs have series of their own, and their sums. */
#ifndef PROCESSES_PROCESS_SERIES_H
#define PROCESSES_PROCESS_SERIES_H

#include "base/sample.h"
#include "processes/scan_result.h"

struct process_series;

/* Returns NULL without memory. Nothing is allocated later. */
struct process_series *process_series_create(bool by_job, unsigned limit);

/* Takes the sums of a scan. A name keeps its entry while it holds an object. */
void process_series_update(struct process_series *series,
                           const struct scan_result *result);

/* Adds the series of every instance that holds an object. */
void process_series_emit(const struct process_series *series,
                         struct batch *batch);

/* Takes NULL too. */
void process_series_destroy(struct process_series *series);

#endif
