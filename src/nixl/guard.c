#include "nixl/guard.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>

struct guard_scope {
  sigjmp_buf escape;
  uintptr_t start;
  size_t size;
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int install_status;
static struct sigaction previous;
/* Not _Thread_local: in a loaded module, a thread's first use of that calls
 * malloc, and the handler can run on any thread of the host. */
static pthread_key_t scope_key;

static void pass_on(int number, siginfo_t *info, void *context) {
  bool is_fault = info->si_code > 0;
  if (previous.sa_handler == SIG_IGN && !is_fault)
    return;
  if (previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN) {
    signal(number, SIG_DFL);
    raise(number);
  } else if (previous.sa_flags & SA_SIGINFO) {
    previous.sa_sigaction(number, info, context);
  } else {
    previous.sa_handler(number);
  }
}

static void on_bus_error(int number, siginfo_t *info, void *context) {
  struct guard_scope *scope = pthread_getspecific(scope_key);
  if (scope != NULL && info->si_code > 0 &&
      (uintptr_t)info->si_addr - scope->start < scope->size) {
    /* Saving the mask in sigsetjmp would cost each access a system call. */
    pthread_sigmask(SIG_SETMASK, &((ucontext_t *)context)->uc_sigmask, NULL);
    siglongjmp(scope->escape, 1);
  }
  pass_on(number, info, context);
}

static void install(void) {
  struct sigaction action = {.sa_sigaction = on_bus_error,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
  install_status = -pthread_key_create(&scope_key, NULL);
  if (install_status == 0 && (sigaction(SIGBUS, NULL, &previous) != 0 ||
                              sigaction(SIGBUS, &action, NULL) != 0))
    install_status = -errno;
}

int guard_install(void) {
  pthread_once(&once, install);
  return install_status;
}

bool guard_run(const void *start, size_t size, void (*touch)(void *),
               void *argument) {
  struct guard_scope scope;
  scope.start = (uintptr_t)start;
  scope.size = size;
  if (sigsetjmp(scope.escape, 0) != 0) {
    pthread_setspecific(scope_key, NULL);
    return false;
  }
  if (pthread_setspecific(scope_key, &scope) != 0)
    return false;
  atomic_signal_fence(memory_order_seq_cst);
  touch(argument);
  atomic_signal_fence(memory_order_seq_cst);
  pthread_setspecific(scope_key, NULL);
  return true;
}
