/* A column as a curve: a counter's rate under a name that has its unit, such as
 * tx_gbps or rx_drops_per_sec, or a level as it is. */
#ifndef RECORD_TRACK_H
#define RECORD_TRACK_H

#include "base/name.h"
#include "record/curve.h"

#define TRACK_NAME_SIZE (NAME_SIZE + 8)

struct record_track {
  char name[TRACK_NAME_SIZE]; /* printable */
  double scale;               /* from a rate per second to that unit */
  bool is_level;
  struct curve curve; /* of a level, only `value` and `polled` */
};

struct record_track track_for(const char *column, bool is_level);

/* As curve_add and curve_end, in the track's unit. After its end, a track
 * starts afresh. */
size_t track_add(struct record_track *track, uint64_t start, uint64_t end,
                 uint64_t value, struct curve_point points[CURVE_POINTS]);
size_t track_end(struct record_track *track,
                 struct curve_point points[CURVE_POINTS]);

#endif
