/* Polls a few columns of every selected port, up to thousands of times a
 * second, and follows devices as they come and go. It has two threads, and one
 * more for each device that blocks. */
#ifndef SAMPLER_SAMPLER_H
#define SAMPLER_SAMPLER_H

#include "sampler/port_sampler.h"

/* These run on the sampler's threads. The calls for one device never overlap,
 * but those for different devices may. */
struct sampler_sink {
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
  const struct device_options *devices;
  const struct patterns *ports; /* narrows those further, unless it is NULL */
  const char *const *columns;   /* as sampler.h names them */
  size_t column_count;
  uint64_t interval; /* between polls; 0 never sleeps */
  uint64_t rescan;   /* between looks for devices that came or went */
  bool is_gentle;    /* slow down to keep within the budget of pace.h */
  struct sampler_sink sink;
};

struct sampler;

/* Returns 0 or a negative errno, without waiting for any device. */
int sampler_start(const struct sampler_options *options,
                  struct sampler **sampler);

/* Returns whether every device has been looked at by the deadline. */
bool sampler_wait_until_ready(struct sampler *sampler, uint64_t deadline);

/* Closes every port. Returns false if a read still blocks at the deadline: the
 * sink may then yet be called for that device, and must stay alive. */
bool sampler_stop(struct sampler *sampler, uint64_t deadline);

#endif
