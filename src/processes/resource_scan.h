/* One pass over the objects of every selected device. */
#ifndef PROCESSES_RESOURCE_SCAN_H
#define PROCESSES_RESOURCE_SCAN_H

#include "processes/scan_result.h"
#include "processes/scanned_devices.h"

#include <stdatomic.h>

struct resource_scan;

/* Both options must outlive it. Returns NULL without memory. */
struct resource_scan *
resource_scan_create(const struct device_options *devices,
                     const struct processes_options *options);

/* Fills `result` anew, and logs what fails. Blocks as long as any device or
 * /proc does. Gives up, with nothing known, once *stop is true. */
void resource_scan_run(struct resource_scan *scan,
                       struct scanned_devices *devices,
                       struct scan_result *result, const atomic_bool *stop);

/* Takes NULL too. */
void resource_scan_destroy(struct resource_scan *scan);

#endif
