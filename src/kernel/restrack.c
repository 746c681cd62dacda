#include "kernel/restrack.h"

#include "kernel/nldev.h"

#include <string.h>

/* The types of QP below this are the management ones, SMI and GSI. */
#define FIRST_ORDINARY_QP_TYPE 2

#define KIND(name, upper, id)                                                  \
  [OBJECT_##upper] = {                                                         \
      name, RDMA_NLDEV_CMD_RES_##upper##_GET, RDMA_NLDEV_ATTR_RES_##upper,     \
      RDMA_NLDEV_ATTR_RES_##upper##_ENTRY, RDMA_NLDEV_ATTR_RES_##id}

static const struct {
  const char *name;
  enum rdma_nldev_command command;
  unsigned table, entry, id;
} kinds[OBJECT_KINDS] = {
    KIND("ctx", CTX, CTXN),       KIND("pd", PD, PDN),    KIND("cq", CQ, CQN),
    KIND("mr", MR, MRN),          KIND("srq", SRQ, SRQN), KIND("qp", QP, LQPN),
    KIND("cm_id", CM_ID, CM_IDN),
};

const char *restrack_name(enum object_kind kind) { return kinds[kind].name; }

static uint32_t number_or(struct attributes entry, unsigned type,
                          uint32_t otherwise) {
  uint64_t value;
  return attributes_number(entry, type, &value) && value <= UINT32_MAX
             ? (uint32_t)value
             : otherwise;
}

static struct object object_of(struct attributes entry, enum object_kind kind) {
  struct object object = {
      .id = number_or(entry, kinds[kind].id, OBJECT_NO_ID),
      .pd = number_or(entry, RDMA_NLDEV_ATTR_RES_PDN, OBJECT_NO_ID),
      .ctx = number_or(entry, RDMA_NLDEV_ATTR_RES_CTXN, OBJECT_NO_ID),
      .thread = number_or(entry, RDMA_NLDEV_ATTR_RES_PID, 0),
      .port = number_or(entry, RDMA_NLDEV_ATTR_PORT_INDEX, 0),
      .is_kernel =
          attributes_text(entry, RDMA_NLDEV_ATTR_RES_KERN_NAME) != NULL,
  };
  if (kind == OBJECT_MR)
    attributes_number(entry, RDMA_NLDEV_ATTR_RES_MRLEN, &object.bytes);
  /* Every port has a QP 0 and a QP 1, which the kernel files by port. */
  if (kind == OBJECT_QP && number_or(entry, RDMA_NLDEV_ATTR_RES_TYPE,
                                     UINT32_MAX) < FIRST_ORDINARY_QP_TYPE)
    object.id |= object.port << 24;
  return object;
}

int restrack_parse(const struct nlmsghdr *message, void *context) {
  const struct object_sink *sink = context;
  struct attributes attributes = attributes_of_message(message), table, entry;
  if (!attributes_next_nest(&attributes, kinds[sink->kind].table, &table))
    return 0;
  int status = 0;
  for (bool resumed = true;
       status == 0 &&
       attributes_next_nest(&table, kinds[sink->kind].entry, &entry);
       resumed = false) {
    struct object object = object_of(entry, sink->kind);
    status = sink->take(&object, resumed, sink->context);
  }
  return status;
}

int restrack_dump(struct netlink *netlink, uint32_t device,
                  struct object_sink *sink) {
  struct netlink_request request = {kinds[sink->kind].command, .dump = true,
                                    .has_device = true, .device = device,
                                    .driver_details = true};
  return netlink_ask(netlink, &request, restrack_parse, sink);
}

static void take_count(const char *name, uint64_t value, void *context) {
  uint64_t *counts = context;
  for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
    if (strcmp(name, kinds[kind].name) == 0)
      counts[kind] = value;
}

int restrack_count(struct netlink *netlink, uint32_t device,
                   uint64_t counts[OBJECT_KINDS]) {
  for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
    counts[kind] = OBJECT_UNTRACKED;
  return nldev_count_resources(netlink, device,
                               &(struct nldev_sink){take_count, counts});
}
