/* The standard InfiniBand port counters. */
#include "devices/reader.h"
#include "kernel/sysfs.h"

/* These stop at their largest value instead of wrapping. */
static const struct {
  const char *name;
  unsigned bits;
  bool may_be_extended; /* to 64 bits, which no file declares */
} narrow_counters[] = {
    {"VL15_dropped", 16, false},
    {"excessive_buffer_overrun_errors", 4, false},
    {"link_downed", 8, false},
    {"link_error_recovery", 8, false},
    {"local_link_integrity_errors", 4, false},
    {"port_rcv_constraint_errors", 8, false},
    {"port_rcv_data", 32, true},
    {"port_rcv_errors", 16, false},
    {"port_rcv_packets", 32, true},
    {"port_rcv_remote_physical_errors", 16, false},
    {"port_rcv_switch_relay_errors", 16, false},
    {"port_xmit_constraint_errors", 8, false},
    {"port_xmit_data", 32, true},
    {"port_xmit_discards", 16, false},
    {"port_xmit_packets", 32, true},
    {"port_xmit_wait", 32, false},
    {"symbol_error", 16, false},
};

static void classify(struct readings *found) {
  /* Only the extended set has the unicast counters. */
  bool extended = readings_find_source(found, "unicast_rcv_packets") != NULL;
  for (size_t i = 0; i < COUNT_OF(narrow_counters); i++) {
    struct reading *reading =
        readings_find_source(found, narrow_counters[i].name);
    if (reading != NULL && !(extended && narrow_counters[i].may_be_extended))
      reading->ceiling = (UINT64_C(1) << narrow_counters[i].bits) - 1;
  }
}

static int survey_folder(const struct visit *visit, struct readings *found,
                         const char *name, const char *prefix) {
  char folder[PATH_SIZE];
  text_format(folder, sizeof(folder), "%s/%s", visit->node->path, name);
  return readings_add_folder(found, folder, "", prefix);
}

static int survey(struct visit *visit, struct readings *found) {
  return survey_folder(visit, found, "counters", "");
}

static int survey_ext(struct visit *visit, struct readings *found) {
  return survey_folder(visit, found, "counters_ext", "ext_");
}

const struct reader reader_pma = {
    .what = "counters",
    .lane = LANE_COUNTERS,
    .on_port = true,
    .survey = survey,
    .classify = classify,
    .read = visit_read_files,
};

const struct reader reader_pma_ext = {
    .what = "counters_ext",
    .lane = LANE_COUNTERS,
    .on_port = true,
    .survey = survey_ext,
    .read = visit_read_files,
};
