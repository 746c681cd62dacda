#include "kernel/qp_sets.h"

#include <errno.h>
#include <string.h>

/* RDMA_NLDEV_ATTR_STAT_OPCOUNTER_ENABLED, which older headers lack. */
#define ATTR_OPCOUNTER_ENABLED 104
/* A socket's first datagram is small, so one may be empty before a large set.
 */
#define MOST_EMPTY_MESSAGES 3

struct stat_request {
  _Alignas(struct nlmsghdr) char bytes[128 + 8 * OPTIONAL_COUNTER_LIMIT];
};

/* Port 0 is none. */
static struct nlmsghdr *begin(struct stat_request *request,
                              enum rdma_nldev_command command, unsigned flags,
                              uint32_t device, uint32_t port) {
  *request = (struct stat_request){0};
  struct nlmsghdr *message = mnl_nlmsg_put_header(request->bytes);
  message->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
  message->nlmsg_flags = (uint16_t)(NLM_F_REQUEST | flags);
  mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_DEV_INDEX, device);
  if (port != 0)
    mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, port);
  return message;
}

static void put_resource(struct nlmsghdr *message) {
  mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_QP);
}

static bool get_u32(struct attributes attributes, unsigned type,
                    uint32_t *result) {
  uint64_t value;
  if (!attributes_number(attributes, type, &value) || value > UINT32_MAX)
    return false;
  *result = (uint32_t)value;
  return true;
}

/* Empty if there is none. */
static struct attributes nest_of(struct attributes attributes, unsigned type) {
  struct attributes nest = {attributes.end, attributes.end};
  attributes_next_nest(&attributes, type, &nest);
  return nest;
}

bool qp_set_next_qp(struct attributes *qps, uint32_t *number) {
  for (struct attributes entry;
       attributes_next_nest(qps, RDMA_NLDEV_ATTR_RES_QP_ENTRY, &entry);)
    if (get_u32(entry, RDMA_NLDEV_ATTR_RES_LQPN, number))
      return true;
  return false;
}

bool qp_set_next_counter(struct attributes *counters, const char **name,
                         uint64_t *value) {
  for (struct attributes entry; attributes_next_nest(
           counters, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY, &entry);) {
    *name = attributes_text(entry, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME);
    if (*name != NULL &&
        attributes_number(entry, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE,
                          value))
      return true;
  }
  return false;
}

static bool is_automatic(struct attributes attributes) {
  uint32_t mode;
  return get_u32(attributes, RDMA_NLDEV_ATTR_STAT_MODE, &mode) &&
         mode == RDMA_COUNTER_MODE_AUTO;
}

int qp_sets_parse(const struct nlmsghdr *message, void *context) {
  struct qp_set_sink *sink = context;
  struct attributes table =
      nest_of(attributes_of_message(message), RDMA_NLDEV_ATTR_STAT_COUNTER);
  int status = 0;
  sink->empty_messages++;
  for (struct attributes entry;
       status == 0 &&
       attributes_next_nest(&table, RDMA_NLDEV_ATTR_STAT_COUNTER_ENTRY,
                            &entry);) {
    uint32_t type;
    struct qp_set set = {
        .is_automatic = is_automatic(entry),
        .has_type = get_u32(entry, RDMA_NLDEV_ATTR_RES_TYPE, &type),
        .qps = nest_of(entry, RDMA_NLDEV_ATTR_RES_QP),
        .counters = nest_of(entry, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS),
    };
    get_u32(entry, RDMA_NLDEV_ATTR_RES_PID, &set.thread);
    if (!get_u32(entry, RDMA_NLDEV_ATTR_PORT_INDEX, &set.port) ||
        !get_u32(entry, RDMA_NLDEV_ATTR_STAT_COUNTER_ID, &set.id))
      return -EBADMSG;
    sink->empty_messages = 0;
    status = sink->take(&set, sink->context);
  }
  return sink->empty_messages > MOST_EMPTY_MESSAGES ? -EMSGSIZE : status;
}

int qp_sets_dump(struct netlink *netlink, uint32_t device,
                 struct qp_set_sink *sink) {
  struct stat_request request;
  struct nlmsghdr *message =
      begin(&request, RDMA_NLDEV_CMD_STAT_GET, NLM_F_DUMP, device, 0);
  put_resource(message);
  return netlink_exchange(netlink, message, qp_sets_parse, sink);
}

int qp_sets_parse_binding(const struct nlmsghdr *message, void *context) {
  struct qp_binding *binding = context;
  struct attributes attributes = attributes_of_message(message);
  uint32_t mask = 0, with_optional = 0;
  if (is_automatic(attributes))
    get_u32(attributes, RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK, &mask);
  binding->by_thread = (mask & RDMA_COUNTER_MASK_PID) != 0;
  binding->by_type = (mask & RDMA_COUNTER_MASK_QP_TYPE) != 0;
  binding->has_optional_switch =
      get_u32(attributes, ATTR_OPCOUNTER_ENABLED, &with_optional);
  binding->with_optional = with_optional != 0;
  return 0;
}

int qp_sets_get_binding(struct netlink *netlink, uint32_t device, uint32_t port,
                        struct qp_binding *binding) {
  struct stat_request request;
  struct nlmsghdr *message =
      begin(&request, RDMA_NLDEV_CMD_STAT_GET, 0, device, port);
  put_resource(message);
  mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_STAT_MODE, RDMA_COUNTER_MODE_AUTO);
  *binding = (struct qp_binding){0};
  return netlink_exchange(netlink, message, qp_sets_parse_binding, binding);
}

static int send_binding(struct netlink *netlink, uint32_t device, uint32_t port,
                        struct qp_binding binding) {
  struct stat_request request;
  struct nlmsghdr *message =
      begin(&request, RDMA_NLDEV_CMD_STAT_SET, 0, device, port);
  put_resource(message);
  mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_STAT_MODE, RDMA_COUNTER_MODE_AUTO);
  mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK,
                   (binding.by_thread ? RDMA_COUNTER_MASK_PID : 0) |
                       (binding.by_type ? RDMA_COUNTER_MASK_QP_TYPE : 0));
  if (binding.with_optional)
    mnl_attr_put_u8(message, ATTR_OPCOUNTER_ENABLED, 1);
  /* STAT_SET always has a reply, so it needs no acknowledgement. */
  return netlink_exchange(netlink, message, NULL, NULL);
}

int qp_sets_set_binding(struct netlink *netlink, uint32_t device, uint32_t port,
                        struct qp_binding binding) {
  int status = send_binding(netlink, device, port, binding);
  if (status != -EINVAL || !binding.with_optional)
    return status;
  binding.with_optional = false;
  return send_binding(netlink, device, port, binding);
}

static bool is_wanted(const struct optional_counters *counters,
                      const char *name) {
  for (const char *const *wanted = counters->wanted;
       name != NULL && *wanted != NULL; wanted++)
    if (strcmp(*wanted, name) == 0)
      return true;
  return false;
}

int qp_sets_parse_optional(const struct nlmsghdr *message, void *context) {
  struct optional_counters *counters = context;
  struct attributes table =
      nest_of(attributes_of_message(message), RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
  for (struct attributes entry; attributes_next_nest(
           &table, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY, &entry);) {
    uint32_t is_enabled;
    if (!get_u32(entry, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_DYNAMIC, &is_enabled))
      continue;
    if (is_wanted(counters,
                  attributes_text(entry,
                                  RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME))) {
      counters->offered++;
      counters->disabled += !is_enabled;
    } else if (!is_enabled) {
      continue;
    }
    /* A list with one left out would switch that one off. */
    if (counters->count == OPTIONAL_COUNTER_LIMIT)
      return -E2BIG;
    if (!get_u32(entry, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX,
                 &counters->indices[counters->count++]))
      return -EBADMSG;
  }
  return 0;
}

int qp_sets_get_optional(struct netlink *netlink, uint32_t device,
                         uint32_t port, struct optional_counters *counters) {
  struct stat_request request;
  *counters = (struct optional_counters){.wanted = counters->wanted};
  return netlink_exchange(
      netlink, begin(&request, RDMA_NLDEV_CMD_STAT_GET_STATUS, 0, device, port),
      qp_sets_parse_optional, counters);
}

int qp_sets_set_optional(struct netlink *netlink, uint32_t device,
                         uint32_t port,
                         const struct optional_counters *counters) {
  struct stat_request request;
  struct nlmsghdr *message =
      begin(&request, RDMA_NLDEV_CMD_STAT_SET, 0, device, port);
  struct nlattr *list =
      mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
  for (size_t i = 0; i < counters->count; i++)
    mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX,
                     counters->indices[i]);
  mnl_attr_nest_end(message, list);
  return netlink_exchange(netlink, message, NULL, NULL);
}
