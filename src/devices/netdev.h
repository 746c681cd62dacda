/* The network interfaces behind a port. */
#ifndef DEVICES_NETDEV_H
#define DEVICES_NETDEV_H

#include "base/text_list.h"
#include "devices/read_context.h"

/* The port's own interface, which may be a bond or a VLAN. Leaves the name
 * empty if there is none. May wait for rtnl_lock. Returns 0 or a negative
 * errno. */
int netdev_of_port(const struct read_context *context, char name[IF_NAMESIZE]);

/* Adds the interfaces at the bottom of any bonds and VLANs under `name`, other
 * than virtual functions. Returns 0 or a negative errno. */
int netdev_add_physical(const char *sysfs_root, const char *name,
                        struct text_list *physical);

#endif
