/* Which verb a request to /dev/infiniband/uverbs* is. The kernel has two
 * interfaces: a write of a numbered command, and an ioctl that names an object
 * and a method. One such method carries the commands of the first. */
#ifndef SYSCALLS_LIVE_VERB_DECODE_H
#define SYSCALLS_LIVE_VERB_DECODE_H

#include "syscalls/call_table.h"

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>

/* Older headers lack these two, of Linux 5.12 and 6.17. */
#define METHOD_REG_DMABUF_MR 4
#define METHOD_REG_MR 5

static inline enum verb verb_of_command(uint32_t command) {
  switch (command & ~IB_USER_VERBS_CMD_FLAG_EXTENDED) {
  case IB_USER_VERBS_CMD_REG_MR:
    return VERB_REG_MR;
  case IB_USER_VERBS_CMD_DEREG_MR:
    return VERB_DEREG_MR;
  case IB_USER_VERBS_CMD_CREATE_QP:
    return VERB_CREATE_QP;
  case IB_USER_VERBS_CMD_MODIFY_QP:
    return VERB_MODIFY_QP;
  case IB_USER_VERBS_CMD_DESTROY_QP:
    return VERB_DESTROY_QP;
  case IB_USER_VERBS_CMD_CREATE_CQ:
    return VERB_CREATE_CQ;
  case IB_USER_VERBS_CMD_CREATE_AH:
    return VERB_CREATE_AH;
  default:
    return VERB_OTHER;
  }
}

/* Such a method has the command in its attribute UVERBS_ATTR_WRITE_CMD. */
static inline bool verb_method_carries_command(uint16_t object,
                                               uint16_t method) {
  return object == UVERBS_OBJECT_DEVICE && method == UVERBS_METHOD_INVOKE_WRITE;
}

#define METHOD_OF(object, method) ((uint32_t)(object) << 16 | (method))

static inline enum verb verb_of_method(uint16_t object, uint16_t method) {
  if ((object | method) & UVERBS_ID_NS_MASK)
    return VERB_DRIVER;
  switch (METHOD_OF(object, method)) {
  case METHOD_OF(UVERBS_OBJECT_MR, UVERBS_METHOD_DM_MR_REG):
  case METHOD_OF(UVERBS_OBJECT_MR, METHOD_REG_DMABUF_MR):
  case METHOD_OF(UVERBS_OBJECT_MR, METHOD_REG_MR):
    return VERB_REG_MR;
  case METHOD_OF(UVERBS_OBJECT_MR, UVERBS_METHOD_MR_DESTROY):
    return VERB_DEREG_MR;
  case METHOD_OF(UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE):
    return VERB_CREATE_QP;
  case METHOD_OF(UVERBS_OBJECT_QP, UVERBS_METHOD_QP_DESTROY):
    return VERB_DESTROY_QP;
  case METHOD_OF(UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE):
    return VERB_CREATE_CQ;
  default:
    return VERB_OTHER;
  }
}

#endif
