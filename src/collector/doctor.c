#include "collector/doctor.h"

#include "base/clock.h"
#include "health/missing.h"
#include "health/rails.h"
#include "health/rises.h"
#include "health/sentry.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* What the collector is told, so that it gives slow devices their time. */
#define NOMINAL_INTERVAL (10 * SECOND)
/* A verdict may drain a node, so a device that is merely slow gets its time. */
#define PATIENCE (5 * SECOND)
#define STOP_TIME (200 * MILLISECOND)

static void add_finding(const struct finding *finding, void *context) {
  struct checkup *checkup = context;
  if (array_reserve(&checkup->findings, &checkup->capacity, checkup->count + 1,
                    sizeof(*finding)) == 0)
    checkup->findings[checkup->count++] = *finding;
  else
    checkup->lacks_memory = true;
}

/* Keeps the last word on each topic of each instance. */
static void update_finding(const struct finding *finding, void *context) {
  struct checkup *checkup = context;
  for (size_t i = checkup->count; i-- > 0;)
    if (strcmp(checkup->findings[i].instance, finding->instance) == 0 &&
        strcmp(checkup->findings[i].topic, finding->topic) == 0)
      checkup->findings[i] = checkup->findings[--checkup->count];
  if (finding->severity != SEVERITY_OK)
    add_finding(finding, checkup);
}

static void look(struct checkup *checkup, struct sentry *sentry) {
  struct batch batch = {0};
  collector_whole_round(checkup->collector, &batch, PATIENCE);
  checkup->lacks_memory |=
      !sentry_round(sentry, checkup->inventory,
                    &(struct finding_sink){update_finding, checkup});
  batch_free(&batch);
}

/* Also true if a device might match, and could not be opened to tell. */
static bool has_port(const struct inventory *inventory,
                     const struct patterns *patterns) {
  for (size_t i = 0; i < inventory_status(inventory).count; i++) {
    const struct device_entry *entry = inventory_at(inventory, i);
    const struct device *device = entry->device;
    if (entry->is_unknown)
      return true;
    for (size_t n = 1; device != NULL && n < device->node_count; n++)
      if (patterns == NULL ||
          patterns_match_port(patterns, device->name, device->nodes[n].port))
        return true;
  }
  return false;
}

static void judge_absence(struct checkup *checkup,
                          const struct text_list *expected,
                          const struct finding_sink *sink) {
  static const char remedy[] =
      "Check with lspci that the adapter is there, and in dmesg that its "
      "driver has loaded. A container may not be shown the host's devices.";
  if (expected->count == 0 && !has_port(checkup->inventory, NULL)) {
    struct finding finding = finding_on_host();
    finding_say(&finding, "No RDMA device was found%s.",
                inventory_status(checkup->inventory).count > 0 ? " to check"
                                                               : "");
    finding_report(&finding, SEVERITY_CRITICAL, "absent", remedy, sink);
  }
  for (size_t i = 0; i < expected->count; i++) {
    struct patterns one = {0};
    char error[128];
    if (patterns_add(&one, expected->items[i], error, sizeof(error)) != 0) {
      checkup->lacks_memory = true;
    } else if (!has_port(checkup->inventory, &one)) {
      struct finding finding = finding_on_host();
      finding_say(&finding, "No RDMA port matches '%s'.", expected->items[i]);
      finding_report(&finding, SEVERITY_CRITICAL, "absent", remedy, sink);
    }
    patterns_free(&one);
  }
}

static int compare_findings(const void *first, const void *second) {
  const struct finding *a = first, *b = second;
  int order = (int)b->severity - (int)a->severity;
  if (order == 0)
    order = strverscmp(a->instance, b->instance);
  if (order == 0)
    order = strcmp(a->topic, b->topic);
  return order != 0 ? order : strcmp(a->text, b->text);
}

/* A stall is found both by the sentry and as a cause of missing data. */
static void sort_findings(struct checkup *checkup) {
  if (checkup->count == 0)
    return;
  struct finding *findings = checkup->findings;
  qsort(findings, checkup->count, sizeof(*findings), compare_findings);
  size_t kept = 1;
  for (size_t i = 1; i < checkup->count; i++)
    if (compare_findings(&findings[kept - 1], &findings[i]) != 0)
      findings[kept++] = findings[i];
  checkup->count = kept;
}

static int examine(struct checkup *checkup, struct sentry *sentry,
                   struct baseline *baseline, const struct text_list *expected,
                   uint64_t duration) {
  const struct inventory *inventory = checkup->inventory;
  look(checkup, sentry);
  checkup->lacks_memory |= !rises_mark(baseline, inventory);
  clock_sleep_until(clock_now() + duration);
  look(checkup, sentry);
  look(checkup, sentry); /* confirms what the last one suspects */
  if (inventory_status(inventory).list_error != 0)
    return inventory_status(inventory).list_error;
  checkup->descriptions = descriptions_read(inventory);
  if (checkup->descriptions == NULL || !inventory_status(inventory).is_complete)
    return -ENOMEM;

  const struct finding_sink sink = {add_finding, checkup};
  rises_judge(baseline, inventory, &sink);
  missing_judge(inventory, checkup->descriptions, &sink);
  judge_absence(checkup, expected, &sink);
  if (!rails_judge(inventory, checkup->descriptions, &sink) ||
      checkup->lacks_memory)
    return -ENOMEM;
  sort_findings(checkup);
  return 0;
}

int checkup_run(struct checkup *checkup, const struct device_options *options,
                const struct text_list *expected, uint64_t duration) {
  checkup->collector =
      collector_create(options, &checkup->selection, NOMINAL_INTERVAL);
  if (checkup->collector == NULL)
    return -ENOMEM;
  checkup->inventory = collector_inventory(checkup->collector);

  struct baseline baseline = {0};
  struct sentry *sentry = sentry_create(true);
  int status = sentry != NULL
                   ? examine(checkup, sentry, &baseline, expected, duration)
                   : -ENOMEM;
  sentry_destroy(sentry);
  rises_free(&baseline);
  return status;
}

enum severity checkup_worst(const struct checkup *checkup) {
  return checkup->count > 0 && checkup->findings[0].severity > SEVERITY_NOTE
             ? checkup->findings[0].severity
             : SEVERITY_OK;
}

bool checkup_free(struct checkup *checkup) {
  free(checkup->findings);
  return descriptions_free(checkup->descriptions, clock_now() + STOP_TIME) &&
         (checkup->collector == NULL ||
          collector_destroy(checkup->collector, clock_now() + STOP_TIME));
}
