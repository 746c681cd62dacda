#include "processes/resource_scan.h"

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

struct scanned_device {
  struct listed_device listed;
  struct device *device; /* NULL if it is not selected, or not open */
  uint64_t reopen_at;
  struct retry retries[OBJECT_KINDS];
};

struct sources {
  struct scanned_device *items; /* in the order of the listing */
  size_t count, capacity;
};

struct resource_scan {
  const struct device_options *options;
  struct sockets sockets;
  struct device_listing listing;
  struct sources sources, spare;
  struct objects lists[OBJECT_KINDS];
  bool told_of_netlink, told_of_proc;
};

struct resource_scan *
resource_scan_create(const struct device_options *options) {
  struct resource_scan *scan = calloc(1, sizeof(*scan));
  if (scan != NULL) {
    scan->options = options;
    scan->sockets = SOCKETS_CLOSED;
  }
  return scan;
}

static void close_sources(struct sources *sources) {
  for (size_t i = 0; i < sources->count; i++)
    device_close(sources->items[i].device);
  sources->count = 0;
}

/* Starts at `hint`, since an unchanged folder is listed in the same order. */
static struct scanned_device *find_source(const struct sources *sources,
                                          size_t hint,
                                          const struct listed_device *listed) {
  for (size_t i = 0; i < sources->count; i++) {
    struct scanned_device *source =
        &sources->items[(hint + i) % sources->count];
    if (source->listed.inode == listed->inode &&
        strcmp(source->listed.name, listed->name) == 0)
      return source;
  }
  return NULL;
}

/* The inventory logs a listing or a device that fails, so these two do not. */
static bool follow_listing(struct resource_scan *scan) {
  const struct device_listing *listing = &scan->listing;
  if (device_list(scan->options, &scan->listing) != 0 ||
      array_reserve(&scan->spare.items, &scan->spare.capacity, listing->count,
                    sizeof(struct scanned_device)) != 0)
    return false;

  struct sources old = scan->sources;
  scan->sources = scan->spare;
  for (size_t i = 0; i < listing->count; i++) {
    struct scanned_device *known = find_source(&old, i, &listing->items[i]);
    scan->sources.items[scan->sources.count++] =
        known != NULL ? *known
                      : (struct scanned_device){.listed = listing->items[i]};
    if (known != NULL)
      known->device = NULL;
  }
  close_sources(&old);
  scan->spare = old;
  return true;
}

static bool open_source(struct resource_scan *scan,
                        struct scanned_device *source) {
  uint64_t now = clock_now();
  if (now < source->reopen_at)
    return true;
  device_close(source->device);
  int status = device_open(scan->options, source->listed.name, &scan->sockets,
                           &source->device);
  /* Netlink learns of a new device a little later than sysfs. */
  bool is_early = source->reopen_at == 0 && source->device != NULL &&
                  !source->device->has_netlink;
  if (status == 0)
    source->reopen_at = now + (is_early ? 0 : REOPEN_TIME);
  if (status != 0 || is_early || source->device == NULL ||
      source->device->has_netlink || scan->told_of_netlink)
    return status == 0 || status == -ENODEV;

  scan->told_of_netlink = true;
  log_warning("The processes on %s are left out: %s.", source->listed.name,
              scan->options->netlink
                  ? "RDMA netlink does not know the device. It needs the "
                    "host's network namespace and the running kernel's sysfs"
                  : "they need netlink, which is turned off");
  return true;
}

static bool list_kind(struct resource_scan *scan, struct scanned_device *source,
                      enum object_kind kind, int status,
                      uint64_t counts[OBJECT_KINDS]) {
  struct retry *retry = &source->retries[kind];
  if (!retry_due(retry, clock_now()) ||
      (status == 0 && counts[kind] == OBJECT_UNTRACKED))
    return false;
  if (status == 0)
    status = objects_list(&scan->lists[kind], &scan->sockets.netlink,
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

static void add_source(struct resource_scan *scan,
                       struct scanned_device *source,
                       struct scan_result *result, const atomic_bool *stop) {
  uint64_t counts[OBJECT_KINDS];
  int status =
      restrack_count(&scan->sockets.netlink, source->device->index, counts);
  bool lacks_clues = false;
  for (unsigned kind = 0; kind < OBJECT_KINDS; kind++) {
    scan->lists[kind].count = 0;
    if (!*stop &&
        list_kind(scan, source, (enum object_kind)kind, status, counts))
      continue;
    result->known &= ~OBJECT_BIT(kind);
    lacks_clues |= counts[kind] != OBJECT_UNTRACKED &&
                   source->retries[kind].failures < FAILURES_WORTH_LOGGING;
  }

  const struct object_counts unowned = result->unowned;
  scan_result_add(result, source->device, scan->lists);
  /* A list that is missing for once may have been the link to an owner. */
  for (size_t kind = 0; lacks_clues && kind < OBJECT_KINDS; kind++)
    if (result->unowned.objects[kind] > unowned.objects[kind])
      result->known &= ~OBJECT_BIT(kind);
}

void resource_scan_run(struct resource_scan *scan, struct scan_result *result,
                       const atomic_bool *stop) {
  scan_result_clear(result);
  if (!follow_listing(scan))
    result->known = 0;
  for (size_t i = 0; result->known != 0 && i < scan->sources.count; i++) {
    struct scanned_device *source = &scan->sources.items[i];
    if (*stop || !open_source(scan, source))
      result->known = 0;
    else if (source->device != NULL && source->device->has_netlink)
      add_source(scan, source, result, stop);
  }

  if (result->owners.hidden_error != 0 && !scan->told_of_proc) {
    scan->told_of_proc = true;
    log_warning("Cannot look up a process under %s: %s. Its objects have no "
                "name. That folder must show every process of our PID "
                "namespace.",
                scan->options->proc_root,
                error_text(result->owners.hidden_error));
  }
}

void resource_scan_destroy(struct resource_scan *scan) {
  if (scan == NULL)
    return;
  close_sources(&scan->sources);
  sockets_close(&scan->sockets);
  for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
    objects_free(&scan->lists[kind]);
  free(scan->sources.items);
  free(scan->spare.items);
  free(scan->listing.items);
  free(scan);
}
