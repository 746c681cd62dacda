#include "syscalls/live/live_calls.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/log.h"
#include "base/module.h"
#include "base/retry.h"
#include "base/thread.h"
#include "syscalls/live/call_instances.h"
#include "syscalls/live/device_nodes.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

/* Devices and live names are listed every interval, within these bounds. */
#define MIN_PERIOD (100 * MILLISECOND)
#define MAX_PERIOD (10 * SECOND)

#define ERROR_SIZE 600

struct live_calls {
  const struct live_calls_options *options;
  const char *sysfs_root;
  uint64_t period;
  struct module module;
  pthread_t thread;
  int stop_fd; /* wakes the thread */
  atomic_bool stopping;
  atomic_bool counting; /* set once the instances may be reported */

  /* The rest is the thread's. */
  const struct tracer_module *bpf;
  struct tracer *tracer;
  struct tracer_memory memory;
  struct call_instances *instances;
  struct device_nodes known, found;
  bool users_found; /* for the devices in `known` */
  struct retry devices_retry, scan_retry;
};

static void log_off(const char *cause) {
  log_error("<Syscalls> is off: %s.", cause);
}

/* Logs the first failure in a row, and the end of the row. */
static void note_result(struct retry *retry, const char *job, int status) {
  if (status != 0 && retry_failed(retry, clock_now()))
    log_warning("<Syscalls> cannot %s: %s.", job, error_text(status));
  else if (status == 0 && retry_succeeded(retry))
    log_notice("<Syscalls> can %s again.", job);
}

static int remove_old_devices(struct live_calls *live) {
  struct device_nodes *known = &live->known;
  for (size_t i = known->count; i-- > 0;) {
    if (device_nodes_has(&live->found, known->items[i]))
      continue;
    int status = live->bpf->set_device(live->tracer, known->items[i].number,
                                       CALL_UNCOUNTED);
    if (status != 0)
      return status;
    known->items[i] = known->items[--known->count];
  }
  return 0;
}

static int add_new_devices(struct live_calls *live) {
  struct device_nodes *known = &live->known;
  for (size_t i = 0; i < live->found.count; i++) {
    struct device_node node = live->found.items[i];
    if (device_nodes_has(known, node))
      continue;
    int status = array_reserve(&known->items, &known->capacity,
                               known->count + 1, sizeof(node));
    if (status == 0)
      status = live->bpf->set_device(live->tracer, node.number, node.kind);
    if (status != 0)
      return status;
    known->items[known->count++] = node;
    live->users_found = false;
  }
  return 0;
}

/* A list that is incomplete can add devices, but proves none gone. */
static int update_devices(struct live_calls *live) {
  int status = device_nodes_read(&live->found, live->sysfs_root);
  if (status == 0)
    status = remove_old_devices(live);
  int added = add_new_devices(live);
  return status != 0 ? status : added;
}

static int scan_processes(struct live_calls *live) {
  int status = live->users_found ? 0 : live->bpf->find_users(live->tracer);
  live->users_found = status == 0;
  if (status == 0)
    status = live->bpf->list(live->tracer);
  if (status == 0)
    call_instances_end_scan(live->instances);
  return status;
}

static void scan(struct live_calls *live) {
  note_result(&live->devices_retry, "read the numbers of the RDMA devices",
              update_devices(live));
  note_result(&live->scan_retry, "list the processes", scan_processes(live));
}

static void serve(struct live_calls *live) {
  struct pollfd waits[] = {
      {.fd = live->stop_fd, .events = POLLIN},
      {.fd = live->bpf->event_fd(live->tracer), .events = POLLIN}};
  uint64_t next_scan = 0;
  while (!live->stopping) {
    if (clock_now() >= next_scan) {
      scan(live);
      live->counting = true;
      next_scan = clock_now() + live->period;
    }
    live->bpf->receive(live->tracer);

    uint64_t now = clock_now();
    struct timespec timeout = clock_timespec(MAX_OF(next_scan, now) - now);
    if (ppoll(waits, COUNT_OF(waits), &timeout, NULL) < 0)
      clock_sleep_until(now + MIN_PERIOD);
  }
}

static void on_name(void *context, const union tracer_name *name) {
  struct live_calls *live = context;
  call_instances_see(live->instances, name);
}

static void *run(void *argument) {
  struct live_calls *live = argument;
  const struct live_calls_options *options = live->options;
  struct tracer_request request = {
      .indices = options->limit + 1,
      .rdma_users_only = patterns_empty(&options->processes),
      .keep = descriptor_keep,
      .release = descriptor_release,
      .on_name = on_name,
      .context = live,
  };
  char error[ERROR_SIZE];
  live->tracer = live->bpf->open(&request, &live->memory, error, sizeof(error));
  if (live->tracer == NULL) {
    log_off(error);
    return NULL;
  }

  live->instances =
      call_instances_create(live->bpf, live->tracer, &live->memory,
                            &options->processes, options->limit);
  if (live->instances != NULL)
    serve(live);
  else
    log_off(error_text(ENOMEM));

  /* Detaching can wait for the kernel, so it is done here too. */
  call_instances_destroy(live->instances);
  live->bpf->close(live->tracer);
  device_nodes_free(&live->known);
  device_nodes_free(&live->found);
  return NULL;
}

static void destroy(struct live_calls *live) {
  descriptor_release(&live->stop_fd);
  module_unload(&live->module);
  free(live);
}

static int launch(struct live_calls *live, char error[ERROR_SIZE]) {
  if (module_load(&live->module, "bpf", error, ERROR_SIZE) != 0)
    return -1;
  live->bpf = live->module.interface;

  int fd = eventfd(0, EFD_CLOEXEC);
  int status = fd >= 0 ? 0 : -errno;
  if (status == 0) {
    live->stop_fd = descriptor_keep(fd);
    status = thread_start(&live->thread, "rdma syscalls", run, live);
  }
  if (status != 0)
    text_format(error, ERROR_SIZE, "cannot start its thread: %s",
                error_text(status));
  return status;
}

struct live_calls *live_calls_start(const struct live_calls_options *options,
                                    const char *sysfs_root, uint64_t interval) {
  struct live_calls *live = calloc(1, sizeof(*live));
  if (live == NULL) {
    log_off(error_text(ENOMEM));
    return NULL;
  }
  live->options = options;
  live->sysfs_root = sysfs_root;
  live->period = MIN_OF(MAX_OF(interval, MIN_PERIOD), MAX_PERIOD);
  live->stop_fd = -1;

  char error[ERROR_SIZE];
  if (launch(live, error) != 0) {
    log_off(error);
    destroy(live);
    return NULL;
  }
  return live;
}

void live_calls_collect(struct live_calls *live, struct batch *batch) {
  if (live == NULL || !live->counting)
    return;
  uint64_t batch_time = batch->time;
  batch->time = clock_now();
  call_instances_report(live->instances, batch);
  batch->time = batch_time;
}

bool live_calls_stop(struct live_calls *live, uint64_t deadline) {
  if (live == NULL)
    return true;
  live->stopping = true;
  eventfd_write(live->stop_fd, 1);
  if (!thread_join_until(live->thread, deadline))
    return false;
  destroy(live);
  return true;
}
