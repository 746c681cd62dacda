/* Which series to report. */
#ifndef SERIES_SELECTION_H
#define SERIES_SELECTION_H

#include "base/pattern.h"
#include "base/sample.h"

/* All zero selects every default group. */
struct selection {
  unsigned groups; /* a bit for each of group_names; 0 is the default */
  struct patterns counters; /* on <type>-<name>; empty selects all */
  bool ignore_selected;
  bool infiniband_compat;
};

/* Whether `counters` and `ignore_selected` let the series through. */
bool selection_accepts(const struct selection *selection, enum sample_type type,
                       const char *name);

struct verdict;

/* Remembers those answers, for series that are not planned ahead. All zero is
 * an empty memory. */
struct verdicts {
  struct verdict *buckets[64];
};

/* Removes the samples that the selection does not accept. */
void selection_filter(const struct selection *selection,
                      struct verdicts *verdicts, struct batch *batch);

void verdicts_free(struct verdicts *verdicts);

#endif
