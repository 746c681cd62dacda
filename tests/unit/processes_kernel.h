/* Plays the kernel for one device with one port: its QPs, their threads, and
 * netlink's replies about counter sets. It does what the guest cannot: Linux
 * 6.15, 32-bit counters, and changes at a chosen moment. */
#ifndef PROCESSES_KERNEL_H
#define PROCESSES_KERNEL_H

#include "failing_host.h"

#include "kernel/qp_sets.h"
#include "kernel/restrack.h"
#include "kernel/task.h"

#define MOST_TASKS 100
#define ATTR_OPCOUNTER_ENABLED 104

/* A process with one QP, and maybe a set of that QP alone. */
struct played_task {
  uint32_t pid, job; /* pid 0 is none */
  uint32_t set;      /* 0 is none */
  bool is_skipped, is_too_large;
  uint64_t bytes, drops;
};

static struct played_kernel {
  struct played_task tasks[MOST_TASKS]; /* a QP's number is 1 + its index */
  void (*while_listing)(void);
  int list_error;
  bool is_6_15;
  uint32_t mask, with_optional, enabled; /* the last has a bit for each index */
  unsigned changes;
} kernel;

#define FAKE(type, name, ...)                                                  \
  type __wrap_##name(__VA_ARGS__);                                             \
  type __wrap_##name(__VA_ARGS__)

FAKE(bool, task_has_ended, uint32_t thread) { return thread == 0; }

FAKE(int, task_process, const char *root, uint32_t thread, uint32_t *process) {
  (void)root;
  *process = thread;
  return 0;
}

FAKE(int, task_name, const char *root, uint32_t process, char *name) {
  (void)root, (void)process;
  return !text_copy(name, TASK_NAME_SIZE, "rank");
}

FAKE(int, task_job, const char *root, uint32_t process, char *id) {
  (void)root;
  for (size_t i = 0; i < MOST_TASKS; i++)
    if (kernel.tasks[i].pid == process)
      return !text_format(id, JOB_ID_SIZE, "%u", kernel.tasks[i].job);
  return -ENOENT;
}

FAKE(int, restrack_count, struct netlink *netlink, uint32_t device,
     uint64_t *counts) {
  (void)netlink, (void)device;
  memset(counts, 0, OBJECT_KINDS * sizeof(*counts));
  for (size_t i = 0; i < MOST_TASKS; i++)
    counts[OBJECT_QP] += kernel.tasks[i].pid != 0;
  return 0;
}

FAKE(int, restrack_dump, struct netlink *netlink, uint32_t device,
     struct object_sink *sink) {
  (void)netlink, (void)device;
  int status = kernel.list_error;
  for (uint32_t i = 0; status == 0 && i < MOST_TASKS; i++)
    if (kernel.tasks[i].pid != 0)
      status = sink->take(&(struct object){i + 1, OBJECT_NO_ID, OBJECT_NO_ID,
                                           kernel.tasks[i].pid, .port = 1},
                          false, sink->context);
  if (kernel.while_listing != NULL)
    kernel.while_listing();
  kernel.while_listing = NULL;
  return status;
}

static struct nlmsghdr *begin_reply(void) {
  static _Alignas(struct nlmsghdr) char bytes[4096];
  return mnl_nlmsg_put_header(bytes);
}

static void put_counter(struct nlmsghdr *reply, const char *name,
                        uint64_t value) {
  struct nlattr *entry =
      mnl_attr_nest_start(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);
  mnl_attr_put_strz(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, name);
  mnl_attr_put_u64(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, value);
  mnl_attr_nest_end(reply, entry);
}

static struct nlmsghdr *set_reply(uint32_t index) {
  const struct played_task *task = &kernel.tasks[index];
  struct nlmsghdr *reply = begin_reply();
  struct nlattr *table =
      mnl_attr_nest_start(reply, RDMA_NLDEV_ATTR_STAT_COUNTER);
  struct nlattr *entry =
      mnl_attr_nest_start(reply, RDMA_NLDEV_ATTR_STAT_COUNTER_ENTRY);
  mnl_attr_put_u32(reply, RDMA_NLDEV_ATTR_PORT_INDEX, 1);
  mnl_attr_put_u32(reply, RDMA_NLDEV_ATTR_STAT_COUNTER_ID, task->set);
  mnl_attr_put_u32(reply, RDMA_NLDEV_ATTR_STAT_MODE, RDMA_COUNTER_MODE_AUTO);
  mnl_attr_put_u32(reply, RDMA_NLDEV_ATTR_RES_PID, task->pid);
  struct nlattr *list = mnl_attr_nest_start(reply, RDMA_NLDEV_ATTR_RES_QP);
  struct nlattr *qp = mnl_attr_nest_start(reply, RDMA_NLDEV_ATTR_RES_QP_ENTRY);
  mnl_attr_put_u32(reply, RDMA_NLDEV_ATTR_RES_LQPN, index + 1);
  mnl_attr_nest_end(reply, qp);
  mnl_attr_nest_end(reply, list);
  list = mnl_attr_nest_start(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
  put_counter(reply, "out_of_buffer", (uint32_t)task->drops);
  put_counter(reply, "np_cnp_sent", 0);
  put_counter(reply, "rdma_tx_bytes", task->bytes);
  put_counter(reply, "rdma_rx_bytes", 0);
  mnl_attr_nest_end(reply, list);
  mnl_attr_nest_end(reply, entry);
  mnl_attr_nest_end(reply, table);
  return reply;
}

static int play_dump(netlink_handler *handler, void *context) {
  int status = 0;
  for (uint32_t i = 0; status == 0 && i < MOST_TASKS; i++) {
    const struct played_task *task = &kernel.tasks[i];
    while (task->is_too_large && status == 0)
      status = handler(begin_reply(), context);
    if (status == 0 && task->pid != 0 && task->set != 0 && !task->is_skipped)
      status = handler(set_reply(i), context);
  }
  return status;
}

static struct nlmsghdr *status_reply(void) {
  static const char *const names[] = {"cc_rx_ce_pkts", "cc_rx_cnp_pkts",
                                      "rdma_tx_bytes", "rdma_rx_bytes"};
  struct nlmsghdr *reply = begin_reply();
  struct nlattr *table =
      mnl_attr_nest_start(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
  for (uint32_t i = 0; i < (kernel.is_6_15 ? 4 : 2); i++) {
    struct nlattr *entry =
        mnl_attr_nest_start(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);
    mnl_attr_put_strz(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME,
                      names[i]);
    mnl_attr_put_u32(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX, i);
    mnl_attr_put_u8(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_DYNAMIC,
                    (kernel.enabled >> i) & 1);
    mnl_attr_nest_end(reply, entry);
  }
  mnl_attr_nest_end(reply, table);
  return reply;
}

static int play_change(struct attributes request) {
  struct attributes list, index;
  uint64_t mask = 0, with_optional = 0;
  if (attributes_number(request, ATTR_OPCOUNTER_ENABLED, &with_optional) &&
      !kernel.is_6_15)
    return -EINVAL;
  kernel.changes++;
  if (attributes_number(request, RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK, &mask)) {
    kernel.mask = (uint32_t)mask;
    kernel.with_optional = (uint32_t)with_optional;
  } else if (attributes_next_nest(&request, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS,
                                  &list)) {
    kernel.enabled = 0;
    while (attributes_next_nest(&list, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX,
                                &index))
      kernel.enabled |= 1U << *(const uint32_t *)(const void *)index.next;
  }
  return 0;
}

FAKE(int, netlink_exchange, struct netlink *netlink, struct nlmsghdr *request,
     netlink_handler *handler, void *context) {
  (void)netlink;
  if (request->nlmsg_flags & NLM_F_DUMP)
    return play_dump(handler, context);
  if (RDMA_NL_GET_OP(request->nlmsg_type) == RDMA_NLDEV_CMD_STAT_SET)
    return play_change(attributes_of_message(request));
  if (RDMA_NL_GET_OP(request->nlmsg_type) == RDMA_NLDEV_CMD_STAT_GET_STATUS)
    return handler(status_reply(), context);
  struct nlmsghdr *reply = begin_reply();
  mnl_attr_put_u32(reply, RDMA_NLDEV_ATTR_STAT_MODE, kernel.mask != 0);
  mnl_attr_put_u32(reply, RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK, kernel.mask);
  if (kernel.is_6_15 && kernel.mask != 0)
    mnl_attr_put_u8(reply, ATTR_OPCOUNTER_ENABLED,
                    (uint8_t)kernel.with_optional);
  return handler(reply, context);
}

#endif
