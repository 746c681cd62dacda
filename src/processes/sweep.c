#include "processes/sweep.h"

#include "base/clock.h"
#include "base/log.h"
#include "devices/device.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* As often as the inventory looks for ports that were added to a device. */
#define REOPEN_TIME (50 * SECOND)
/* One failure is what a device gives while it goes away. */
#define FAILURES_WORTH_LOGGING 2

struct source {
  struct listed_device listed;
  struct device *device; /* NULL if it is not selected, or not open */
  uint64_t reopen_at;
  struct retry retries[OBJECT_KINDS];
};

struct sources {
  struct source *items; /* in the order of the listing */
  size_t count, capacity;
};

struct sweep {
  const struct device_options *options;
  struct sockets sockets;
  struct device_listing listing;
  struct sources sources, spare;
  struct objects lists[OBJECT_KINDS];
  bool told_of_netlink, told_of_proc;
};

struct sweep *sweep_create(const struct device_options *options) {
  struct sweep *sweep = calloc(1, sizeof(*sweep));
  if (sweep != NULL) {
    sweep->options = options;
    sweep->sockets = SOCKETS_CLOSED;
  }
  return sweep;
}

static void close_sources(struct sources *sources) {
  for (size_t i = 0; i < sources->count; i++)
    device_close(sources->items[i].device);
  sources->count = 0;
}

/* Starts at `hint`, since an unchanged folder is listed in the same order. */
static struct source *find_source(const struct sources *sources, size_t hint,
                                  const struct listed_device *listed) {
  for (size_t i = 0; i < sources->count; i++) {
    struct source *source = &sources->items[(hint + i) % sources->count];
    if (source->listed.inode == listed->inode &&
        strcmp(source->listed.name, listed->name) == 0)
      return source;
  }
  return NULL;
}

/* The inventory logs a listing or a device that fails, so these two do not. */
static bool follow_listing(struct sweep *sweep) {
  const struct device_listing *listing = &sweep->listing;
  if (device_list(sweep->options, &sweep->listing) != 0 ||
      array_reserve(&sweep->spare.items, &sweep->spare.capacity, listing->count,
                    sizeof(struct source)) != 0)
    return false;

  struct sources old = sweep->sources;
  sweep->sources = sweep->spare;
  for (size_t i = 0; i < listing->count; i++) {
    struct source *known = find_source(&old, i, &listing->items[i]);
    sweep->sources.items[sweep->sources.count++] =
        known != NULL ? *known : (struct source){.listed = listing->items[i]};
    if (known != NULL)
      known->device = NULL;
  }
  close_sources(&old);
  sweep->spare = old;
  return true;
}

static bool open_source(struct sweep *sweep, struct source *source) {
  uint64_t now = clock_now();
  if (now < source->reopen_at)
    return true;
  device_close(source->device);
  int status = device_open(sweep->options, source->listed.name, &sweep->sockets,
                           &source->device);
  /* Netlink learns of a new device a little later than sysfs. */
  bool is_early = source->reopen_at == 0 && source->device != NULL &&
                  !source->device->has_netlink;
  if (status == 0)
    source->reopen_at = now + (is_early ? 0 : REOPEN_TIME);
  if (status != 0 || is_early || source->device == NULL ||
      source->device->has_netlink || sweep->told_of_netlink)
    return status == 0 || status == -ENODEV;

  sweep->told_of_netlink = true;
  log_warning("The processes on %s are left out: %s.", source->listed.name,
              sweep->options->netlink
                  ? "RDMA netlink does not know the device. It needs the "
                    "host's network namespace and the running kernel's sysfs"
                  : "they need netlink, which is turned off");
  return true;
}

static bool list_kind(struct sweep *sweep, struct source *source,
                      enum object_kind kind, int status,
                      uint64_t counts[OBJECT_KINDS]) {
  struct retry *retry = &source->retries[kind];
  if (!retry_due(retry, clock_now()) ||
      (status == 0 && counts[kind] == OBJECT_UNTRACKED))
    return false;
  if (status == 0)
    status = objects_list(&sweep->lists[kind], &sweep->sockets.netlink,
                          source->device->index, kind, counts);

  if (status == 0 && retry->failures >= FAILURES_WORTH_LOGGING)
    log_notice("%s: recovered the owners of its %s objects.",
               source->listed.name, restrack_name(kind));
  if (status == 0)
    retry_succeeded(retry);
  if (status == 0 || status == -EAGAIN)
    return status == 0;

  retry_failed(retry, clock_now());
  if (retry->failures == FAILURES_WORTH_LOGGING)
    log_warning("%s: cannot list the owners of its %s objects: %s. Trying "
                "again at growing intervals.",
                source->listed.name, restrack_name(kind),
                status == -E2BIG ? "there are too many" : error_text(status));
  return false;
}

static void add_source(struct sweep *sweep, struct source *source,
                       struct holdings *holdings, const atomic_bool *stop) {
  uint64_t counts[OBJECT_KINDS];
  int status =
      restrack_count(&sweep->sockets.netlink, source->device->index, counts);
  bool lacks_clues = false;
  for (unsigned kind = 0; kind < OBJECT_KINDS; kind++) {
    sweep->lists[kind].count = 0;
    if (!*stop &&
        list_kind(sweep, source, (enum object_kind)kind, status, counts))
      continue;
    holdings->known &= ~OBJECT_BIT(kind);
    lacks_clues |= counts[kind] != OBJECT_UNTRACKED &&
                   source->retries[kind].failures < FAILURES_WORTH_LOGGING;
  }

  const struct usage unowned = holdings->unowned;
  holdings_add(holdings, source->device, sweep->lists);
  /* A list that is missing for once may have been the link to an owner. */
  for (size_t kind = 0; lacks_clues && kind < OBJECT_KINDS; kind++)
    if (holdings->unowned.objects[kind] > unowned.objects[kind])
      holdings->known &= ~OBJECT_BIT(kind);
}

void sweep_run(struct sweep *sweep, struct holdings *holdings,
               const atomic_bool *stop) {
  holdings_clear(holdings);
  if (!follow_listing(sweep))
    holdings->known = 0;
  for (size_t i = 0; holdings->known != 0 && i < sweep->sources.count; i++) {
    struct source *source = &sweep->sources.items[i];
    if (*stop || !open_source(sweep, source))
      holdings->known = 0;
    else if (source->device != NULL && source->device->has_netlink)
      add_source(sweep, source, holdings, stop);
  }

  if (holdings->owners.hidden_error != 0 && !sweep->told_of_proc) {
    sweep->told_of_proc = true;
    log_warning("Cannot look up a process under %s: %s. Its objects have no "
                "name. That folder must show every process of our PID "
                "namespace.",
                sweep->options->proc_root,
                error_text(holdings->owners.hidden_error));
  }
}

void sweep_destroy(struct sweep *sweep) {
  if (sweep == NULL)
    return;
  close_sources(&sweep->sources);
  sockets_close(&sweep->sockets);
  for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
    objects_free(&sweep->lists[kind]);
  free(sweep->sources.items);
  free(sweep->spare.items);
  free(sweep->listing.items);
  free(sweep);
}
