#include "record/track.h"

#include "base/util.h"

#include <string.h>

static const struct {
  const char *column, *track;
  double scale;
} traffic_tracks[] = {
    {"tx_bytes", "tx_gbps", 8e-9},
    {"rx_bytes", "rx_gbps", 8e-9},
    {"tx_pkts", "tx_pps", 1},
    {"rx_pkts", "rx_pps", 1},
};

struct record_track track_for(const char *column, bool is_level) {
  struct record_track track = {.scale = 1, .is_level = is_level};
  text_format(track.name, sizeof(track.name), "%s%s", column,
              is_level ? "" : "_per_sec");
  for (size_t i = 0; i < COUNT_OF(traffic_tracks); i++)
    if (strcmp(column, traffic_tracks[i].column) == 0) {
      text_copy(track.name, sizeof(track.name), traffic_tracks[i].track);
      track.scale = traffic_tracks[i].scale;
    }
  name_make_printable(track.name);
  return track;
}

static size_t scale(const struct record_track *track,
                    struct curve_point *points, size_t count) {
  for (size_t i = 0; i < count; i++)
    points[i].rate *= track->scale;
  return count;
}

size_t track_add(struct record_track *track, uint64_t start, uint64_t end,
                 uint64_t value, struct curve_point points[CURVE_POINTS]) {
  if (!track->is_level)
    return scale(track, points,
                 curve_add(&track->curve, start, end, value, points));
  bool has_changed = track->curve.polled == 0 || value != track->curve.value;
  track->curve = (struct curve){.value = value, .polled = end};
  points[0] = (struct curve_point){end, (double)value};
  return has_changed;
}

size_t track_end(struct record_track *track,
                 struct curve_point points[CURVE_POINTS]) {
  size_t count = track->is_level ? 0 : curve_end(&track->curve, points);
  track->curve = (struct curve){0};
  return scale(track, points, count);
}
