/* The result of `rdmastat doctor`, on standard output. */
#ifndef CLI_DOCTOR_PRINT_H
#define CLI_DOCTOR_PRINT_H

#include "collector/doctor.h"

void doctor_print_text(const struct doctor *doctor);
void doctor_print_json(const struct doctor *doctor);

/* The host's active ports as <Expect> blocks, after a comment that has them as
 * arguments. Returns false, after saying why, if there is nothing to print. */
bool doctor_print_expectations(const struct doctor *doctor);

/* What the forms show. Texts are printable, and empty if they are unknown. */
struct device_summary {
  char name[NAME_SIZE];
  const char *driver, *model, *firmware, *pci, *guid;
  int numa_node;     /* -1 for none */
  size_t port_count; /* 0 if it is not open */
};

/* Numbers are 0 unless they are known, and the port is active: a port that is
 * down has placeholders. */
struct port_summary {
  const char *state, *layer, *kind, *guid;
  char netdev[IF_NAMESIZE];
  uint64_t rate, lid;
  const struct node_record *record;
};

/* Returns false for a device that is not selected. */
bool doctor_device_summary(const struct device_record *owner,
                           struct device_summary *summary);

/* `node` counts from 1. */
struct port_summary doctor_port_summary(const struct device_record *owner,
                                        size_t node);

#endif
