/* The kernel's lists of RDMA objects and their creators, over netlink. */
#ifndef KERNEL_RESTRACK_H
#define KERNEL_RESTRACK_H

#include "kernel/netlink.h"

enum object_kind {
  OBJECT_CTX,
  OBJECT_PD,
  OBJECT_CQ,
  OBJECT_MR,
  OBJECT_SRQ,
  OBJECT_QP,
  OBJECT_CM_ID,
  OBJECT_KINDS
};

#define OBJECT_BIT(kind) (1U << (kind))
#define ALL_OBJECT_BITS (OBJECT_BIT(OBJECT_KINDS) - 1)

/* As the kernel spells it: "qp", "cm_id". */
const char *restrack_name(enum object_kind kind);

#define OBJECT_NO_ID UINT32_MAX

struct object {
  uint32_t id;  /* a dump ascends by it; old kernels give OBJECT_NO_ID */
  uint32_t pd;  /* the id of its PD, or OBJECT_NO_ID */
  uint32_t ctx; /* of a PD or a CQ; otherwise OBJECT_NO_ID */
  /* The thread that made it; 0 if that has ended or is in no namespace of ours.
   */
  uint32_t thread;
  uint32_t port; /* 0 unless it is bound to one */
  bool is_kernel;
  uint64_t bytes; /* of an MR */
};

struct object_sink {
  enum object_kind kind;
  /* `resumed` marks the first object of a datagram, where the kernel had to
   * find its place again. Returns 0 to go on, or a negative errno. */
  int (*take)(const struct object *object, bool resumed, void *context);
  void *context;
};

/* Lists a device's objects of one kind. A list that changes meanwhile can skip
 * or repeat objects wherever it is resumed. Each QP may cost a firmware
 * command. Returns 0 or a negative errno. */
int restrack_dump(struct netlink *netlink, uint32_t device,
                  struct object_sink *sink);

/* How many objects there are of each kind, without a firmware command. A kind
 * that the kernel does not track gets OBJECT_UNTRACKED. */
#define OBJECT_UNTRACKED UINT64_MAX
int restrack_count(struct netlink *netlink, uint32_t device,
                   uint64_t counts[OBJECT_KINDS]);

/* The parser of a dump. Its context is the sink. */
netlink_handler restrack_parse;

#endif
