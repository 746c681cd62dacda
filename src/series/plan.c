#include "series/plan.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

void plan_begin(struct plan *plan, const struct node *node,
                struct recipe recipe) {
  plan->is_open = false;
  if (!selection_accepts(plan->selection, recipe.type, recipe.name))
    return;
  if (array_reserve(&plan->series, &plan->capacity, plan->count + 1,
                    sizeof(*plan->series)) != 0) {
    plan->failed = true;
    return;
  }
  recipe.scale = MAX_OF(recipe.scale, 1);
  plan->series[plan->count++] = (struct series){
      .recipe = recipe, .node = node, .first = plan->term_count};
  plan->is_open = true;
}

void plan_term(struct plan *plan, unsigned side, struct reading *reading) {
  if (!plan->is_open)
    return;
  if (array_reserve(&plan->terms, &plan->term_capacity, plan->term_count + 1,
                    sizeof(struct reading *)) != 0) {
    plan->failed = true;
    return;
  }
  plan->terms[plan->term_count++] = reading;
  plan->series[plan->count - 1].counts[side]++;
  reading->needed = true;
}

void plan_single(struct plan *plan, const struct node *node,
                 struct recipe recipe, struct reading *reading) {
  if (reading != NULL) {
    plan_begin(plan, node, recipe);
    plan_term(plan, 0, reading);
  }
}

void plan_counter_set(struct plan *plan, const struct node *node,
                      enum counter_set_id id) {
  const struct counter_set *set = &node->sets[id];
  struct reading *end = set->readings.items + set->readings.count;
  for (size_t i = 0; i < set->readings.count; i++) {
    struct reading *reading = &set->readings.items[i];
    if (reading->is_internal || counter_set_find(set, reading->name) != reading)
      continue;
    bool is_level = reading->kind == READING_LEVEL || reading->kind == READING_TEXT;
    plan_begin(plan, node,
               (struct recipe){
                   .type = is_level ? TYPE_GAUGE : TYPE_DERIVE,
                   .name = reading->name,
               });
    for (struct reading *term = reading; term < end; term++)
      if (strcmp(term->name, reading->name) == 0)
        plan_term(plan, 0, term);
  }
}

static bool add_up(const struct plan *plan, const struct series *series,
                   uint64_t sums[2]) {
  struct reading *const *term = plan->terms + series->first;
  for (size_t side = 0; side < 2; side++) {
    sums[side] = 0;
    for (size_t i = 0; i < series->counts[side]; i++, term++) {
      if (!(*term)->known ||
          (series->recipe.not_if_saturated && reading_saturated(*term)))
        return false;
      sums[side] += (*term)->value;
    }
  }
  return true;
}

bool plan_counts(const struct plan *plan, const struct series *series,
                 uint64_t counts[2]) {
  if (!add_up(plan, series, counts))
    return false;
  counts[0] *= series->recipe.scale;
  counts[1] *= series->recipe.scale;
  return true;
}

static bool level_of(const struct plan *plan, const struct series *series,
                     double *level) {
  if (series->recipe.formula != NULL)
    return series->recipe.formula(plan->terms + series->first,
                                  series->counts[0], level);
  struct reading *const *terms = plan->terms + series->first;
  *level = 0;
  for (size_t i = 0; i < series->counts[0]; i++) {
    if (!terms[i]->known)
      return false;
    *level += reading_number(terms[i]);
  }
  *level /= series->recipe.scale;
  return true;
}

void plan_emit(const struct plan *plan, struct batch *batch, uint64_t start,
               uint64_t tolerance) {
  for (size_t i = 0; i < plan->count; i++) {
    const struct series *series = &plan->series[i];
    const struct recipe *recipe = &series->recipe;
    const char *instance = recipe->type >= TYPE_IB_STATE
                               ? series->node->stock_instance
                               : series->node->instance;
    uint64_t time = plan->terms[series->first]->time;
    batch->time = time < start || time - start > tolerance ? time : 0;

    uint64_t counts[2];
    double level;
    if (!sample_types[recipe->type].is_gauge) {
      if (plan_counts(plan, series, counts))
        batch_add_counts(batch, recipe->type, instance, recipe->name, counts[0],
                         counts[1]);
    } else if (level_of(plan, series, &level)) {
      batch_add_level(batch, recipe->type, instance, recipe->name, level);
    }
  }
  batch->time = 0;
}

void plan_clear(struct plan *plan) {
  free(plan->series);
  free(plan->terms);
  *plan = (struct plan){.device = plan->device, .selection = plan->selection};
}
