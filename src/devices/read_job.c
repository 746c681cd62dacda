#include "devices/read_job.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/log.h"
#include "devices/device.h"

#include <errno.h>

const struct reader *const readers[SET_COUNT] = {
    [SET_PMA] = &reader_pma,
    [SET_PMA_EXT] = &reader_pma_ext,
    [SET_HW] = &reader_hw,
    [SET_CM] = &reader_cm,
    [SET_PCIE] = &reader_pcie,
    [SET_RESOURCES] = &reader_resources,
    [SET_LINK] = &reader_link,
    [SET_LIMITS] = &reader_limits,
    [SET_ETHERNET] = &reader_ethernet,
[SET_NETDEV] = &reader_netdev,
[SET_IDENTITY] = &reader_identity,
[SET_PEER] = &reader_peer,
[SET_OPTICS] = &reader_optics,
};

/* A place among the lane's sets. All zero is before the first. */
struct cursor {
  size_t next;
  struct node *node;
  struct counter_set *set;
  const struct reader *reader;
};

static bool advance(const struct read_job *lane, struct cursor *at) {
  while (at->next < lane->device->node_count * SET_COUNT) {
    size_t id = at->next % SET_COUNT;
    at->node = &lane->device->nodes[at->next++ / SET_COUNT];
    at->set = &at->node->sets[id];
    at->reader = readers[id];
    if (at->reader->job == lane->id && (lane->sets & SET_BIT(id)) &&
        (at->node->is_port ? at->reader->on_port : at->reader->on_device))
      return true;
  }
  return false;
}

bool read_job_prepare(struct read_job *lane, bool scan, bool read) {
  bool has_sets = false, has_wanted = false;
  for (struct cursor at = {0}; advance(lane, &at);) {
    has_sets = true;
    for (size_t i = 0; i < at.set->readings.count; i++) {
      struct reading *reading = &at.set->readings.items[i];
      reading->work.wanted = reading->needed;
      reading->work.fresh = false;
      has_wanted |= reading->needed;
    }
  }
  lane->scan = scan && has_sets;
  lane->read = read && has_wanted;
  lane->did_read = lane->wants_scan = lane->outdated = false;
  lane->errors = 0;
  return lane->scan || lane->read;
}

static struct read_context read_context_of(const struct read_job *lane,
                                           const struct cursor *at,
                                           struct sockets *sockets,
                                           uint64_t now) {
  return (struct read_context){.device = lane->device,
                               .node = at->node,
                               .set = at->set, .link = node_link(at->node),
                               .sockets = sockets,
                               .now = now};
}

/* Returns whether the set has changed. */
static bool scan_set(struct read_job *lane, const struct cursor *at,
                     struct read_context *context) {
  struct counter_set *set = at->set;
  struct readings found = {0};
  int status = at->reader->scan(context, &found);
  if (status != 0) {
    readings_free(&found);
    lane->errors++;
    lane->wants_scan = true;
    if (retry_failed(&set->work.scan, context->now))
      log_warning("%s: cannot list its %s: %s.", at->node->instance,
                  at->reader->what,
                  status == -E2BIG ? "there are too many" : error_text(status));
    return false;
  }
  if (retry_succeeded(&set->work.scan))
    log_notice("%s: recovered its %s.", at->node->instance, at->reader->what);

  readings_finish(&found);
  if (set->scanned && readings_equal(&found, &set->readings)) {
    readings_free(&found);
    return false;
  }
  if (at->reader->classify != NULL)
    at->reader->classify(&found);
  set->work.next = found;
  set->work.has_next = true;
  return true;
}

void read_job_run(struct read_job *lane, struct sockets *sockets) {
  uint64_t now = clock_now();
  bool changed = false;
  for (struct cursor at = {0}; lane->scan && advance(lane, &at);) {
    struct read_context context = read_context_of(lane, &at, sockets, now);
    changed |= scan_set(lane, &at, &context);
  }
  if (changed || !lane->read)
    return;

  for (struct cursor at = {0}; advance(lane, &at);) {
    if (at.set->readings.count == 0)
      continue;
    struct read_context context = read_context_of(lane, &at, sockets, now);
    int folder_fd = -1;
    context.folder_fd = &folder_fd;
    if (at.reader->read != NULL) at.reader->read(&context);
    descriptor_release(&folder_fd);
    now = at.set->work.time = clock_now();

    /* Reads fail while a device goes away, and that is nobody's problem. */
    if (context.failed.count > 0 && !device_is_current(lane->device)) {
      lane->outdated = true;
      return;
    }
    read_context_log(&context, at.reader->what);
    lane->errors += context.errors;
    lane->wants_scan |= context.wants_scan;
  }
  lane->did_read = true;
}

static void believe_set(struct counter_set *set) {
  for (size_t i = 0; i < set->readings.count; i++) {
    struct reading *reading = &set->readings.items[i];
    reading->known = reading->work.fresh;
    reading->time = set->work.time;
    reading->value = reading->work.raw;
    if (reading->kind == READING_TEXT) {
      reading->known = true;
      reading->value = 1;
    } else if (reading->known && reading->kind != READING_LEVEL) {
      reading->known = counter_state_update(
          &reading->counter, reading->work.raw, reading->kind == READING_WRAPS);
      reading->value = reading->counter.total;
    }
  }
}

bool read_job_harvest(struct read_job *lane, bool believe) {
  bool changed = false;
  for (struct cursor at = {0}; advance(lane, &at);) {
    struct counter_set *set = at.set;
    if (set->work.has_next) {
      readings_adopt(&set->readings, &set->work.next);
      set->work.has_next = false;
      set->work.verbs_stamp = 0;
      set->scanned = changed = true;
    } else if (lane->did_read && believe) {
      believe_set(set);
    }
  }
  return changed;
}
