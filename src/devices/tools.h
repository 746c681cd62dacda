/* The sockets that a thread needs to read devices. They open on first use. */
#ifndef DEVICES_TOOLS_H
#define DEVICES_TOOLS_H

#include "kernel/ethtool.h"
#include "kernel/netlink.h"

struct tools {
  struct netlink netlink;
  struct ethtool ethtool;
};

#define TOOLS_CLOSED ((struct tools){NETLINK_CLOSED, ETHTOOL_CLOSED})

static inline void tools_close(struct tools *tools) {
  netlink_close(&tools->netlink);
  ethtool_close(&tools->ethtool);
}

#endif
