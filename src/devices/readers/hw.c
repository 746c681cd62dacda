/* A driver's own counters: by one netlink request, or else file by file. */
#include "devices/profile.h"
#include "devices/reader.h"
#include "kernel/nldev.h"
#include "kernel/sysfs.h"

#include <errno.h>

static int ask_netlink(const struct read_context *context,
                       struct nldev_sink sink) {
  if (!context->node->is_port || !context->device->has_netlink)
    return -EOPNOTSUPP;
  struct retry *retry = &context->set->work.netlink;
  if (!retry_due(retry, context->now))
    return -EAGAIN;
  int status =
      nldev_read_counters(&context->sockets->netlink, context->device->index,
                          context->node->port, &sink);
  if (status == 0)
    retry_succeeded(retry);
  else
    retry_failed(retry, context->now);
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

static int scan(struct read_context *context, struct readings *found) {
  char folder[PATH_SIZE];
  text_format(folder, sizeof(folder), "%s/hw_counters", context->node->path);
  struct names names = {found, readings_add_folder(found, folder, "", "hw_")};

  /* Netlink also has the optional counters, and works in any namespace. While
   * it fails, what it has told before still stands. */
  const struct readings *before = &context->set->readings;
  if (ask_netlink(context, (struct nldev_sink){add_name, &names}) != 0)
    for (size_t i = 0; i < before->count; i++)
      if (before->items[i].inode == 0)
        add_name(before->items[i].source, 0, &names);
  return names.status;
}

static void read_counters(struct read_context *context) {
  if (!read_context_should_read_any(context))
    return;
  int status =
      ask_netlink(context, (struct nldev_sink){read_context_take, context});

  /* On mlx5 only this file refreshes the cache that serves all the others. */
  char text[SYSFS_TEXT_SIZE];
  const struct readings *readings = &context->set->readings;
  struct reading *first = readings_find_source(readings, "rx_write_requests");
  if (first != NULL && first->inode != 0)
    read_context_read_file(context, first, text);

  for (size_t i = 0; i < readings->count; i++) {
    struct reading *reading = &readings->items[i];
    if (reading->inode == 0 && status == 0) /* switched off, if not fresh */
      context->wants_scan |= read_context_should_read(context, reading);
    else if (reading->inode == 0 && read_context_should_read(context, reading))
      read_context_record(context, reading, status, 0);
    else if (reading != first)
      read_context_read_file(context, reading, text);
  }
}

const struct reader reader_hw = {
    .what = "hw_counters",
    .job = READ_JOB_COUNTERS,
    .on_device = true,
    .on_port = true,
    .scan = scan,
    .classify = profile_classify,
    .read = read_counters,
};
