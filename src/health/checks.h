/* The rules that judge a port or a device round by round. They look only at
 * readings that are known, and format nothing unless there is event. */
#ifndef HEALTH_CHECKS_H
#define HEALTH_CHECKS_H

#include "health/alarm.h"
#include "health/finding.h"

enum check_id {
  CHECK_LINK,
  CHECK_FLAP,
  CHECK_RATE,
  CHECK_SATURATION,
  CHECK_PCIE,
  CHECK_COUNT
};

/* What the checks remember of a node. All zero is one that was never seen. */
struct history {
  struct alarm alarms[CHECK_COUNT];
  bool should_be_active; /* it has been, or the caller expects it */
  uint64_t best_rate, last_rate;

  uint32_t downs_source; /* which counter `downs` is from; 0 if there is none */
  uint64_t downs;
  uint64_t suspected_flaps; /* of the last round */
  uint64_t flaps;           /* confirmed in this one */
};

struct check {
  const char *topic;
  bool on_port; /* or else on the device */
  enum severity severity;
  unsigned least_hold; /* see alarm_update */
  /* Called once a round, in the order of the table. */
  struct verdict (*judge)(const struct node *node, struct history *history);
  /* Words a verdict that was bad, and returns the remedy. */
  const char *(*complain)(const struct node *node,
                          const struct history *history,
                          struct finding *finding);
  const char *all_clear;
};

extern const struct check checks[CHECK_COUNT];

/* Whether the port is known to be active in this round. */
bool checks_is_active(const struct node *port);

#endif
