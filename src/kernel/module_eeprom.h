/* The memory of an interface's transceiver, through ethtool's generic netlink
 * family (Linux 5.13). */
#ifndef KERNEL_MODULE_EEPROM_H
#define KERNEL_MODULE_EEPROM_H

#include "kernel/netlink.h"

/* For one thread. It opens at the first read. */
struct module_eeprom {
  struct netlink netlink;
  uint16_t family; /* 0 until it is known */
};

#define MODULE_EEPROM_CLOSED                                                   \
  ((struct module_eeprom){.netlink = NETLINK_CLOSED_FOR(NETLINK_GENERIC)})

/* Reads bytes from one half of a page, in bank 0 at address 0x50. The kernel
 * holds rtnl_lock meanwhile. Returns 0 or a negative errno: -EPERM without
 * CAP_NET_ADMIN, -EOPNOTSUPP if the kernel or the driver cannot, and whatever
 * the driver likes for an empty cage. */
int module_eeprom_read(struct module_eeprom *eeprom, const char *netdev,
                       unsigned page, unsigned offset, uint8_t *bytes,
                       size_t length);

#endif
