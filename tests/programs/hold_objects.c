/* Holds RDMA objects, as lines on standard input ask:
 *
 *   hold_objects NAME [DEVICE]
 *
 *   qp N, cq N, pd N, srq N   make N of them
 *   mr BYTES                  register one region
 *   init N                    make N QPs, and move them to INIT on port 1
 *   pair                      connect two new QPs to each other
 *   write N                   send N times 16 KiB over that pair
 *   stream, stop              begin and end doing so without a pause
 *   close                     destroy the pair
 *   thread LINE               do LINE in a thread, which then ends
 *   worker LINE               the same in a thread, named worker, that stays
 *   churn N                   keep replacing N small regions, oldest first
 *
 * It starts with a context, a PD and a CQ, answers each line with "done", and
 * exits at the end of the input. It takes NAME as its name, and the first
 * device unless it is given one. */
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_qp *pair[2];
static struct ibv_mr *message;
static atomic_bool is_streaming;

static void *must(void *result) {
  if (result == NULL) {
    perror("hold_objects");
    exit(1);
  }
  return result;
}

static void check(int status) { must(status == 0 ? context : NULL); }

static void answer(void) {
  puts("done");
  fflush(stdout);
}

static struct ibv_qp *make_qp(void) {
  struct ibv_qp_init_attr qp = {.send_cq = cq,
                                .recv_cq = cq,
                                .cap = {1, 1, 1, 1, 0},
                                .qp_type = IBV_QPT_RC};
  return must(ibv_create_qp(pd, &qp));
}

static struct ibv_qp *make_qp_in_init(void) {
  struct ibv_qp *qp = make_qp();
  struct ibv_qp_attr init = {.qp_state = IBV_QPS_INIT,
                             .port_num = 1,
                             .qp_access_flags = IBV_ACCESS_REMOTE_WRITE};
  check(ibv_modify_qp(qp, &init,
                      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
                          IBV_QP_ACCESS_FLAGS));
  return qp;
}

static void connect_qp(struct ibv_qp *qp, uint32_t peer) {
  struct ibv_qp_attr to = {
      .qp_state = IBV_QPS_RTR,
      .path_mtu = IBV_MTU_1024,
      .dest_qp_num = peer,
      .ah_attr = {.is_global = 1,
                  .port_num = 1,
                  .grh = {.sgid_index = 1, .hop_limit = 1}},
      .retry_cnt = 7};
  check(ibv_query_gid(context, 1, 1, &to.ah_attr.grh.dgid));
  check(ibv_modify_qp(qp, &to,
                      IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
                          IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER));
  to.qp_state = IBV_QPS_RTS;
  check(ibv_modify_qp(qp, &to,
                      IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                          IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                          IBV_QP_MAX_QP_RD_ATOMIC));
}

static void make_pair(void) {
  static char memory[16384];
  if (message == NULL)
    message =
        must(ibv_reg_mr(pd, memory, sizeof(memory),
                        IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
  pair[0] = make_qp_in_init();
  pair[1] = make_qp_in_init();
  connect_qp(pair[0], pair[1]->qp_num);
  connect_qp(pair[1], pair[0]->qp_num);
}

static void write_once(void) {
  struct ibv_sge piece = {(uintptr_t)message->addr, (uint32_t)message->length,
                          message->lkey};
  struct ibv_send_wr *bad, request = {.sg_list = &piece,
                                      .num_sge = 1,
                                      .opcode = IBV_WR_RDMA_WRITE,
                                      .send_flags = IBV_SEND_SIGNALED,
                                      .wr.rdma = {piece.addr, message->rkey}};
  struct ibv_wc completion;
  check(ibv_post_send(pair[0], &request, &bad));
  while (ibv_poll_cq(cq, 1, &completion) == 0)
    usleep(1000);
  check((int)completion.status);
}

static void *stream(void *unused) {
  while (is_streaming)
    write_once();
  return unused;
}

/* Returns false if the line is not about the pair. */
static bool use_pair(const char *line) {
  static pthread_t streamer;
  if (strcmp(line, "pair\n") == 0) {
    make_pair();
  } else if (strcmp(line, "stream\n") == 0) {
    is_streaming = true;
    check(pthread_create(&streamer, NULL, stream, NULL));
  } else if (strcmp(line, "stop\n") == 0) {
    is_streaming = false;
    check(pthread_join(streamer, NULL));
  } else if (strcmp(line, "close\n") == 0) {
    check(ibv_destroy_qp(pair[0]) | ibv_destroy_qp(pair[1]));
  } else {
    return false;
  }
  return true;
}

static void make_one(const char *line) {
  struct ibv_srq_init_attr srq = {.attr = {.max_wr = 1, .max_sge = 1}};
  if (strncmp(line, "qp ", 3) == 0)
    make_qp();
  else if (strncmp(line, "init ", 5) == 0)
    make_qp_in_init();
  else if (strncmp(line, "write ", 6) == 0)
    write_once();
  else if (strncmp(line, "cq ", 3) == 0)
    must(ibv_create_cq(context, 1, NULL, NULL, 0));
  else if (strncmp(line, "pd ", 3) == 0)
    must(ibv_alloc_pd(context));
  else
    must(ibv_create_srq(pd, &srq));
}

static size_t number_in(const char *line) {
  return strtoul(must(strchr(line, ' ')), NULL, 10);
}

static void *make(void *line) {
  if (use_pair(line))
    return NULL;
  size_t number = number_in(line);
  if (strncmp(line, "mr ", 3) == 0)
    must(ibv_reg_mr(pd, must(calloc(1, number)), number, 0));
  else
    while (number-- > 0)
      make_one(line);
  return NULL;
}

static void *make_and_stay(void *line) {
  prctl(PR_SET_NAME, "worker");
  make(line);
  answer();
  for (;;)
    pause();
  return NULL;
}

static void *churn(void *line) {
  static char memory[64];
  size_t count = number_in(line);
  struct ibv_mr **regions = must(calloc(count, sizeof(struct ibv_mr *)));
  for (size_t i = 0;; i++) {
    if (i == count)
      answer();
    if (i >= count)
      ibv_dereg_mr(regions[i % count]);
    regions[i % count] = must(ibv_reg_mr(pd, memory, sizeof(memory), 0));
  }
  return NULL;
}

int main(int argc, char **argv) {
  if (argc > 1)
    prctl(PR_SET_NAME, argv[1]);
  struct ibv_device **devices = must(ibv_get_device_list(NULL));
  while (argc > 2 && *devices != NULL && strcmp((*devices)->name, argv[2]) != 0)
    devices++;
  context = must(ibv_open_device(must(devices[0])));
  pd = must(ibv_alloc_pd(context));
  cq = must(ibv_create_cq(context, 1, NULL, NULL, 0));
  answer();

  for (char line[64]; fgets(line, sizeof(line), stdin) != NULL;) {
    pthread_t thread;
    if (strncmp(line, "worker ", 7) == 0) {
      pthread_create(&thread, NULL, make_and_stay, must(strdup(line + 7)));
    } else if (strncmp(line, "churn ", 6) == 0) {
      pthread_create(&thread, NULL, churn, must(strdup(line)));
    } else if (strncmp(line, "thread ", 7) == 0) {
      pthread_create(&thread, NULL, make, line + 7);
      pthread_join(thread, NULL);
      answer();
    } else {
      make(line);
      answer();
    }
  }
  return 0;
}
