#include "processes/roster.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

struct seat {
  char key[JOB_ID_SIZE]; /* the safe name, or the job */
  char instance[NAME_SIZE];
  struct usage usage;
};

struct roster {
  bool by_job;
  unsigned known;
  char names[OBJECT_KINDS][16];
  struct usage other, kernel;
  size_t count, limit;
  struct seat seats[];
};

struct roster *roster_create(bool by_job, unsigned limit) {
  struct roster *roster =
      calloc(1, sizeof(*roster) + limit * sizeof(struct seat));
  if (roster == NULL)
    return NULL;
  roster->by_job = by_job;
  roster->limit = limit;
  for (unsigned kind = 0; kind < OBJECT_KINDS; kind++)
    text_format(roster->names[kind], sizeof(roster->names[kind]), "res_%s",
                restrack_name((enum object_kind)kind));
  return roster;
}

static bool is_empty(const struct usage *usage) {
  for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
    if (usage->objects[kind] > 0)
      return false;
  return true;
}

static void add_usage(struct usage *sum, const struct usage *usage) {
  for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
    sum->objects[kind] += usage->objects[kind];
  sum->registered_bytes += usage->registered_bytes;
}

/* NULL if the owner has no seat, and may not or cannot have one. */
static struct seat *seat_of(struct roster *roster, const struct owner *owner,
                            bool may_take) {
  char key[JOB_ID_SIZE];
  if (is_empty(&owner->usage) || (roster->by_job && *owner->job == '\0'))
    return NULL;
  name_clean(key, sizeof(key), roster->by_job ? owner->job : owner->name);
  for (size_t i = 0; i < roster->count; i++)
    if (strcmp(roster->seats[i].key, key) == 0)
      return &roster->seats[i];
  if (!may_take || roster->count == roster->limit)
    return NULL;

  struct seat *seat = &roster->seats[roster->count++];
  *seat = (struct seat){0};
  text_copy(seat->key, sizeof(seat->key), key);
  text_format(seat->instance, sizeof(seat->instance), "%s-%s",
              roster->by_job ? "job" : "process", key);
  return seat;
}

static void add_owners(struct roster *roster, const struct holdings *holdings,
                       bool may_take) {
  roster->other = holdings->unowned;
  for (size_t i = 0; i < roster->count; i++)
    roster->seats[i].usage = (struct usage){0};
  for (size_t i = 0; i < holdings->owners.count; i++) {
    const struct owner *owner = &holdings->owners.items[i];
    struct seat *seat = seat_of(roster, owner, may_take);
    add_usage(seat != NULL ? &seat->usage : &roster->other, &owner->usage);
  }
}

void roster_update(struct roster *roster, const struct holdings *holdings) {
  roster->known = holdings->known;
  if (roster->known == 0)
    return; /* a sweep that failed unseats nobody */
  roster->kernel = holdings->kernel;

  /* Those who left make room before any newcomer looks for it. */
  add_owners(roster, holdings, false);
  for (size_t i = roster->count; i-- > 0;)
    if (is_empty(&roster->seats[i].usage))
      roster->seats[i] = roster->seats[--roster->count];
  add_owners(roster, holdings, true);
}

static void emit(const struct roster *roster, const char *instance,
                 const struct usage *usage, struct batch *batch) {
  if (is_empty(usage))
    return;
  for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
    if (roster->known & OBJECT_BIT(kind))
      batch_add_gauge(batch, instance, roster->names[kind],
                      (double)usage->objects[kind]);
  if (roster->known & OBJECT_BIT(OBJECT_MR))
    batch_add_gauge(batch, instance, "registered_bytes",
                    (double)usage->registered_bytes);
}

void roster_emit(const struct roster *roster, struct batch *batch) {
  for (size_t i = 0; i < roster->count; i++)
    emit(roster, roster->seats[i].instance, &roster->seats[i].usage, batch);
  emit(roster, roster->by_job ? "job_other" : "process_other", &roster->other,
       batch);
  emit(roster, "process_kernel", &roster->kernel, batch);
}

void roster_destroy(struct roster *roster) { free(roster); }
