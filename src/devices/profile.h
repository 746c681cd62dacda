/* What the kernel does not declare about a vendor's hw counters. */
#ifndef DEVICES_PROFILE_H
#define DEVICES_PROFILE_H

#include "devices/snapshot.h"

/* Marks the levels, and the counters that wrap at 32 bits. The vendor is known
 * by the counters in the finished list, never by the device's name. */
void profile_classify(struct readings *hw);

#endif
