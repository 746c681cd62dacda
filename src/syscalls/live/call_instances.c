#include "syscalls/live/call_instances.h"

#include "base/util.h"
#include "syscalls/key_map.h"
#include "syscalls/live/tracer_drain.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* After this many rounds without a call, the last values have gone out. */
#define SETTLED 2

struct known_name {
  uint32_t index; /* or TRACER_IGNORED, or TRACER_PENDING before the answer */
  bool seen;      /* since the last scan */
  unsigned absences;
};

struct call_instance {
  char instance[NAME_SIZE];
  struct call_totals *totals; /* NULL while the index is free */
  atomic_uint quiet_rounds;
  bool has_process; /* at the last scan, or since */
};

struct call_instances {
  const struct tracer_module *module;
  struct tracer *tracer;
  const struct tracer_memory *memory;
  const struct patterns *patterns;
  struct key_map names; /* by union tracer_name */
  atomic_uint other_names;
  pthread_mutex_t lock; /* for a report, and for a change of `totals` */
  unsigned other;       /* the last index */
  struct call_instance entries[];
};

struct call_instances *call_instances_create(const struct tracer_module *module,
                                             struct tracer *tracer,
                                             const struct tracer_memory *memory,
                                             const struct patterns *patterns,
                                             unsigned limit) {
  struct call_instances *instances =
      calloc(1, sizeof(*instances) + (limit + 1) * sizeof(*instances->entries));
  if (instances == NULL)
    return NULL;
  instances->module = module;
  instances->tracer = tracer;
  instances->memory = memory;
  instances->patterns = patterns;
  instances->other = limit;
  pthread_mutex_init(&instances->lock, NULL);
  return instances;
}

void call_instances_destroy(struct call_instances *instances) {
  if (instances == NULL)
    return;
  for (unsigned i = 0; i <= instances->other; i++)
    free(instances->entries[i].totals);
  key_map_free(&instances->names);
  pthread_mutex_destroy(&instances->lock);
  free(instances);
}

static void forget(struct call_instances *instances, struct known_name *known) {
  instances->module->forget(instances->tracer, key_map_key(known));
  key_map_remove(&instances->names, known);
}

static void release_index(struct call_instances *instances, unsigned index) {
  struct known_name *known = key_map_first(&instances->names);
  for (struct known_name *next; known != NULL; known = next) {
    next = key_map_next(known);
    if (known->index == index)
      forget(instances, known);
  }

  struct call_totals *totals = instances->entries[index].totals;
  pthread_mutex_lock(&instances->lock);
  instances->entries[index].totals = NULL;
  pthread_mutex_unlock(&instances->lock);
  free(totals);
}

static bool take_index(struct call_instances *instances, unsigned index,
                       const char *instance) {
  struct call_totals *totals = calloc(1, sizeof(*totals));
  if (totals == NULL)
    return false;
  /* What the previous name left in the kernel is not this one's. */
  tracer_drain(instances->memory, index, totals);
  memset(totals, 0, sizeof(*totals));

  struct call_instance *entry = &instances->entries[index];
  text_copy(entry->instance, sizeof(entry->instance), instance);
  entry->quiet_rounds = 0;
  pthread_mutex_lock(&instances->lock);
  entry->totals = totals;
  pthread_mutex_unlock(&instances->lock);
  return true;
}

static bool is_abandoned(const struct call_instance *entry, unsigned rounds) {
  return entry->totals != NULL && !entry->has_process &&
         entry->quiet_rounds >= rounds;
}

/* The instance's own index, or else a free one, an abandoned one, or `other`.
 */
static unsigned choose_index(const struct call_instances *instances,
                             const char *instance) {
  unsigned vacant = instances->other, abandoned = instances->other;
  for (unsigned i = 0; i < instances->other; i++) {
    const struct call_instance *entry = &instances->entries[i];
    if (entry->totals == NULL)
      vacant = MIN_OF(vacant, i);
    else if (strcmp(entry->instance, instance) == 0)
      return i;
    else if (is_abandoned(entry, SETTLED))
      abandoned = i;
  }
  return vacant != instances->other ? vacant : abandoned;
}

/* Returns TRACER_PENDING if there is no memory. */
static uint32_t find_index(struct call_instances *instances, const char *name) {
  char instance[NAME_SIZE];
  call_totals_instance(instance, name);
  unsigned index = choose_index(instances, instance);
  if (index == instances->other)
    text_copy(instance, sizeof(instance), CALL_TOTALS_OTHER);

  struct call_instance *entry = &instances->entries[index];
  if (entry->totals != NULL && strcmp(entry->instance, instance) != 0)
    release_index(instances, index);
  return entry->totals != NULL || take_index(instances, index, instance)
             ? index
             : TRACER_PENDING;
}

static void answer(struct call_instances *instances, struct known_name *known,
                   const union tracer_name *name) {
  /* A rename can be caught halfway, without a terminator. */
  char text[sizeof(name->text) + 1] = "";
  memcpy(text, name->text, sizeof(name->text));
  bool wanted = known->index == instances->other ||
                patterns_empty(instances->patterns) ||
                patterns_match(instances->patterns, text);
  uint32_t index = wanted ? find_index(instances, text) : TRACER_IGNORED;
  if (index != TRACER_PENDING && index != known->index &&
      instances->module->assign(instances->tracer, name, index) == 0)
    known->index = index;
}

void call_instances_see(struct call_instances *instances,
                        const union tracer_name *name) {
  struct known_name *known =
      key_map_find(&instances->names, name, sizeof(*name));
  if (known == NULL) {
    known =
        key_map_obtain(&instances->names, name, sizeof(*name), sizeof(*known));
    if (known == NULL)
      return;
    known->index = TRACER_PENDING;
  }

  /* A name in `other` moves out when an index comes free. */
  if (!known->seen &&
      (known->index == TRACER_PENDING || known->index == instances->other))
    answer(instances, known, name);
  known->seen = true;
  if (known->index < TRACER_PENDING)
    instances->entries[known->index].has_process = true;
}

void call_instances_end_scan(struct call_instances *instances) {
  for (unsigned i = 0; i <= instances->other; i++)
    instances->entries[i].has_process = false;

  unsigned other_names = 0;
  bool crowded = key_map_count(&instances->names) > TRACER_MAX_NAMES / 2;
  struct known_name *known = key_map_first(&instances->names);
  for (struct known_name *next; known != NULL; known = next) {
    next = key_map_next(known);
    known->absences = known->seen ? 0 : known->absences + 1;
    other_names += known->seen && known->index == instances->other;
    if (known->seen && known->index < TRACER_PENDING)
      instances->entries[known->index].has_process = true;
    known->seen = false;
    /* A name with an index of its own goes with the index. */
    if (known->absences > 0 &&
        (crowded || (known->index >= instances->other &&
                     known->absences >= CALL_INSTANCES_GRACE)))
      forget(instances, known);
  }
  instances->other_names = other_names;

  for (unsigned i = 0; i < instances->other; i++)
    if (is_abandoned(&instances->entries[i], CALL_INSTANCES_GRACE))
      release_index(instances, i);
}

void call_instances_report(struct call_instances *instances,
                           struct batch *batch) {
  static const char *const overflow_names[OVERFLOW_KINDS] = {
      [OVERFLOW_NAMES] = "syscalls_name_overflows",
      [OVERFLOW_PROCESSES] = "syscalls_process_overflows",
      [OVERFLOW_THREADS] = "syscalls_thread_overflows",
  };

  pthread_mutex_lock(&instances->lock);
  for (unsigned i = 0; i <= instances->other; i++) {
    struct call_instance *entry = &instances->entries[i];
    if (entry->totals == NULL)
      continue;
    if (tracer_drain(instances->memory, i, entry->totals) > 0)
      entry->quiet_rounds = 0;
    else if (entry->quiet_rounds < CALL_INSTANCES_GRACE)
      entry->quiet_rounds++;
    call_totals_report(entry->totals, entry->instance, batch);
  }
  pthread_mutex_unlock(&instances->lock);

  const uint64_t *overflows = instances->memory->status->overflows;
  for (unsigned i = 0; i < OVERFLOW_KINDS; i++)
    batch_add_derive(batch, "plugin", overflow_names[i],
                     __atomic_load_n(&overflows[i], __ATOMIC_RELAXED));
  batch_add_gauge(batch, "plugin", "syscalls_other_names",
                  instances->other_names);
}
