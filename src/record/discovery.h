/* An inventory for a sampler that has no rounds to follow, on a thread of its
 * own. It finds devices and their counters, and reads no value. */
#ifndef RECORD_DISCOVERY_H
#define RECORD_DISCOVERY_H

#include "sampler/sampler.h"

struct record_discovery;

/* Calls sampler_follow until it is stopped. `sets` are the sampler's. Returns 0
 * or a negative errno. */
int discovery_start(const struct device_options *options, unsigned sets,
                    struct sampler *sampler,
                    struct record_discovery **discovery);

/* Returns whether the sampler has been given every device by the deadline. */
bool discovery_wait_until_ready(struct record_discovery *discovery,
                                uint64_t deadline);

/* Returns false if something still blocks at the deadline. The sampler and the
 * options must then stay alive. */
bool discovery_stop(struct record_discovery *discovery, uint64_t deadline);

#endif
