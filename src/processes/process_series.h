/* The series of <Processes>. */
#ifndef PROCESSES_PROCESS_SERIES_H
#define PROCESSES_PROCESS_SERIES_H

#include "processes/process_groups.h"

/* Adds the series of every instance that holds an object, and of the ports,
 * each with the time of its read. `result` is the one that the groups took
 * last.
 */
void process_series_emit(struct process_groups *groups,
                         const struct scan_result *result,
                         const struct processes_options *options,
                         struct batch *batch);

#endif
