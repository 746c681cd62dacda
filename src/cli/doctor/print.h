/* The result of `rdmastat doctor`, on standard output. */
#ifndef CLI_DOCTOR_PRINT_H
#define CLI_DOCTOR_PRINT_H

#include "collector/doctor.h"

void doctor_print_text(const struct doctor *doctor);

/* Prints nothing, and returns false, if memory runs out. */
bool doctor_print_json(const struct doctor *doctor);

/* What both forms show of a port's link. Numbers are 0 unless they are known,
 * and the port is active: a port that is down has placeholders. */
struct link_summary {
  const char *state, *layer; /* NULL if unknown */
  char netdev[IF_NAMESIZE];  /* printable */
  uint64_t rate, mtu, netdev_mtu;
};

struct link_summary doctor_link_summary(const struct description *description,
                                        size_t node);

#endif
