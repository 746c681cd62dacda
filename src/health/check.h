/* The rules. Each is a struct check, and a row in checks.c. They read nothing,
 * and format nothing until they are asked to describe a verdict. */
#ifndef HEALTH_CHECK_H
#define HEALTH_CHECK_H

#include "health/records.h"

#define VERDICT(name, aspects) ((struct verdict){VERDICT_##name, aspects})
#define ASPECT(index) (UINT64_C(1) << (index) % 64)

enum check_scope { CHECK_PORT = 1, CHECK_DEVICE = 2, CHECK_HOST = 4 };

#define KIND_BIT(kind) (1U << (kind))
#define PHYSICAL_KINDS (KIND_BIT(KIND_CABLE) | KIND_BIT(KIND_BOND))
/* With those that stand for a cable which cannot be seen in any other way. */
#define CABLE_KINDS (PHYSICAL_KINDS | KIND_BIT(KIND_LONE_VIRTUAL))
#define TRAFFIC_KINDS (CABLE_KINDS | KIND_BIT(KIND_VIRTUAL))
#define ALL_KINDS (~0U)

struct check_input {
  struct host_record *host;
  struct device_record *owner; /* NULL for the host */
  struct node_record *record;
  /* NULL for the host, and for a device that is not open. */
  const struct device *device;
  const struct node *node;
  const struct node_plan *plan;

  const struct alarm *alarm;
  /* Of a bad verdict. It starts as the check's; a note raises no alarm. */
  enum severity severity;
};

struct check {
  const char *topic;
  unsigned scope, kinds;
  bool needs_no_device; /* it is also called with `device` NULL */
  enum severity severity;
  unsigned least_hold; /* see alarm_update */
  /* One cause gives one finding: this one does not open while one of these
   * CHECK_BITs is open on the same node. */
  uint32_t yields_to;
  /* Optional. Marks what it needs of a port, beyond struct node_plan. */
  void (*need)(const struct node *port);
  /* Called once a round, in the order of the table. */
  struct verdict (*judge)(struct check_input *input);
  /* Words the bad verdict that was just given, and returns the remedy. */
  const char *(*describe)(const struct check_input *input,
                          struct finding *finding);
  const char *all_clear;
};

extern const struct check *const checks[CHECK_COUNT];

extern const struct check check_vanished, check_stall, check_permissions,
    check_unreadable, check_device_node, check_link, check_bond, check_flap,
    check_expect_rate, check_rate, check_sibling_rate, check_expect_mtu,
    check_sibling_mtu, check_expect_firmware, check_sibling_firmware,
    check_expect_pcie, check_pcie, check_saturation, check_errors, check_pause,
    check_peer_errors, check_optics, check_missing_device, check_expect_ports,
    check_left_out;

/* An all-clear needs a look at every aspect that was told. */
struct verdict check_verdict(uint64_t bad, uint64_t fine,
                             const struct alarm *alarm);

/* Whether the finding is open, and the caller heeds it. */
bool check_is_open(const struct host_record *host,
                   const struct node_record *record, enum check_id id);

/* Whether no other function of the card at that address has been given the
 * current check's finding in this round. The address must outlast the round. */
bool check_claims_card(const struct check_input *input, enum check_id id,
                       const char *address);

/* The expectation that asks the most of the node in that key, or NULL. */
const struct expectation *check_expectation(const struct check_input *input,
                                            enum expect_key key);

/* Whether every port of the device is down. It is then a spare, or its links
 * are the finding, so the card is held to no expectation. */
bool check_is_idle_device(const struct check_input *input);

/* For an expectation whose value is unknown: a note, or else no verdict. */
struct verdict check_unverifiable(struct check_input *input);
const char *check_say_unverifiable(struct finding *finding, const char *what);

/* Adds "16" or "2.5" to the text. */
void check_say_pcie_speed(struct finding *finding, uint64_t megatransfers);

/* Takes one read of an entry of `counted`. Unknown if there is none now. */
struct verdict check_count(const struct check_input *input, size_t index,
                           struct error_limit limit);

#endif
