/* Why data is missing. A port that cannot be judged at all is a warning, so
 * that "fine" never stands for "unseen". Lesser gaps are notes. */
#ifndef HEALTH_MISSING_H
#define HEALTH_MISSING_H

#include "devices/description.h"
#include "health/finding.h"

void missing_judge(const struct inventory *inventory,
                   const struct descriptions *descriptions,
                   const struct finding_sink *sink);

#endif
