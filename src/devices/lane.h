/* Reads those banks of a device that belong to one lane, in three steps:
 * prepare and harvest on the thread that owns the snapshot, run on any. */
#ifndef DEVICES_LANE_H
#define DEVICES_LANE_H

#include "devices/reader.h"

struct lane {
  struct device *device;
  enum lane_id id;
  unsigned banks; /* BANK_BITs; those of other lanes are ignored */

  /* What the next run does. If a survey finds a change, it reads nothing. */
  bool survey, read;

  /* What the last run found. */
  bool did_read;
  bool wants_survey;
  bool outdated; /* the device is gone, or has registered anew */
  unsigned errors;
};

/* Returns whether the run has anything to do. */
bool lane_prepare(struct lane *lane, bool survey, bool read);

/* Blocks as long as the device does. */
void lane_run(struct lane *lane, struct tools *tools);

/* Takes over the results, and the values too if `believe`. Returns true if a
 * bank has new readings: all pointers to the old ones are then void, and none
 * of the new ones is `needed`. */
bool lane_harvest(struct lane *lane, bool believe);

#endif
