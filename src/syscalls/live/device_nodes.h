/* The numbers of /dev/infiniband/uverbs* and rdma_cm. They come from sysfs,
 * which has them even where /dev does not, and never asks a driver. */
#ifndef SYSCALLS_LIVE_DEVICE_NODES_H
#define SYSCALLS_LIVE_DEVICE_NODES_H

#include "syscalls/call_table.h"

struct device_node {
  uint32_t number; /* in the kernel's form: major << 20 | minor */
  uint32_t kind;   /* CALL_VERBS or CALL_CM */
};

/* All zero is an empty list. */
struct device_nodes {
  struct device_node *items;
  size_t count;
  size_t capacity;
};

/* Replaces the list. A host without RDMA has none. Returns 0, or the negative
 * errno of the first failure, with whatever else could be read. */
int device_nodes_read(struct device_nodes *nodes, const char *sysfs_root);

bool device_nodes_has(const struct device_nodes *nodes,
                      struct device_node node);

void device_nodes_free(struct device_nodes *nodes);

#endif
