#include "series/selection.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

struct verdict {
  struct verdict *next;
  enum sample_type type;
  bool accepted;
  char name[NAME_SIZE];
};

bool selection_accepts(const struct selection *selection, enum sample_type type,
                       const char *name) {
  if (patterns_empty(&selection->counters))
    return true;
  char series[2 * NAME_SIZE];
  text_format(series, sizeof(series), "%s%s%s", sample_types[type].name,
              *name != '\0' ? "-" : "", name);
  return patterns_match(&selection->counters, series) !=
         selection->ignore_selected;
}

static bool accepts(const struct selection *selection,
                    struct verdicts *verdicts, const struct sample *sample) {
  struct verdict **bucket =
      &verdicts->buckets[name_hash(sample->name) % COUNT_OF(verdicts->buckets)];
  for (const struct verdict *known = *bucket; known != NULL;
       known = known->next)
    if (known->type == sample->type && strcmp(known->name, sample->name) == 0)
      return known->accepted;

  bool accepted = selection_accepts(selection, sample->type, sample->name);
  struct verdict *verdict = malloc(sizeof(*verdict));
  if (verdict != NULL) {
    *verdict = (struct verdict){*bucket, sample->type, accepted, ""};
    text_copy(verdict->name, sizeof(verdict->name), sample->name);
    *bucket = verdict;
  }
  return accepted;
}

void selection_filter(const struct selection *selection,
                      struct verdicts *verdicts, struct batch *batch) {
  if (patterns_empty(&selection->counters))
    return;
  size_t kept = 0;
  for (size_t i = 0; i < batch->count; i++)
    if (accepts(selection, verdicts, &batch->samples[i]))
      batch->samples[kept++] = batch->samples[i];
  batch->count = kept;
}

void verdicts_free(struct verdicts *verdicts) {
  for (size_t i = 0; i < COUNT_OF(verdicts->buckets); i++)
    while (verdicts->buckets[i] != NULL) {
      struct verdict *verdict = verdicts->buckets[i];
      verdicts->buckets[i] = verdict->next;
      free(verdict);
    }
}
