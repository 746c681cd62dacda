#include "cli/common/watch.h"

#include "cli/common/command.h"
#include "cli/common/terminal.h"

#include <string.h>

/* A round leaves out what takes over half of this. Unlike collectd, a person
 * would rather wait than miss a value. */
#define SHORTEST_PATIENCE (4 * SECOND)
#define STOP_TIME (200 * MILLISECOND)

bool watch_start(struct watch *watch) {
  if (!scope_finish(&watch->scope))
    return false;
  watch->collector =
      collector_create(&watch->scope.options, &watch->selection,
                       MAX_OF(watch->interval, SHORTEST_PATIENCE));
  if (watch->collector == NULL)
    log_error("out of memory");
  return watch->collector != NULL;
}

void watch_read(struct watch *watch) {
  struct batch spare = watch->before;
  watch->before = watch->now;
  watch->now = spare;
  batch_clear(&watch->now);

  /* After a pause, such as Ctrl-Z, the rounds that were missed stay missed. */
  uint64_t now = clock_now();
  bool is_on_time = watch->rounds++ > 0 && now < watch->due + watch->interval;
  watch->due = (is_on_time ? watch->due : now) + watch->interval;
  collector_round(watch->collector, &watch->now);
}

bool watch_next(struct watch *watch) {
  if (!command_flush())
    return false;
  while (!terminal_interrupted() && clock_sleep_until(watch->due) != 0)
    ;
  if (terminal_interrupted())
    return false;
  watch_read(watch);
  return true;
}

bool watch_has_ports(const struct watch *watch) {
  const struct inventory *inventory = collector_inventory(watch->collector);
  for (size_t i = 0; i < inventory_status(inventory).count; i++)
    if (inventory_at(inventory, i)->device != NULL ||
        inventory_at(inventory, i)->is_unknown)
      return true;
  return false;
}

static const struct sample *find_before(struct watch *watch,
                                        const struct sample *sample) {
  for (size_t i = 0; i < watch->before.count; i++) {
    size_t at = (watch->hint + i) % watch->before.count;
    const struct sample *old = &watch->before.samples[at];
    if (old->type == sample->type && strcmp(old->name, sample->name) == 0 &&
        strcmp(old->instance, sample->instance) == 0) {
      watch->hint = at + 1;
      return old;
    }
  }
  return NULL;
}

bool watch_difference(struct watch *watch, const struct sample *sample,
                      uint64_t differences[2]) {
  const struct sample *old =
      sample_types[sample->type].is_gauge ? NULL : find_before(watch, sample);
  if (old == NULL || old->counts[0] > sample->counts[0] ||
      old->counts[1] > sample->counts[1])
    return false;
  differences[0] = sample->counts[0] - old->counts[0];
  differences[1] = sample->counts[1] - old->counts[1];
  return true;
}

void watch_end(struct watch *watch) {
  batch_free(&watch->now);
  batch_free(&watch->before);
  if (watch->collector == NULL ||
      collector_destroy(watch->collector, clock_now() + STOP_TIME))
    scope_free(&watch->scope);
}
