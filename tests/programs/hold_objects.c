/* Holds RDMA objects on the first device, as lines on standard input ask:
 *
 *   qp N, cq N, pd N, srq N   make N of them
 *   mr BYTES                  register one region
 *   thread LINE               do LINE in a thread, which then ends
 *   worker LINE               the same in a thread, named worker, that stays
 *   churn N                   keep replacing N small regions, oldest first
 *
 * It starts with a context, a PD and a CQ, answers each line with "done", and
 * exits at the end of the input. Its argument becomes its name. */
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq *cq;

static void *must(void *result) {
  if (result == NULL) {
    perror("hold_objects");
    exit(1);
  }
  return result;
}

static void answer(void) {
  puts("done");
  fflush(stdout);
}

static void make_one(const char *line) {
  struct ibv_qp_init_attr qp = {.send_cq = cq,
                                .recv_cq = cq,
                                .cap = {1, 1, 1, 1, 0},
                                .qp_type = IBV_QPT_RC};
  struct ibv_srq_init_attr srq = {.attr = {.max_wr = 1, .max_sge = 1}};
  if (strncmp(line, "qp ", 3) == 0)
    must(ibv_create_qp(pd, &qp));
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
