/* Who holds the objects of the devices: the sums of one scan. */
#ifndef PROCESSES_SCAN_RESULT_H
#define PROCESSES_SCAN_RESULT_H

#include "devices/snapshot.h"
#include "processes/objects.h"
#include "processes/owners.h"

/* The QPs that one process has on one port. */
struct port_qps {
  unsigned port;
  unsigned owner; /* its index */
  uint64_t qps;
};

/* A device whose objects were added, and its run of the shares. */
struct held_device {
  char name[NAME_SIZE];
  size_t first_share, end_share;
};

/* Prepare `owners` as its header says, and zero the rest. */
struct scan_result {
  struct owners owners;
  struct object_counts kernel;
  struct object_counts
      unowned;    /* in user space, of no process that can be named */
  unsigned known; /* the OBJECT_BITs of the kinds whose sums are whole */
  struct port_qps *shares;
  size_t share_count, share_capacity;
  struct held_device *devices;
  size_t device_count, device_capacity;

  int *context_owners;
  size_t context_capacity;
};

void scan_result_clear(struct scan_result *result);

/* Adds a device's objects, except those bound to a port that is not selected.
 * Reads /proc. If memory runs out, nothing is `known` any more. */
void scan_result_add(struct scan_result *result, const struct device *device,
                     const struct objects lists[OBJECT_KINDS]);

/* NULL if no device of that name was added. */
const struct held_device *scan_result_device(const struct scan_result *result,
                                             const char *name);

void scan_result_free(struct scan_result *result);

#endif
