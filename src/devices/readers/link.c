/* A port's link: state, rate, addresses and MTU. */
#include "devices/netdev.h"
#include "devices/reader.h"
#include "kernel/nldev.h"
#include "kernel/sysfs.h"
#include "kernel/verbs.h"

#include <errno.h>

static const struct known_file port_files[] = {
    {"state", "state", FORMAT_STATE, READING_LEVEL},
    {"phys_state", "phys_state", FORMAT_STATE, READING_LEVEL},
    {"rate", "rate", FORMAT_RATE, READING_LEVEL},
    {"lid", "lid", FORMAT_HEX, READING_LEVEL},
    {"sm_lid", "sm_lid", FORMAT_HEX, READING_LEVEL},
    {"lid_mask_count", "lid_mask_count", FORMAT_DECIMAL, READING_LEVEL},
    {"sm_sl", "sm_sl", FORMAT_DECIMAL, READING_LEVEL},
    {"cap_mask", "cap_mask", FORMAT_HEX, READING_LEVEL},
};

/* These have no file in the port's folder. */
static const struct known_file lanes = {"lanes", "lanes",
                                        .kind = READING_LEVEL};
static const struct known_file mtu = {"mtu", "MTU (through libibverbs)",
                                      .kind = READING_LEVEL};
static const struct known_file netdev_files[] = {
    {"carrier_down_count", "carrier_down_count", .kind = READING_COUNTER},
    {"netdev_mtu", "mtu", .kind = READING_LEVEL},
};

static void netdev_folder(char folder[PATH_SIZE], const struct visit *visit,
                          const char *netdev) {
  text_format(folder, PATH_SIZE, "%s/class/net/%s",
              visit->device->options->sysfs_root, netdev);
}

static int survey(struct visit *visit, struct readings *found) {
  const struct node *node = visit->node;
  int status = readings_add_existing(found, node->path, port_files,
                                     COUNT_OF(port_files));
  if (status == 0 && sysfs_has(node->path, "rate"))
    status = readings_add_known(found, &lanes);
  if (status == 0 && visit->device->is_live)
    status = readings_add_known(found, &mtu);

  if (status == 0)
    status = netdev_of_port(visit, found->netdev);
  if (status != 0 || node->layer != LAYER_ETHERNET || *found->netdev == '\0')
    return status;
  char folder[PATH_SIZE];
  netdev_folder(folder, visit, found->netdev);
  return readings_add_existing(found, folder, netdev_files,
                               COUNT_OF(netdev_files));
}

static struct reading *find(const struct visit *visit, const char *source) {
  return readings_find_source(&visit->bank->readings, source);
}

static bool should_read(const struct visit *visit, const char *source) {
  const struct reading *reading = find(visit, source);
  return reading != NULL && visit_should_read(visit, reading);
}

static void want_with(struct reading *reading, const struct reading *other) {
  if (reading != NULL && other != NULL)
    reading->work.wanted |= other->work.wanted;
}

/* Each file costs a whole port query, and netlink gives most of them for one.
 */
static void ask_netlink(struct visit *visit) {
  struct retry *retry = &visit->bank->work.netlink;
  if (!visit->device->has_netlink || !retry_due(retry, visit->now) ||
      !(should_read(visit, "state") || should_read(visit, "phys_state")))
    return;
  struct nldev_port port = {.sink = {visit_take, visit}};
  if (nldev_query_port(&visit->tools->netlink, visit->device->index,
                       visit->node->port, &port) == 0)
    retry_succeeded(retry);
  else
    retry_failed(retry, visit->now);
}

static void read_port_files(struct visit *visit) {
  struct reading *state = find(visit, "state"), *rate = find(visit, "rate");
  struct reading *width = find(visit, lanes.file);
  uint64_t state_before = state != NULL ? state->work.raw : 0;
  want_with(rate, width);
  ask_netlink(visit);

  for (size_t i = 0; i < COUNT_OF(port_files); i++) {
    struct reading *reading = find(visit, port_files[i].file);
    if (reading == NULL)
      continue;
    /* Some files cannot be read while the link is down. */
    if (state != NULL && state->work.raw != state_before)
      reading->work.retry.not_before = 0;

    char text[SYSFS_TEXT_SIZE];
    uint64_t count;
    visit_read_file(visit, reading, text);
    if (reading == rate && rate->work.fresh && width != NULL &&
        sysfs_parse(FORMAT_LANES, text, &count) == 0)
      visit_record(visit, width, 0, count);
  }
}

static void read_netdev_files(struct visit *visit) {
  for (size_t i = 0; i < COUNT_OF(netdev_files); i++) {
    if (!should_read(visit, netdev_files[i].file))
      continue;
    struct reading *reading = find(visit, netdev_files[i].file);
    char folder[PATH_SIZE] = "", text[32];
    uint64_t raw = 0;
    if (reading->work.fd < 0)
      netdev_folder(folder, visit, visit->bank->readings.netdev);
    int status = sysfs_reread(&reading->work.fd, folder, NULL, reading->source,
                              text, sizeof(text));
    if (status == 0)
      status = sysfs_parse(FORMAT_DECIMAL, text, &raw);
    visit_record(visit, reading, status, raw);
  }
}

/* The MTU can change only together with one of these. */
static const char *const mtu_causes[] = {"state", "rate", "lid", "mtu"};

static void read_mtu(struct visit *visit) {
  struct reading *reading = find(visit, mtu.file);
  if (reading == NULL || !reading->work.wanted)
    return;
  uint64_t stamp = 1;
  for (size_t i = 0; i < COUNT_OF(mtu_causes); i++) {
    const struct reading *cause = find(visit, mtu_causes[i]);
    if (cause != NULL && cause->work.fresh)
      stamp = stamp * 1000003 + cause->work.raw;
  }

  uint64_t *answered = &visit->bank->work.verbs_stamp;
  uint64_t bytes = reading->work.raw;
  if (stamp == *answered) {
    visit_record(visit, reading, bytes != 0 ? 0 : -ENODATA, bytes);
  } else if (visit_should_read(visit, reading)) {
    int status =
        verbs_active_mtu(visit->device->name, visit->node->port, &bytes);
    *answered = status == 0 || status == -ENODATA ? stamp : 0;
    reading->work.raw = 0;
    visit_record(visit, reading, status, bytes);
  }
}

static void read_link(struct visit *visit) {
  want_with(find(visit, "state"), find(visit, mtu.file));
  want_with(find(visit, "mtu"), find(visit, mtu.file));
  read_port_files(visit);
  read_netdev_files(visit);
  read_mtu(visit);
}

const struct reader reader_link = {
    .what = "link attributes",
    .lane = LANE_LINK,
    .on_port = true,
    .survey = survey,
    .read = read_link,
};
