#include "sampler/edge.h"

#include "base/util.h"

enum motion edge_update(struct edge *edge, uint64_t value,
                        const struct stamps *stamps, struct step *step) {
  uint64_t seen = stamps->start > stamps->lag ? stamps->start - stamps->lag : 1;
  if (edge->seen == 0 || value < edge->value) {
    enum motion motion = edge->seen == 0 ? MOTION_UNKNOWN : MOTION_MOVED;
    *edge = (struct edge){.value = value, .seen = seen};
    *step = (struct step){0};
    return motion;
  }

  *step = edge->unconfirmed;
  edge->unconfirmed = (struct step){0};
  bool moved = value > edge->value;
  if (moved && edge->changed != 0)
    edge->unconfirmed = (struct step){value - edge->value, edge->changed,
                                      stamps->end, stamps->end - edge->seen};
  if (moved)
    edge->changed = MIN_OF(edge->seen, seen);
  edge->value = value;
  edge->seen = seen;
  return moved ? MOTION_MOVED : MOTION_STILL;
}

void step_add(struct step *sum, const struct step *term, unsigned scale) {
  if (term->amount == 0)
    return;
  sum->from = sum->amount == 0 ? term->from : MIN_OF(sum->from, term->from);
  sum->to = MAX_OF(sum->to, term->to);
  sum->blur = MAX_OF(sum->blur, term->blur);
  sum->amount += term->amount * scale;
}
