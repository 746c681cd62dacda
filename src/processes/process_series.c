#include "processes/process_series.h"

#include "base/instance_table.h"
#include "base/util.h"

#include <stdlib.h>

struct process_instance {
  char instance[NAME_SIZE];
  struct object_counts usage;
};

struct process_series {
  bool by_job;
  unsigned known;
  char names[OBJECT_KINDS][16];
  struct object_counts other, kernel;
  struct instance_table *table; /* by the safe name, or the job */
};

struct process_series *process_series_create(bool by_job, unsigned limit) {
  struct process_series *series = calloc(1, sizeof(*series));
  if (series == NULL)
    return NULL;
  series->by_job = by_job;
  series->table = instance_table_create(limit, sizeof(struct process_instance));
  if (series->table == NULL) {
    free(series);
    return NULL;
  }
  for (unsigned kind = 0; kind < OBJECT_KINDS; kind++)
    text_format(series->names[kind], sizeof(series->names[kind]), "res_%s",
                restrack_name((enum object_kind)kind));
  return series;
}

static bool is_empty(const struct object_counts *usage) {
  for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
    if (usage->objects[kind] > 0)
      return false;
  return true;
}

static void add_usage(struct object_counts *sum,
                      const struct object_counts *usage) {
  for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
    sum->objects[kind] += usage->objects[kind];
  sum->registered_bytes += usage->registered_bytes;
}

/* NULL if the owner has no entry, and may not or cannot have one. */
static struct process_instance *instance_of(struct process_series *series,
                                            const struct owner *owner,
                                            bool may_take) {
  char key[JOB_ID_SIZE];
  if (is_empty(&owner->usage) || (series->by_job && *owner->job == '\0'))
    return NULL;
  name_clean(key, sizeof(key), series->by_job ? owner->job : owner->name);
  struct process_instance *entry =
      may_take ? instance_table_obtain(series->table, key)
               : instance_table_find(series->table, key);
  if (entry != NULL && *entry->instance == '\0')
    text_format(entry->instance, sizeof(entry->instance), "%s-%s",
                series->by_job ? "job" : "process", key);
  return entry;
}

static void add_owners(struct process_series *series,
                       const struct scan_result *result, bool may_take) {
  series->other = result->unowned;
  for (struct process_instance *entry = NULL;
       (entry = instance_table_next(series->table, entry)) != NULL;)
    entry->usage = (struct object_counts){0};
  for (size_t i = 0; i < result->owners.count; i++) {
    const struct owner *owner = &result->owners.items[i];
    struct process_instance *entry = instance_of(series, owner, may_take);
    add_usage(entry != NULL ? &entry->usage : &series->other, &owner->usage);
  }
}

void process_series_update(struct process_series *series,
                           const struct scan_result *result) {
  series->known = result->known;
  if (series->known == 0)
    return; /* a scan that failed removes no instance */
  series->kernel = result->kernel;

  /* Those who left make room before any newcomer looks for it. */
  add_owners(series, result, false);
  for (struct process_instance *
           entry = instance_table_next(series->table, NULL),
          *next;
       entry != NULL; entry = next) {
    next = instance_table_next(series->table, entry);
    if (is_empty(&entry->usage))
      instance_table_remove(series->table, entry);
  }
  add_owners(series, result, true);
}

static void emit(const struct process_series *series, const char *instance,
                 const struct object_counts *usage, struct batch *batch) {
  if (is_empty(usage))
    return;
  for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
    if (series->known & OBJECT_BIT(kind))
      batch_add_gauge(batch, instance, series->names[kind],
                      (double)usage->objects[kind]);
  if (series->known & OBJECT_BIT(OBJECT_MR))
    batch_add_gauge(batch, instance, "registered_bytes",
                    (double)usage->registered_bytes);
}

void process_series_emit(const struct process_series *series,
                         struct batch *batch) {
  for (struct process_instance *entry = NULL;
       (entry = instance_table_next(series->table, entry)) != NULL;)
    emit(series, entry->instance, &entry->usage, batch);
  emit(series, series->by_job ? "job_other" : "process_other", &series->other,
       batch);
  emit(series, "process_kernel", &series->kernel, batch);
}

void process_series_destroy(struct process_series *series) {
  if (series != NULL)
    instance_table_destroy(series->table);
  free(series);
}
