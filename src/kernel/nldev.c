#include "kernel/nldev.h"

#include "base/util.h"

#include <errno.h>
#include <string.h>

int nldev_parse_device(const struct nlmsghdr *message, void *context) {
  const struct nldev_device_sink *sink = context;
  struct attributes attributes = attributes_of_message(message);
  struct nldev_device device = {
      .name = attributes_text(attributes, RDMA_NLDEV_ATTR_DEV_NAME)};
  uint64_t index;
  if (device.name != NULL &&
      attributes_number(attributes, RDMA_NLDEV_ATTR_DEV_INDEX, &index)) {
    device.index = (uint32_t)index;
    attributes_number(attributes, RDMA_NLDEV_ATTR_NODE_GUID, &device.guid);
    sink->take(&device, sink->context);
  }
  return 0;
}

int nldev_list_devices(struct netlink *netlink,
                       struct nldev_device_sink *sink) {
  struct netlink_request request = {RDMA_NLDEV_CMD_GET, .dump = true};
  return netlink_ask(netlink, &request, nldev_parse_device, sink);
}

int nldev_parse_port(const struct nlmsghdr *message, void *context) {
  static const struct {
    unsigned type;
    const char *name;
  } fields[] = {
      {RDMA_NLDEV_ATTR_PORT_STATE, "state"},
      {RDMA_NLDEV_ATTR_PORT_PHYS_STATE, "phys_state"},
      {RDMA_NLDEV_ATTR_LID, "lid"},
      {RDMA_NLDEV_ATTR_SM_LID, "sm_lid"},
      {RDMA_NLDEV_ATTR_LMC, "lid_mask_count"},
  };
  struct nldev_port *port = context;
  struct attributes attributes = attributes_of_message(message);
  for (size_t i = 0; port->sink.take != NULL && i < COUNT_OF(fields); i++) {
    uint64_t value;
    if (attributes_number(attributes, fields[i].type, &value))
      port->sink.take(fields[i].name, value, port->sink.context);
  }
  const char *netdev = attributes_text(attributes, RDMA_NLDEV_ATTR_NDEV_NAME);
  text_copy(port->netdev, sizeof(port->netdev), netdev != NULL ? netdev : "");
  return 0;
}

static int ask_port(struct netlink *netlink, enum rdma_nldev_command command,
                    uint32_t device, uint32_t port, netlink_handler *handler,
                    void *context) {
  struct netlink_request request = {command, .has_device = true,
                                    .device = device, .has_port = true,
                                    .port = port};
  return netlink_ask(netlink, &request, handler, context);
}

int nldev_query_port(struct netlink *netlink, uint32_t device, uint32_t number,
                     struct nldev_port *port) {
  return ask_port(netlink, RDMA_NLDEV_CMD_PORT_GET, device, number,
                  nldev_parse_port, port);
}

/* The attribute types of a table whose entries are a name and a number. */
struct table_types {
  unsigned table, entry, name, value;
};

static int parse_table(const struct nlmsghdr *message, struct table_types types,
                       const struct nldev_sink *sink) {
  struct attributes attributes = attributes_of_message(message), table, entry;
  if (!attributes_next_nest(&attributes, types.table, &table))
    return -ENODATA;
  while (attributes_next_nest(&table, types.entry, &entry)) {
    const char *name = attributes_text(entry, types.name);
    uint64_t value;
    if (name != NULL && attributes_number(entry, types.value, &value))
      sink->take(name, value, sink->context);
  }
  return 0;
}

int nldev_parse_counters(const struct nlmsghdr *message, void *context) {
  struct table_types types = {RDMA_NLDEV_ATTR_STAT_HWCOUNTERS,
                              RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY,
                              RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME,
                              RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE};
  return parse_table(message, types, context);
}

int nldev_read_counters(struct netlink *netlink, uint32_t device, uint32_t port,
                        struct nldev_sink *sink) {
  return ask_port(netlink, RDMA_NLDEV_CMD_STAT_GET, device, port,
                  nldev_parse_counters, sink);
}

int nldev_parse_resources(const struct nlmsghdr *message, void *context) {
  struct table_types types = {RDMA_NLDEV_ATTR_RES_SUMMARY,
                              RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY,
                              RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME,
                              RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR};
  return parse_table(message, types, context);
}

/* Not a dump, which would ignore the request for driver details. Kernels that
 * predate that attribute skip it. */
int nldev_count_resources(struct netlink *netlink, uint32_t device,
                          struct nldev_sink *sink) {
  struct netlink_request request = {RDMA_NLDEV_CMD_RES_GET, .has_device = true,
                                    .device = device, .driver_details = true};
  return netlink_ask(netlink, &request, nldev_parse_resources, sink);
}
