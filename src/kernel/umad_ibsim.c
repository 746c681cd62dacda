#include "kernel/umad_ibsim.h"

#include "base/clock.h"
#include "base/thread.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#define EXIT_TIME (500 * MILLISECOND)

static void *end_process(void *status) {
  clock_sleep_until(clock_now() + EXIT_TIME);
  _exit(*(int *)status);
}

static void start_timer(int status, void *unused) {
  static int kept;
  pthread_t thread;
  (void)unused;
  kept = status;
  if (thread_start(&thread, "rdma-exit", end_process, &kept) == 0)
    pthread_detach(thread);
}

void umad_ibsim_limit_exit(void) {
  static bool is_done;
  if (!is_done && dlsym(RTLD_DEFAULT, "sim_client_exit") != NULL)
    on_exit(start_timer, NULL);
  is_done = true;
}
