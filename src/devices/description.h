/* What a device is, and why some of its values are missing: the facts that
 * `rdmastat doctor` needs once, and no series does. */
#ifndef DEVICES_DESCRIPTION_H
#define DEVICES_DESCRIPTION_H

#include "devices/inventory.h"

#define DESCRIPTION_TEXT_SIZE 64

struct node_description {
  uint64_t netdev_mtu; /* of an Ethernet port's interface; otherwise 0 */
  unsigned unreadable; /* files that are needed, but give no value */
  const char *first_unreadable;
  int error; /* of that one: a negative errno, -EBADMSG if it is no number */
};

/* Texts are printable, and empty where the device does not say. */
struct description {
  const struct device *device; /* NULL if the entry has none */
  bool is_read; /* false if the device stalled; the rest is then empty */
  char driver[DESCRIPTION_TEXT_SIZE];
  char firmware[DESCRIPTION_TEXT_SIZE];
  char model[DESCRIPTION_TEXT_SIZE]; /* board id, or else the chip's */
  char pci_address[DESCRIPTION_TEXT_SIZE];
  int numa_node;    /* -1 for none */
  bool lacks_ib_cm; /* it would have CM counters, but the module is missing */
  int verbs_error;  /* why libibverbs cannot open a live device, or 0 */
  struct node_description *nodes; /* as in the device; NULL unless `is_read` */
};

struct descriptions;

/* Reads every device after a round, and goes on without those that take over
 * five seconds. No round may follow. Returns NULL without memory. */
struct descriptions *descriptions_read(const struct inventory *inventory);

/* Of the inventory's entry with that index. */
const struct description *descriptions_at(const struct descriptions *all,
                                          size_t index);

/* Returns false if a read still blocks at the deadline. The inventory must then
 * stay alive. Takes NULL too. */
bool descriptions_free(struct descriptions *all, uint64_t deadline);

#endif
