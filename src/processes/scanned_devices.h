/* The resource scan's own copies of the inventory's devices. */
#ifndef PROCESSES_SCANNED_DEVICES_H
#define PROCESSES_SCANNED_DEVICES_H

#include "devices/inventory.h"
#include "processes/device_traffic.h"

struct scanned_device {
  struct device *device; /* netlink knows it */
  uint64_t version;      /* of its entry */
  struct retry retries[OBJECT_KINDS];
  struct device_traffic *traffic; /* NULL until a scan needs it */
};

/* All zero is an empty list. */
struct scanned_devices {
  struct scanned_device *items; /* in the inventory's order */
  size_t count;
  bool is_whole; /* no device is missing that could hold objects */
};

/* What was last copied. All zero is before the first call. */
struct device_follower {
  bool
      is_only_call; /* set it if no later round can bring a device to netlink */
  bool has_copied, is_whole;
  size_t count;
  uint64_t version_sum;
  unsigned rounds_without_netlink;
};

/* For the inventory's thread. Returns false if nothing has changed. Otherwise
 * fills `copies` anew; without memory it is not whole. Does not block. */
bool scanned_devices_copy(struct device_follower *follower,
                          const struct inventory *inventory,
                          struct scanned_devices *copies);

/* Replaces `current` with `next`, which is left empty. A device that is in both
 * keeps what the scans have learned of it. */
void scanned_devices_adopt(struct scanned_devices *current,
                           struct scanned_devices *next);

void scanned_devices_free(struct scanned_devices *devices);

#endif
