/* A driver's own counters: by one netlink request, or else file by file. */
#include "devices/profile.h"
#include "devices/reader.h"
#include "kernel/nldev.h"
#include "kernel/sysfs.h"

#include <errno.h>

static int ask_netlink(const struct visit *visit, struct nldev_sink sink) {
  if (!visit->node->is_port || !visit->device->has_netlink)
    return -EOPNOTSUPP;
  struct retry *retry = &visit->bank->work.netlink;
  if (!retry_due(retry, visit->now))
    return -EAGAIN;
  int status = nldev_read_counters(&visit->tools->netlink, visit->device->index,
                                   visit->node->port, &sink);
  if (status == 0)
    retry_succeeded(retry);
  else
    retry_failed(retry, visit->now);
  return status;
}

struct names {
  struct readings *found;
  int status;
};

static void add_name(const char *name, uint64_t value, void *context) {
  struct names *names = context;
  (void)value;
  if (names->status == 0)
    names->status = readings_add(names->found, "hw_", name, name);
}

static int survey(struct visit *visit, struct readings *found) {
  char folder[PATH_SIZE];
  text_format(folder, sizeof(folder), "%s/hw_counters", visit->node->path);
  struct names names = {found, readings_add_folder(found, folder, "", "hw_")};

  /* Netlink also has the optional counters, and works in any namespace. While
   * it fails, what it has told before still stands. */
  const struct readings *before = &visit->bank->readings;
  if (ask_netlink(visit, (struct nldev_sink){add_name, &names}) != 0)
    for (size_t i = 0; i < before->count; i++)
      if (before->items[i].inode == 0)
        add_name(before->items[i].source, 0, &names);
  return names.status;
}

static void read_counters(struct visit *visit) {
  if (!visit_should_read_any(visit))
    return;
  int status = ask_netlink(visit, (struct nldev_sink){visit_take, visit});

  /* On mlx5 only this file refreshes the cache that serves all the others. */
  char text[SYSFS_TEXT_SIZE];
  const struct readings *readings = &visit->bank->readings;
  struct reading *first = readings_find_source(readings, "rx_write_requests");
  if (first != NULL && first->inode != 0)
    visit_read_file(visit, first, text);

  for (size_t i = 0; i < readings->count; i++) {
    struct reading *reading = &readings->items[i];
    if (reading->inode == 0 && status == 0) /* switched off, if not fresh */
      visit->wants_survey |= visit_should_read(visit, reading);
    else if (reading->inode == 0 && visit_should_read(visit, reading))
      visit_record(visit, reading, status, 0);
    else if (reading != first)
      visit_read_file(visit, reading, text);
  }
}

const struct reader reader_hw = {
    .what = "hw_counters",
    .lane = LANE_COUNTERS,
    .on_device = true,
    .on_port = true,
    .survey = survey,
    .classify = profile_classify,
    .read = read_counters,
};
