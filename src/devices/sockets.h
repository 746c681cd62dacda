/* The sockets that a thread needs to read devices. They open on first use. */
#ifndef DEVICES_SOCKETS_H
#define DEVICES_SOCKETS_H

#include "kernel/ethtool.h"
#include "kernel/module_eeprom.h"
#include "kernel/netlink.h"

struct sockets {
  struct netlink netlink;
  struct ethtool ethtool;
  struct module_eeprom eeprom;
};

#define SOCKETS_CLOSED                                                         \
  ((struct sockets){NETLINK_CLOSED, ETHTOOL_CLOSED, MODULE_EEPROM_CLOSED})

static inline void sockets_close(struct sockets *sockets) {
  netlink_close(&sockets->netlink);
  ethtool_close(&sockets->ethtool);
  netlink_close(&sockets->eeprom.netlink);
}

#endif
