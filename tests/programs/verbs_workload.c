/* Calls known verbs on rxe0. Tests run a copy under a name of their own. Each
 * mode says "ready", and goes on once its input has ended.
 *
 *   verbs_workload ioctl       the calls of call_verbs, as libibverbs makes
 * them verbs_workload write       the same, as it does on a kernel without
 * ioctls verbs_workload idle COUNT  that many threads wait in rdma_cm for an
 * event
 */
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_cm.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition)
#define IPV4_GID_INDEX 1

static bool has_ioctls = true;

static void check(bool holds, const char *condition) {
  if (!holds) {
    perror(condition);
    exit(EXIT_FAILURE);
  }
}

/* libibverbs calls this one in place of the C library's. */
__attribute__((visibility("default"))) int ioctl(int fd, unsigned long request,
                                                 ...) {
  va_list arguments;
  va_start(arguments, request);
  void *argument = va_arg(arguments, void *);
  va_end(arguments);
  if (has_ioctls || request != RDMA_VERBS_IOCTL)
    return (int)syscall(SYS_ioctl, fd, request, argument);
  errno = ENOTTY;
  return -1;
}

static void await_input(void) {
  puts("ready");
  fflush(stdout);
  while (getchar() != EOF)
    continue;
}

/* For methods that soft-RoCE lacks, so that libibverbs would not try them. */
static void fail_method(struct ibv_context *context, uint16_t object,
                        uint16_t method) {
  struct ib_uverbs_ioctl_hdr header = {
      .length = sizeof(header), .object_id = object, .method_id = method};
  CHECK(syscall(SYS_ioctl, context->cmd_fd, RDMA_VERBS_IOCTL, &header) < 0);
}

static void use_memory(struct ibv_pd *pd) {
  static char memory[8192];
  for (int i = 0; i < 11; i++) {
    struct ibv_mr *mr =
        ibv_reg_mr(pd, memory, sizeof(memory), IBV_ACCESS_LOCAL_WRITE);
    CHECK(mr != NULL && (i >= 9 || ibv_dereg_mr(mr) == 0));
  }
  CHECK(ibv_reg_mr(pd, NULL, sizeof(memory), IBV_ACCESS_LOCAL_WRITE) == NULL);
  fail_method(pd->context, UVERBS_OBJECT_MR, UVERBS_METHOD_REG_DMABUF_MR);
}

static void use_queues(struct ibv_pd *pd) {
  struct ibv_qp_init_attr shape = {.qp_type = IBV_QPT_RC,
                                   .cap = {1, 1, 1, 1, 0}};
  shape.send_cq = ibv_create_cq(pd->context, 4, NULL, NULL, 0);
  shape.recv_cq = ibv_create_cq(pd->context, 4, NULL, NULL, 0);
  CHECK(shape.send_cq != NULL && shape.recv_cq != NULL);
  for (int i = 0; i < 7; i++) {
    struct ibv_qp *qp = ibv_create_qp(pd, &shape);
    struct ibv_qp_attr state = {.qp_state = IBV_QPS_RTS, .port_num = 1};
    CHECK(qp != NULL && ibv_modify_qp(qp, &state, IBV_QP_STATE) != 0);
    state.qp_state = IBV_QPS_INIT;
    CHECK(ibv_modify_qp(qp, &state,
                        IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
                            IBV_QP_ACCESS_FLAGS) == 0);
    CHECK(i >= 5 || ibv_destroy_qp(qp) == 0);
  }
}

/* Calls, with failures in brackets: reg_mr 13 (2), dereg_mr 9, create_cq 2,
 * create_qp 7, modify_qp 14 (7), destroy_qp 5, create_ah 3, driver 4 (4). */
static void call_verbs(void) {
  struct ibv_device **device = ibv_get_device_list(NULL);
  while (device != NULL && *device != NULL &&
         strcmp((*device)->name, "rxe0") != 0)
    device++;
  CHECK(device != NULL && *device != NULL);
  struct ibv_context *context = ibv_open_device(*device);
  struct ibv_pd *pd = context != NULL ? ibv_alloc_pd(context) : NULL;
  CHECK(pd != NULL);
  use_memory(pd);
  use_queues(pd);

  struct ibv_ah_attr address = {
      .is_global = 1,
      .port_num = 1,
      .grh = {.sgid_index = IPV4_GID_INDEX, .hop_limit = 1}};
  CHECK(ibv_query_gid(context, 1, IPV4_GID_INDEX, &address.grh.dgid) == 0);
  for (int i = 0; i < 3; i++) {
    CHECK(ibv_create_ah(pd, &address) != NULL);
    fail_method(context, 1 << UVERBS_ID_NS_SHIFT, (uint16_t)i);
  }
  fail_method(context, UVERBS_OBJECT_DEVICE, 1 << UVERBS_ID_NS_SHIFT);
}

static void *wait_for_event(void *unused) {
  struct rdma_ucm_event_resp event;
  struct {
    struct rdma_ucm_cmd_hdr header;
    struct rdma_ucm_get_event body;
  } request = {
      {RDMA_USER_CM_CMD_GET_EVENT, sizeof(request.body), sizeof(event)},
      {(uintptr_t)&event}};
  int fd = open("/dev/infiniband/rdma_cm", O_RDWR);
  CHECK(fd >= 0 && write(fd, &request, sizeof(request)) > 0);
  return unused;
}

int main(int argc, char **argv) {
  if (argc == 3 && strcmp(argv[1], "idle") == 0) {
    pthread_t thread;
    for (long i = strtol(argv[2], NULL, 10); i > 0; i--)
      CHECK(pthread_create(&thread, NULL, wait_for_event, NULL) == 0);
    await_input();
    return 0;
  }
  if (argc != 2)
    return 2;
  has_ioctls = strcmp(argv[1], "write") != 0;
  await_input();
  call_verbs();
  return 0;
}
