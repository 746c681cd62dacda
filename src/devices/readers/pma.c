/* The standard InfiniBand port counters. */
#include "devices/profile.h"
#include "devices/reader.h"
#include "devices/readers/pma_by_mad.h"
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

static int scan_folder(const struct read_context *context,
                       struct readings *found, const char *name,
                       const char *prefix) {
  char folder[PATH_SIZE];
  text_format(folder, sizeof(folder), "%s/%s", context->node->path, name);
  return readings_add_folder(found, folder, "", prefix);
}

static int scan(struct read_context *context, struct readings *found) {
  int status = scan_folder(context, found, "counters", "");
  if (status == 0)
    profile_classify_pma(found, context->node);
  return status;
}

static int scan_ext(struct read_context *context, struct readings *found) {
  return scan_folder(context, found, "counters_ext", "ext_");
}

static void read_counters(struct read_context *context) {
  if (context->device->options->counters_by_mad)
    pma_by_mad_read(context);
  read_context_read_files(context);
}

const struct reader reader_pma = {
    .what = "counters",
    .job = READ_JOB_COUNTERS,
    .on_port = true,
    .scan = scan,
    .classify = classify,
    .read = read_counters,
};

const struct reader reader_pma_ext = {
    .what = "counters_ext",
    .job = READ_JOB_COUNTERS,
    .on_port = true,
    .scan = scan_ext,
    .read = read_context_read_files,
};
