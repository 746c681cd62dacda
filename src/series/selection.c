#include "series/selection.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

struct selection_answer {
  struct selection_answer *next;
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
                    struct selection_cache *cache,
                    const struct sample *sample) {
  struct selection_answer **bucket =
      &cache->buckets[name_hash(sample->name) % COUNT_OF(cache->buckets)];
  for (const struct selection_answer *known = *bucket; known != NULL;
       known = known->next)
    if (known->type == sample->type && strcmp(known->name, sample->name) == 0)
      return known->accepted;

  bool accepted = selection_accepts(selection, sample->type, sample->name);
  struct selection_answer *answer = malloc(sizeof(*answer));
  if (answer != NULL) {
    *answer = (struct selection_answer){*bucket, sample->type, accepted, ""};
    text_copy(answer->name, sizeof(answer->name), sample->name);
    *bucket = answer;
  }
  return accepted;
}

void selection_filter(const struct selection *selection,
                      struct selection_cache *cache, struct batch *batch) {
  if (patterns_empty(&selection->counters))
    return;
  size_t kept = 0;
  for (size_t i = 0; i < batch->count; i++)
    if (accepts(selection, cache, &batch->samples[i]))
      batch->samples[kept++] = batch->samples[i];
  batch->count = kept;
}

void selection_cache_free(struct selection_cache *cache) {
  for (size_t i = 0; i < COUNT_OF(cache->buckets); i++)
    while (cache->buckets[i] != NULL) {
      struct selection_answer *answer = cache->buckets[i];
      cache->buckets[i] = answer->next;
      free(answer);
    }
}
