/* Reads those sets of a device that belong to one lane, in three steps:
 * prepare and harvest on the thread that owns the snapshot, run on any. */
#ifndef DEVICES_READ_JOB_H
#define DEVICES_READ_JOB_H

#include "devices/reader.h"

struct read_job {
  struct device *device;
  enum read_job_id id;
  unsigned sets; /* SET_BITs; those of other lanes are ignored */

  /* What the next run does. If a scan finds a change, it reads nothing. */
  bool scan, read;

  /* What the last run found. */
  bool did_read;
  bool wants_scan;
  bool outdated; /* the device is gone, or has registered anew */
  unsigned errors;
};

/* Returns whether the run has anything to do. */
bool read_job_prepare(struct read_job *lane, bool scan, bool read);

/* Blocks as long as the device does. */
void read_job_run(struct read_job *lane, struct sockets *sockets);

/* Takes over the results, and the values too if `believe`. Returns true if a
 * set has new readings: all pointers to the old ones are then void, and none
 * of the new ones is `needed`. */
bool read_job_harvest(struct read_job *lane, bool believe);

#endif
