/* The names of a port's hw counters, which RDMA netlink tells without asking
 * the firmware since Linux 5.16. */
#ifndef KERNEL_COUNTER_NAMES_H
#define KERNEL_COUNTER_NAMES_H

#include "kernel/nldev.h"

/* Gives the sink each enabled counter, with the value 0. Returns 0 or a
 * negative errno. */
int counter_names_list(struct netlink *netlink, uint32_t device, uint32_t port,
                       struct nldev_sink *sink);

#endif
