/* The statistics of a network interface, as `ethtool -S` lists them. */
#ifndef KERNEL_ETHTOOL_H
#define KERNEL_ETHTOOL_H

#include <stddef.h>
#include <stdint.h>

#define ETHTOOL_NAME_SIZE 33
#define ETHTOOL_MAX_STATISTICS 65536

/* For one thread. It takes its socket and memory at the first call. */
struct ethtool {
  int fd;
  char *memory;
};

#define ETHTOOL_CLOSED ((struct ethtool){.fd = -1})

void ethtool_close(struct ethtool *ethtool);

/* Fetches the names, which costs less than the values. Returns how many there
 * are, or a negative errno: -EOPNOTSUPP if there are none. Waits for rtnl_lock.
 */
int ethtool_fetch_names(struct ethtool *ethtool, const char *netdev);

/* The same for names and values that belong together. Names come with every
 * fetch, because a change of PFC or of the queue count moves them. */
int ethtool_fetch(struct ethtool *ethtool, const char *netdev);

/* One statistic of the last fetch. */
void ethtool_name(const struct ethtool *ethtool, size_t index,
                  char name[ETHTOOL_NAME_SIZE]);
uint64_t ethtool_value(const struct ethtool *ethtool, size_t index);

#endif
