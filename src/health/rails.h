/* Compares sibling rails: the active ports of one link layer on adapters of one
 * driver and model. A storage adapter is thus not held to the compute ones. */
#ifndef HEALTH_RAILS_H
#define HEALTH_RAILS_H

#include "devices/description.h"
#include "health/finding.h"

/* Reports each that is slower than its fastest sibling, or has another MTU or
 * firmware than most of them. Returns false without memory. */
bool rails_judge(const struct inventory *inventory,
                 const struct descriptions *descriptions,
                 const struct finding_sink *sink);

#endif
