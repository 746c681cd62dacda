/* The kernel's per-QP counter sets, and the two settings of a port that decide
 * what they count. The calls return 0 or a negative errno. Reading needs no
 * privilege; changing needs CAP_NET_ADMIN. */
#ifndef KERNEL_QP_SETS_H
#define KERNEL_QP_SETS_H

#include "kernel/netlink.h"

/* Counters that one or more QPs share. It lasts only during `take`. */
struct qp_set {
  uint32_t port;
  uint32_t id; /* the driver's; reused once the set's last QP has gone */
  /* Made by automatic binding, for one thread's QPs or one type's or both. A
   * thread that has ended is not named. */
  bool is_automatic, has_type;
  uint32_t thread; /* or 0 */
  struct attributes qps, counters;
};

/* Each moves on in a copy of the set's field, and gives false after the last.
 */
bool qp_set_next_qp(struct attributes *qps, uint32_t *number);
bool qp_set_next_counter(struct attributes *counters, const char **name,
                         uint64_t *value);

struct qp_set_sink {
  /* Returns 0 to go on, or a negative errno. */
  int (*take)(const struct qp_set *set, void *context);
  void *context;
  unsigned empty_messages; /* in a row; start it at 0 */
};

/* Lists a device's sets, at a firmware command each. One that fails repeats the
 * set's last values. Gives -EMSGSIZE at a set with too many QPs for a message,
 * about 2,600: the kernel never gets past it. */
int qp_sets_dump(struct netlink *netlink, uint32_t device,
                 struct qp_set_sink *sink);

/* How a port binds new QPs to sets. */
struct qp_binding {
  bool by_thread, by_type; /* neither: it does not */
  /* Sets are to have the port's optional counters. Linux 6.15 added this. */
  bool has_optional_switch, with_optional;
};

int qp_sets_get_binding(struct netlink *netlink, uint32_t device, uint32_t port,
                        struct qp_binding *binding);

/* Gives -EBUSY while the port has a set, unless this switches binding off.
 * Drops `with_optional` on a kernel that does not know it. */
int qp_sets_set_binding(struct netlink *netlink, uint32_t device, uint32_t port,
                        struct qp_binding binding);

#define OPTIONAL_COUNTER_LIMIT 128

/* A port's optional counters, as the list that would enable the wanted ones. */
struct optional_counters {
  const char *const *wanted;  /* the caller sets this; ends with NULL */
  unsigned offered, disabled; /* how many of those */
  uint32_t indices[OPTIONAL_COUNTER_LIMIT]; /* of those, and all enabled ones */
  size_t count;
};

int qp_sets_get_optional(struct netlink *netlink, uint32_t device,
                         uint32_t port, struct optional_counters *counters);

/* Enables the listed counters, and disables all others. */
int qp_sets_set_optional(struct netlink *netlink, uint32_t device,
                         uint32_t port,
                         const struct optional_counters *counters);

/* The parsers of the three replies. The context is the call's last argument. */
netlink_handler qp_sets_parse, qp_sets_parse_binding, qp_sets_parse_optional;

#endif
