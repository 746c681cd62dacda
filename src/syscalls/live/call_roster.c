#include "syscalls/live/call_roster.h"

#include "base/util.h"
#include "syscalls/live/probe_drain.h"
#include "syscalls/trace/key_map.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* After this many rounds without a call, the last values have gone out. */
#define SETTLED 2

struct member {
  uint32_t slot; /* or PROBE_IGNORED, or PROBE_PENDING before the answer */
  bool seen;     /* since the last census */
  unsigned absences;
};

struct slot {
  char instance[NAME_SIZE];
  struct call_totals *totals; /* NULL while the slot is free */
  atomic_uint quiet_rounds;
  bool has_process; /* at the last census, or since */
};

struct call_roster {
  const struct probe_module *module;
  struct probe *probe;
  const struct probe_memory *memory;
  const struct patterns *patterns;
  struct key_map members; /* by union probe_name */
  atomic_uint other_names;
  pthread_mutex_t lock; /* for a report, and for a change of `totals` */
  unsigned other;       /* the last slot */
  struct slot slots[];
};

struct call_roster *call_roster_create(const struct probe_module *module,
                                       struct probe *probe,
                                       const struct probe_memory *memory,
                                       const struct patterns *patterns,
                                       unsigned limit) {
  struct call_roster *roster =
      calloc(1, sizeof(*roster) + (limit + 1) * sizeof(*roster->slots));
  if (roster == NULL)
    return NULL;
  roster->module = module;
  roster->probe = probe;
  roster->memory = memory;
  roster->patterns = patterns;
  roster->other = limit;
  pthread_mutex_init(&roster->lock, NULL);
  return roster;
}

void call_roster_destroy(struct call_roster *roster) {
  if (roster == NULL)
    return;
  for (unsigned i = 0; i <= roster->other; i++)
    free(roster->slots[i].totals);
  key_map_free(&roster->members);
  pthread_mutex_destroy(&roster->lock);
  free(roster);
}

static void forget(struct call_roster *roster, struct member *member) {
  roster->module->forget(roster->probe, key_map_key(member));
  key_map_remove(&roster->members, member);
}

static void vacate(struct call_roster *roster, unsigned index) {
  struct member *member = key_map_first(&roster->members);
  for (struct member *next; member != NULL; member = next) {
    next = key_map_next(member);
    if (member->slot == index)
      forget(roster, member);
  }

  struct call_totals *totals = roster->slots[index].totals;
  pthread_mutex_lock(&roster->lock);
  roster->slots[index].totals = NULL;
  pthread_mutex_unlock(&roster->lock);
  free(totals);
}

static bool occupy(struct call_roster *roster, unsigned index,
                   const char *instance) {
  struct call_totals *totals = calloc(1, sizeof(*totals));
  if (totals == NULL)
    return false;
  /* What the previous name left in the kernel is not this one's. */
  probe_drain(roster->memory, index, totals);
  memset(totals, 0, sizeof(*totals));

  struct slot *slot = &roster->slots[index];
  text_copy(slot->instance, sizeof(slot->instance), instance);
  slot->quiet_rounds = 0;
  pthread_mutex_lock(&roster->lock);
  slot->totals = totals;
  pthread_mutex_unlock(&roster->lock);
  return true;
}

static bool is_abandoned(const struct slot *slot, unsigned rounds) {
  return slot->totals != NULL && !slot->has_process &&
         slot->quiet_rounds >= rounds;
}

/* The instance's own slot, or else a free one, an abandoned one, or `other`. */
static unsigned choose_slot(const struct call_roster *roster,
                            const char *instance) {
  unsigned vacant = roster->other, abandoned = roster->other;
  for (unsigned i = 0; i < roster->other; i++) {
    const struct slot *slot = &roster->slots[i];
    if (slot->totals == NULL)
      vacant = MIN_OF(vacant, i);
    else if (strcmp(slot->instance, instance) == 0)
      return i;
    else if (is_abandoned(slot, SETTLED))
      abandoned = i;
  }
  return vacant != roster->other ? vacant : abandoned;
}

/* Returns PROBE_PENDING if there is no memory. */
static uint32_t find_slot(struct call_roster *roster, const char *name) {
  char instance[NAME_SIZE];
  call_totals_instance(instance, name);
  unsigned index = choose_slot(roster, instance);
  if (index == roster->other)
    text_copy(instance, sizeof(instance), CALL_TOTALS_OTHER);

  struct slot *slot = &roster->slots[index];
  if (slot->totals != NULL && strcmp(slot->instance, instance) != 0)
    vacate(roster, index);
  return slot->totals != NULL || occupy(roster, index, instance)
             ? index
             : PROBE_PENDING;
}

static void answer(struct call_roster *roster, struct member *member,
                   const union probe_name *name) {
  /* A rename can be caught halfway, without a terminator. */
  char text[sizeof(name->text) + 1] = "";
  memcpy(text, name->text, sizeof(name->text));
  bool wanted = member->slot == roster->other ||
                patterns_empty(roster->patterns) ||
                patterns_match(roster->patterns, text);
  uint32_t slot = wanted ? find_slot(roster, text) : PROBE_IGNORED;
  if (slot != PROBE_PENDING && slot != member->slot &&
      roster->module->assign(roster->probe, name, slot) == 0)
    member->slot = slot;
}

void call_roster_see(struct call_roster *roster, const union probe_name *name) {
  struct member *member = key_map_find(&roster->members, name, sizeof(*name));
  if (member == NULL) {
    member =
        key_map_obtain(&roster->members, name, sizeof(*name), sizeof(*member));
    if (member == NULL)
      return;
    member->slot = PROBE_PENDING;
  }

  /* A name in `other` moves out when a slot comes free. */
  if (!member->seen &&
      (member->slot == PROBE_PENDING || member->slot == roster->other))
    answer(roster, member, name);
  member->seen = true;
  if (member->slot < PROBE_PENDING)
    roster->slots[member->slot].has_process = true;
}

void call_roster_end_census(struct call_roster *roster) {
  for (unsigned i = 0; i <= roster->other; i++)
    roster->slots[i].has_process = false;

  unsigned other_names = 0;
  bool crowded = key_map_count(&roster->members) > PROBE_MAX_NAMES / 2;
  struct member *member = key_map_first(&roster->members);
  for (struct member *next; member != NULL; member = next) {
    next = key_map_next(member);
    member->absences = member->seen ? 0 : member->absences + 1;
    other_names += member->seen && member->slot == roster->other;
    if (member->seen && member->slot < PROBE_PENDING)
      roster->slots[member->slot].has_process = true;
    member->seen = false;
    /* A name with a slot of its own goes with the slot. */
    if (member->absences > 0 && (crowded || (member->slot >= roster->other &&
                                             member->absences >= ROSTER_GRACE)))
      forget(roster, member);
  }
  roster->other_names = other_names;

  for (unsigned i = 0; i < roster->other; i++)
    if (is_abandoned(&roster->slots[i], ROSTER_GRACE))
      vacate(roster, i);
}

void call_roster_report(struct call_roster *roster, struct batch *batch) {
  static const char *const overflow_names[OVERFLOW_KINDS] = {
      [OVERFLOW_NAMES] = "syscalls_name_overflows",
      [OVERFLOW_PROCESSES] = "syscalls_process_overflows",
      [OVERFLOW_THREADS] = "syscalls_thread_overflows",
  };

  pthread_mutex_lock(&roster->lock);
  for (unsigned i = 0; i <= roster->other; i++) {
    struct slot *slot = &roster->slots[i];
    if (slot->totals == NULL)
      continue;
    if (probe_drain(roster->memory, i, slot->totals) > 0)
      slot->quiet_rounds = 0;
    else if (slot->quiet_rounds < ROSTER_GRACE)
      slot->quiet_rounds++;
    call_totals_report(slot->totals, slot->instance, batch);
  }
  pthread_mutex_unlock(&roster->lock);

  const uint64_t *overflows = roster->memory->status->overflows;
  for (unsigned i = 0; i < OVERFLOW_KINDS; i++)
    batch_add_derive(batch, "plugin", overflow_names[i],
                     __atomic_load_n(&overflows[i], __ATOMIC_RELAXED));
  batch_add_gauge(batch, "plugin", "syscalls_other_names", roster->other_names);
}
