/* Charges one device's traffic to instances, in two ways: by the kernel's
 * per-QP counter sets, and by who was alone on a port. The calls block as long
 * as the device does. */
#ifndef PROCESSES_DEVICE_TRAFFIC_H
#define PROCESSES_DEVICE_TRAFFIC_H

#include "devices/sockets.h"
#include "processes/options.h"
#include "processes/scan_result.h"

struct device_traffic;

/* With `takes_history`, totals start at the values of the sets that exist, and
 * otherwise at 0. The options must outlive it. Returns NULL without memory. */
struct device_traffic *
device_traffic_create(const struct processes_options *options,
                      bool takes_history);

/* Call it before the device's QPs are listed. It keeps a copy of the device for
 * as long as `version` stays. Returns false without memory. */
bool device_traffic_begin(struct device_traffic *traffic,
                          const struct device *device, uint64_t version,
                          struct sockets *sockets);

/* Call it right after scan_result_add of the lists, if that of QPs is whole. */
void device_traffic_charge(struct device_traffic *traffic,
                           struct sockets *sockets, struct scan_result *result,
                           const struct objects lists[OBJECT_KINDS]);

/* Call it instead for any other scan. Takes NULL too. */
void device_traffic_skip(struct device_traffic *traffic);

/* Takes NULL too. */
void device_traffic_destroy(struct device_traffic *traffic);

#endif
