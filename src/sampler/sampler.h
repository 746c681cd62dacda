/* Polls a few columns of every selected port, up to thousands of times a
 * second, for any number of listeners. Its devices are those of an inventory,
 * of which it reads copies. One thread at a time makes these calls. */
#ifndef SAMPLER_SAMPLER_H
#define SAMPLER_SAMPLER_H

#include "devices/inventory.h"
#include "sampler/port_sampler.h"

#define SAMPLER_LISTENERS 4 /* at most */

/* These run on the sampler's threads. The calls for one device never overlap,
 * but those for different devices may. */
struct sampler_listener {
  void *context;
  /* Offers a port, whose poll tells which columns exist. Sets *port to have it
   * polled. Returns false to be asked again later. A port is closed and offered
   * anew when its counters change. */
  bool (*open)(void *context, const struct device *device,
               const struct node *node, const struct port_poll *poll,
               void **port);
  void (*take)(void *port, const struct port_poll *poll);
  void (*close)(void *port);
};

/* What these point to must outlive the sampler. */
struct sampler_options {
  const struct patterns *ports; /* narrows the inventory's, unless it is NULL */
  const char *const *columns;   /* as port_sampler.h names them */
  size_t column_count;
  unsigned sets; /* the SET_BITs to find them in; the inventory scans these */
  uint64_t interval; /* between polls; 0 never sleeps */
  double budget;     /* the share of each card's time; 0 sets no limit */
  struct sampler_listener listeners[SAMPLER_LISTENERS];
  size_t listener_count;
};

struct sampler;

/* Starts without a device. Returns 0 or a negative errno. */
int sampler_start(const struct sampler_options *options,
                  struct sampler **sampler);

/* Takes over the devices that came, changed or went, and asks for the scans
 * that polls have called for. Waits for no device. Returns false if one could
 * not be taken over yet. */
bool sampler_follow(struct sampler *sampler, struct inventory *inventory);

/* Returns whether, by the deadline, the ports of every device that was taken
 * over have been offered. Any thread may call this. */
bool sampler_wait_until_ready(struct sampler *sampler, uint64_t deadline);

/* Closes every port. Returns false if a read still blocks at the deadline: the
 * listeners may then yet be called for that device, and must stay alive. */
bool sampler_stop(struct sampler *sampler, uint64_t deadline);

#endif
