/* --expect and --level, for the commands that show findings. */
#ifndef CLI_DOCTOR_JUDGING_H
#define CLI_DOCTOR_JUDGING_H

#include "health/options.h"

#define JUDGING_HELP                                                           \
  "      --expect KEY=VALUE,...\n"                                             \
  "                          what the host must have: ports, rate, mtu, "      \
  "firmware,\n"                                                                \
  "                          pcie_speed, pcie_width; port=NAME says of which " \
  "ports.\n"                                                                   \
  "                          Repeat it for ports of another kind\n"            \
  "      --level COUNTER=N   call more than N errors a second trouble, or "    \
  "off\n"

/* Each takes an option's argument, or exits with a usage error. */
void judging_take_expect(struct health_options *health, const char *text);
void judging_take_level(struct health_options *health, const char *text);

#endif
