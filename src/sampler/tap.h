/* Reads a few columns of one port, again and again.
 *
 * A column is named tx_bytes, rx_bytes, tx_pkts or rx_pkts for the port's
 * traffic on any vendor; or as an event, such as rx_drops; or as a counter,
 * with or without hw_ before it. */
#ifndef SAMPLER_TAP_H
#define SAMPLER_TAP_H

#include "devices/sockets.h"
#include "sampler/edge.h"
#include "series/groups.h"

/* The groups that a tap's plan must select. */
#define TAP_GROUPS (GROUP_BIT(GROUP_TRAFFIC) | GROUP_BIT(GROUP_EVENTS))

struct column {
  bool exists; /* on this port */
  bool is_level;
  bool known; /* in the last poll, which the rest is about */
  uint64_t value;
  enum motion motion;
  struct step step;
};

/* One pass over a port's columns. */
struct poll {
  struct stamps stamps; /* with the largest lag of any column */
  const struct column *columns;
};

struct tap;

/* The SET_BITs to scan for these columns. The link's set is never one of
 * them, since its reads may wait for rtnl_lock. */
unsigned tap_sets(const char *const *names, size_t count);

/* Makes the readings that it uses `needed`, and lasts until the port's readings
 * change. The plan is not kept. Returns NULL without memory. */
struct tap *tap_create(const struct plan *plan, struct node *port,
                       const char *const *names, size_t count);

/* Reads how long sysfs caches the hw counters. Call it before the first poll,
 * and now and then. */
void tap_read_lifespan(struct tap *tap);

/* The last poll. Before the first, it tells which columns exist. */
const struct poll *tap_last_poll(const struct tap *tap);

enum tap_status {
  TAP_READ,
  TAP_WANTS_SCAN, /* it was read, but the port's readings have changed */
  TAP_OUTDATED    /* the device is gone, or has registered anew */
};

/* Blocks as long as the device does. */
enum tap_status tap_poll(struct tap *tap, struct sockets *sockets);

/* Takes NULL too. */
void tap_destroy(struct tap *tap);

#endif
