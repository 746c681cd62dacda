/* The interface of the module bpf.so, which runs the BPF program. The functions
 * that return int give 0 or a negative errno. One thread may call them. */
#ifndef SYSCALLS_LIVE_PROBE_H
#define SYSCALLS_LIVE_PROBE_H

#include "syscalls/live/probe_maps.h"

struct probe;

struct probe_request {
  unsigned slots;
  bool rdma_users_only;
  /* descriptor_keep and descriptor_release, whose state is the caller's. */
  int (*keep)(int fd);
  void (*release)(int *fd);
  /* Gets the name of a process, from within `receive` and `list`. */
  void (*on_name)(void *context, const union probe_name *name);
  void *context;
};

/* The kernel's counts, which any thread may read and take until `close`. */
struct probe_memory {
  unsigned cpus;
  struct probe_status *status;
  struct probe_sums *sums;       /* [slot * cpus + cpu] */
  struct probe_buckets *buckets; /* [slot * CALL_KINDS + kind] */
};

struct probe_module {
  const char *release;

  /* Loads and attaches the program, which can take seconds. Returns NULL with
   * the cause and the remedy in `error`. */
  struct probe *(*open)(const struct probe_request *request,
                        struct probe_memory *memory, char *error,
                        size_t error_size);
  void (*close)(struct probe *probe);

  /* A descriptor that is readable while `receive` has names to give. */
  int (*doorbell)(const struct probe *probe);
  /* Gives the names that the kernel has met for the first time. */
  int (*receive)(struct probe *probe);
  /* Gives the name of every live process that could be counted. */
  int (*list)(struct probe *probe);

  /* `slot` may be PROBE_IGNORED. */
  int (*assign)(struct probe *probe, const union probe_name *name,
                uint32_t slot);
  void (*forget)(struct probe *probe, const union probe_name *name);

  /* `number` is the kernel's form of a device number. CALL_UNCOUNTED removes
   * it. */
  int (*set_device)(struct probe *probe, uint32_t number, enum call_kind kind);
  /* Marks the processes that have one of the devices open already. */
  int (*find_users)(struct probe *probe);
};

#endif
