/* Finds PCI functions that have no RDMA device, although others of their model
 * have one. A worker does the reading. One thread makes these calls. */
#ifndef DEVICES_PCI_SCAN_H
#define DEVICES_PCI_SCAN_H

#include "devices/inventory.h"
#include "kernel/pci.h"

#define BARE_FUNCTION_LIMIT 32
#define BARE_SIBLING_LIMIT 16

struct bare_function {
  char address[PCI_ADDRESS_SIZE];
  bool has_driver, has_netdev;
  size_t sibling_count; /* of its model, with a device; the first are named */
  char siblings[BARE_SIBLING_LIMIT][PCI_ADDRESS_SIZE];
};

struct bare_functions {
  size_t count;
  struct bare_function items[BARE_FUNCTION_LIMIT];
};

struct pci_scan;

/* Returns NULL without memory. */
struct pci_scan *pci_scan_create(const struct device_options *options);

/* Call after each round. Scans if the devices have changed or five rounds have
 * passed, and waits for `time` at most. The result lasts until the next call,
 * and is NULL while there is none for the present devices. */
const struct bare_functions *pci_scan_update(struct pci_scan *scan,
                                             const struct inventory *inventory,
                                             uint64_t time);

/* Returns false if a read still blocks at the deadline; nothing is freed then.
 * Takes NULL too. */
bool pci_scan_destroy(struct pci_scan *scan, uint64_t deadline);

#endif
