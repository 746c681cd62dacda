#include "kernel/verbs.h"

#include "base/util.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <string.h>

static struct ibv_context *open_context(const char *name, int *status) {
  struct ibv_context *context = NULL;
  struct ibv_device **devices = ibv_get_device_list(NULL);
  *status = -ENODEV;
  if (devices == NULL)
    return NULL;
  for (struct ibv_device **device = devices; *device != NULL; device++)
    if (strcmp(ibv_get_device_name(*device), name) == 0) {
      context = ibv_open_device(*device);
      *status = errno > 0 ? -errno : -EIO;
      break;
    }
  ibv_free_device_list(devices);
  return context;
}

int verbs_active_mtu(const char *device, unsigned port, uint64_t *bytes) {
  int status;
  if (port > UINT8_MAX)
    return -ENODATA;
  struct ibv_context *context = open_context(device, &status);
  if (context == NULL)
    return status;

  struct ibv_port_attr attributes = {0};
  status = ibv_query_port(context, (uint8_t)port, &attributes);
  ibv_close_device(context);
  if (status != 0)
    return status > 0 ? -status : -EIO;
  if (attributes.active_mtu < IBV_MTU_256 ||
      attributes.active_mtu > IBV_MTU_4096)
    return -ENODATA;
  *bytes = UINT64_C(128) << attributes.active_mtu;
  return 0;
}

int verbs_limits(const char *device, uint64_t limits[LIMIT_COUNT]) {
  int status;
  struct ibv_context *context = open_context(device, &status);
  if (context == NULL)
    return status;

  struct ibv_device_attr attributes = {0};
  status = ibv_query_device(context, &attributes);
  ibv_close_device(context);
  if (status != 0)
    return status > 0 ? -status : -EIO;
  limits[LIMIT_CQ] = (uint64_t)MAX_OF(attributes.max_cq, 0);
  limits[LIMIT_MR] = (uint64_t)MAX_OF(attributes.max_mr, 0);
  limits[LIMIT_PD] = (uint64_t)MAX_OF(attributes.max_pd, 0);
  limits[LIMIT_QP] = (uint64_t)MAX_OF(attributes.max_qp, 0);
  limits[LIMIT_SRQ] = (uint64_t)MAX_OF(attributes.max_srq, 0);
  return 0;
}
