/* The connection manager's message counters. */
#include "devices/reader.h"
#include "kernel/sysfs.h"

static int scan_folder(struct readings *found, const char *folder) {
  static const char *const groups[] = {"cm_rx_duplicates", "cm_rx_msgs",
                                       "cm_tx_msgs", "cm_tx_retries"};
  int status = 0;
  for (size_t i = 0; status == 0 && i < COUNT_OF(groups); i++) {
    char prefix[NAME_SIZE];
    text_format(prefix, sizeof(prefix), "%s_", groups[i]);
    status = readings_add_folder(found, folder, groups[i], prefix);
  }
  return status;
}

static int scan(struct read_context *context, struct readings *found) {
  int status = scan_folder(found, context->node->path);
  if (status != 0 || found->folder != NULL)
    return status;

  /* Before Linux 5.2 they had a class of their own. */
  char folder[PATH_SIZE];
  text_format(folder, sizeof(folder), "%s/class/infiniband_cm/%s/%u",
              context->device->options->sysfs_root, context->device->name,
              context->node->port);
  return scan_folder(found, folder);
}

const struct reader reader_cm = {
    .what = "CM counters",
    .job = READ_JOB_HOST,
    .on_port = true,
    .scan = scan,
    .read = read_context_read_files,
};
