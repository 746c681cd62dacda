/* The sockets that a thread needs to read devices. They open on first use. */
#ifndef DEVICES_SOCKETS_H
#define DEVICES_SOCKETS_H

#include "kernel/ethtool.h"
#include "kernel/netlink.h"

struct sockets {
  struct netlink netlink;
  struct ethtool ethtool;
};

#define SOCKETS_CLOSED ((struct sockets){NETLINK_CLOSED, ETHTOOL_CLOSED})

static inline void sockets_close(struct sockets *sockets) {
  netlink_close(&sockets->netlink);
  ethtool_close(&sockets->ethtool);
}

#endif
