#include "devices/lane.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/log.h"
#include "devices/device.h"

#include <errno.h>

static const struct reader *const readers[BANK_COUNT] = {
    [BANK_PMA] = &reader_pma,
    [BANK_PMA_EXT] = &reader_pma_ext,
    [BANK_HW] = &reader_hw,
    [BANK_CM] = &reader_cm,
    [BANK_PCIE] = &reader_pcie,
    [BANK_RESOURCES] = &reader_resources,
    [BANK_LINK] = &reader_link,
    [BANK_LIMITS] = &reader_limits,
    [BANK_ETHERNET] = &reader_ethernet,
};

/* A place among the lane's banks. All zero is before the first. */
struct cursor {
  size_t next;
  struct node *node;
  struct bank *bank;
  const struct reader *reader;
};

static bool advance(const struct lane *lane, struct cursor *at) {
  while (at->next < lane->device->node_count * BANK_COUNT) {
    size_t id = at->next % BANK_COUNT;
    at->node = &lane->device->nodes[at->next++ / BANK_COUNT];
    at->bank = &at->node->banks[id];
    at->reader = readers[id];
    if (at->reader->lane == lane->id && (lane->banks & BANK_BIT(id)) &&
        (at->node->is_port ? at->reader->on_port : at->reader->on_device))
      return true;
  }
  return false;
}

bool lane_prepare(struct lane *lane, bool survey, bool read) {
  bool has_banks = false, has_wanted = false;
  for (struct cursor at = {0}; advance(lane, &at);) {
    has_banks = true;
    for (size_t i = 0; i < at.bank->readings.count; i++) {
      struct reading *reading = &at.bank->readings.items[i];
      reading->work.wanted = reading->needed;
      reading->work.fresh = false;
      has_wanted |= reading->needed;
    }
  }
  lane->survey = survey && has_banks;
  lane->read = read && has_wanted;
  lane->did_read = lane->wants_survey = lane->outdated = false;
  lane->errors = 0;
  return lane->survey || lane->read;
}

static struct visit visit_of(const struct lane *lane, const struct cursor *at,
                             struct tools *tools, uint64_t now) {
  return (struct visit){.device = lane->device,
                        .node = at->node,
                        .bank = at->bank,
                        .tools = tools,
                        .now = now};
}

/* Returns whether the bank has changed. */
static bool survey_bank(struct lane *lane, const struct cursor *at,
                        struct visit *visit) {
  struct bank *bank = at->bank;
  struct readings found = {0};
  int status = at->reader->survey(visit, &found);
  if (status != 0) {
    readings_free(&found);
    lane->errors++;
    lane->wants_survey = true;
    if (retry_failed(&bank->work.survey, visit->now))
      log_warning("%s: cannot list its %s: %s.", at->node->instance,
                  at->reader->what,
                  status == -E2BIG ? "there are too many" : error_text(status));
    return false;
  }
  if (retry_succeeded(&bank->work.survey))
    log_notice("%s: recovered its %s.", at->node->instance, at->reader->what);

  readings_finish(&found);
  if (bank->surveyed && readings_equal(&found, &bank->readings)) {
    readings_free(&found);
    return false;
  }
  if (at->reader->classify != NULL)
    at->reader->classify(&found);
  bank->work.next = found;
  bank->work.has_next = true;
  return true;
}

void lane_run(struct lane *lane, struct tools *tools) {
  uint64_t now = clock_now();
  bool changed = false;
  for (struct cursor at = {0}; lane->survey && advance(lane, &at);) {
    struct visit visit = visit_of(lane, &at, tools, now);
    changed |= survey_bank(lane, &at, &visit);
  }
  if (changed || !lane->read)
    return;

  for (struct cursor at = {0}; advance(lane, &at);) {
    if (at.bank->readings.count == 0)
      continue;
    struct visit visit = visit_of(lane, &at, tools, now);
    int folder_fd = -1;
    visit.folder_fd = &folder_fd;
    at.reader->read(&visit);
    descriptor_release(&folder_fd);
    now = at.bank->work.time = clock_now();

    /* Reads fail while a device goes away, and that is nobody's problem. */
    if (visit.failed.count > 0 && !device_is_current(lane->device)) {
      lane->outdated = true;
      return;
    }
    visit_log(&visit, at.reader->what);
    lane->errors += visit.errors;
    lane->wants_survey |= visit.wants_survey;
  }
  lane->did_read = true;
}

static void believe_bank(struct bank *bank) {
  for (size_t i = 0; i < bank->readings.count; i++) {
    struct reading *reading = &bank->readings.items[i];
    reading->known = reading->work.fresh;
    reading->time = bank->work.time;
    reading->value = reading->work.raw;
    if (reading->known && reading->kind != READING_LEVEL) {
      reading->known = tally_update(&reading->tally, reading->work.raw,
                                    reading->kind == READING_WRAPS);
      reading->value = reading->tally.total;
    }
  }
}

bool lane_harvest(struct lane *lane, bool believe) {
  bool changed = false;
  for (struct cursor at = {0}; advance(lane, &at);) {
    struct bank *bank = at.bank;
    if (bank->work.has_next) {
      readings_adopt(&bank->readings, &bank->work.next);
      bank->work.has_next = false;
      bank->work.verbs_stamp = 0;
      bank->surveyed = changed = true;
    } else if (lane->did_read && believe) {
      believe_bank(bank);
    }
  }
  return changed;
}
