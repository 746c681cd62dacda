#include "collector/doctor.h"

#include "base/clock.h"
#include "health/missing.h"
#include "health/rails.h"
#include "health/error_rates.h"
#include "health/monitor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* What the collector is told, so that it gives slow devices their time. */
#define NOMINAL_INTERVAL (10 * SECOND)
/* A verdict may drain a node, so a device that is merely slow gets its time. */
#define STALL_TIMEOUT (5 * SECOND)
#define STOP_TIME (200 * MILLISECOND)

static void add_finding(const struct finding *finding, void *context) {
  struct doctor *doctor = context;
  if (array_reserve(&doctor->findings, &doctor->capacity, doctor->count + 1,
                    sizeof(*finding)) == 0)
    doctor->findings[doctor->count++] = *finding;
  else
    doctor->lacks_memory = true;
}

/* Keeps the last word on each topic of each instance. */
static void update_finding(const struct finding *finding, void *context) {
  struct doctor *doctor = context;
  for (size_t i = doctor->count; i-- > 0;)
    if (strcmp(doctor->findings[i].instance, finding->instance) == 0 &&
        strcmp(doctor->findings[i].topic, finding->topic) == 0)
      doctor->findings[i] = doctor->findings[--doctor->count];
  if (finding->severity != SEVERITY_OK)
    add_finding(finding, doctor);
}

static void look(struct doctor *doctor, struct monitor *monitor) {
  struct batch batch = {0};
  collector_whole_round(doctor->collector, &batch, STALL_TIMEOUT);
  doctor->lacks_memory |=
      !monitor_round(monitor, doctor->inventory,
                    &(struct finding_sink){update_finding, doctor});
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

static void judge_absence(struct doctor *doctor,
                          const struct text_list *expected,
                          const struct finding_sink *sink) {
  static const char remedy[] =
      "Check with lspci that the adapter is there, and in dmesg that its "
      "driver has loaded. A container may not be shown the host's devices.";
  if (expected->count == 0 && !has_port(doctor->inventory, NULL)) {
    struct finding finding = finding_on_host();
    finding_say(&finding, "No RDMA device was found%s.",
                inventory_status(doctor->inventory).count > 0 ? " to check"
                                                               : "");
    finding_report(&finding, SEVERITY_CRITICAL, "absent", remedy, sink);
  }
  for (size_t i = 0; i < expected->count; i++) {
    struct patterns one = {0};
    char error[128];
    if (patterns_add(&one, expected->items[i], error, sizeof(error)) != 0) {
      doctor->lacks_memory = true;
    } else if (!has_port(doctor->inventory, &one)) {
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

/* A stall is found both by the monitor and as a cause of missing data. */
static void sort_findings(struct doctor *doctor) {
  if (doctor->count == 0)
    return;
  struct finding *findings = doctor->findings;
  qsort(findings, doctor->count, sizeof(*findings), compare_findings);
  size_t kept = 1;
  for (size_t i = 1; i < doctor->count; i++)
    if (compare_findings(&findings[kept - 1], &findings[i]) != 0)
      findings[kept++] = findings[i];
  doctor->count = kept;
}

static int examine(struct doctor *doctor, struct monitor *monitor,
                   struct baseline *baseline, const struct text_list *expected,
                   uint64_t duration) {
  const struct inventory *inventory = doctor->inventory;
  look(doctor, monitor);
  doctor->lacks_memory |= !error_rates_mark(baseline, inventory);
  clock_sleep_until(clock_now() + duration);
  look(doctor, monitor);
  look(doctor, monitor); /* confirms what the last one suspects */
  if (inventory_status(inventory).list_error != 0)
    return inventory_status(inventory).list_error;
  doctor->descriptions = descriptions_read(inventory);
  if (doctor->descriptions == NULL || !inventory_status(inventory).is_complete)
    return -ENOMEM;

  const struct finding_sink sink = {add_finding, doctor};
  error_rates_judge(baseline, inventory, &sink);
  missing_judge(inventory, doctor->descriptions, &sink);
  judge_absence(doctor, expected, &sink);
  if (!rails_judge(inventory, doctor->descriptions, &sink) ||
      doctor->lacks_memory)
    return -ENOMEM;
  sort_findings(doctor);
  return 0;
}

int doctor_run(struct doctor *doctor, const struct device_options *options,
                const struct text_list *expected, uint64_t duration) {
  doctor->collector =
      collector_create(options, &doctor->selection, NOMINAL_INTERVAL);
  if (doctor->collector == NULL)
    return -ENOMEM;
  doctor->inventory = collector_inventory(doctor->collector);

  struct baseline baseline = {0};
  struct monitor *monitor = monitor_create(true);
  int status = monitor != NULL
                   ? examine(doctor, monitor, &baseline, expected, duration)
                   : -ENOMEM;
  monitor_destroy(monitor);
  error_rates_free(&baseline);
  return status;
}

enum severity doctor_worst(const struct doctor *doctor) {
  return doctor->count > 0 && doctor->findings[0].severity > SEVERITY_NOTE
             ? doctor->findings[0].severity
             : SEVERITY_OK;
}

bool doctor_free(struct doctor *doctor) {
  free(doctor->findings);
  return descriptions_free(doctor->descriptions, clock_now() + STOP_TIME) &&
         (doctor->collector == NULL ||
          collector_destroy(doctor->collector, clock_now() + STOP_TIME));
}
