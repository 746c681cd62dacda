#include "kernel/counter_names.h"

#include <errno.h>

/* By number, as older headers lack them. */
#define COMMAND_STAT_GET_STATUS 24
#define ATTRIBUTE_IS_ENABLED 95 /* only optional counters have it */

static int parse(const struct nlmsghdr *message, void *context) {
  const struct nldev_sink *sink = context;
  struct attributes attributes = attributes_of_message(message), table, entry;
  if (!attributes_next_nest(&attributes, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS,
                            &table))
    return -ENODATA;
  while (attributes_next_nest(&table, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY,
                              &entry)) {
    const char *name =
        attributes_text(entry, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME);
    uint64_t is_enabled;
    if (!attributes_number(entry, ATTRIBUTE_IS_ENABLED, &is_enabled))
      is_enabled = true;
    if (name != NULL && is_enabled)
      sink->take(name, 0, sink->context);
  }
  return 0;
}

int counter_names_list(struct netlink *netlink, uint32_t device, uint32_t port,
                       struct nldev_sink *sink) {
  struct netlink_request request = {
      (enum rdma_nldev_command)COMMAND_STAT_GET_STATUS, .has_device = true,
      .device = device, .has_port = true, .port = port};
  return netlink_ask(netlink, &request, parse, sink);
}
