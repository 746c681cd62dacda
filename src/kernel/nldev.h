/* What RDMA netlink tells of devices and ports. The calls return 0 or a
 * negative errno. */
#ifndef KERNEL_NLDEV_H
#define KERNEL_NLDEV_H

#include "kernel/netlink.h"

#include <net/if.h>

/* Takes one named number of a reply. */
struct nldev_sink {
  void (*take)(const char *name, uint64_t value, void *context);
  void *context;
};

struct nldev_device {
  const char *name;
  uint32_t index; /* survives a rename, but not a new registration */
  uint64_t guid;
};

struct nldev_device_sink {
  void (*take)(const struct nldev_device *device, void *context);
  void *context;
};

int nldev_list_devices(struct netlink *netlink, struct nldev_device_sink *sink);

struct nldev_port {
  /* Takes state, phys_state and, on InfiniBand, lid, sm_lid and lid_mask_count,
   * which are their names in sysfs. May be all zero. */
  struct nldev_sink sink;
  char netdev[IF_NAMESIZE]; /* empty if it has none in our namespace */
};

/* One port query. On most Ethernet drivers it waits for rtnl_lock. */
int nldev_query_port(struct netlink *netlink, uint32_t device, uint32_t number,
                     struct nldev_port *port);

/* Every enabled hw counter of a port, refreshed whatever `lifespan` says. */
int nldev_read_counters(struct netlink *netlink, uint32_t device, uint32_t port,
                        struct nldev_sink *sink);

/* How many objects of each kind a device has: "qp", "cq", and so on. */
int nldev_count_resources(struct netlink *netlink, uint32_t device,
                          struct nldev_sink *sink);

/* The parsers of those four replies. The context is the call's last argument.
 */
netlink_handler nldev_parse_device, nldev_parse_port, nldev_parse_counters,
    nldev_parse_resources;

#endif
