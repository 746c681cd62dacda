/* The interface of the module bpf.so, which runs the BPF program. The functions
 * that return int give 0 or a negative errno. One thread may call them. */
#ifndef SYSCALLS_LIVE_TRACER_H
#define SYSCALLS_LIVE_TRACER_H

#include "syscalls/live/tracer_maps.h"

struct tracer;

struct tracer_request {
  unsigned indices;
  bool rdma_users_only;
  /* descriptor_keep and descriptor_release, whose state is the caller's. */
  int (*keep)(int fd);
  void (*release)(int *fd);
  /* Gets the name of a process, from within `receive` and `list`. */
  void (*on_name)(void *context, const union tracer_name *name);
  void *context;
};

/* The kernel's counts, which any thread may read and take until `close`. */
struct tracer_memory {
  unsigned cpus;
  struct tracer_status *status;
  struct tracer_sums *sums;       /* [index * cpus + cpu] */
  struct tracer_buckets *buckets; /* [index * CALL_KINDS + kind] */
};

struct tracer_module {
  const char *release;

  /* Loads and attaches the program, which can take seconds. Returns NULL with
   * the cause and the remedy in `error`. */
  struct tracer *(*open)(const struct tracer_request *request,
                         struct tracer_memory *memory, char *error,
                         size_t error_size);
  void (*close)(struct tracer *tracer);

  /* A descriptor that is readable while `receive` has names to give. */
  int (*event_fd)(const struct tracer *tracer);
  /* Gives the names that the kernel has met for the first time. */
  int (*receive)(struct tracer *tracer);
  /* Gives the name of every live process that could be counted. */
  int (*list)(struct tracer *tracer);

  /* `index` may be TRACER_IGNORED. */
  int (*assign)(struct tracer *tracer, const union tracer_name *name,
                uint32_t index);
  void (*forget)(struct tracer *tracer, const union tracer_name *name);

  /* `number` is the kernel's form of a device number. CALL_UNCOUNTED removes
   * it. */
  int (*set_device)(struct tracer *tracer, uint32_t number,
                    enum call_kind kind);
  /* Marks the processes that have one of the devices open already. */
  int (*find_users)(struct tracer *tracer);
};

#endif
