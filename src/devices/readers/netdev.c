/* The interface of an Ethernet port, or each member of its bond. A reading's
 * source is <interface>/<file>. */
#include "devices/netdev.h"
#include "devices/reader.h"
#include "kernel/sysfs.h"

#include <errno.h>
#include <string.h>

#define SOURCE_SIZE (IF_NAMESIZE + 32)
/* Asking for a speed takes rtnl_lock and a firmware command, and it hardly ever
 * changes without the carrier. */
#define SPEED_TRUSTED (50 * SECOND)

static const struct known_file own_files[] = {
    {"carrier_down_count", "carrier_down_count", .kind = READING_COUNTER},
    {"speed", "speed", .kind = READING_LEVEL},
};

/* Sorted by source, a member's readings come in this order too. */
static const struct known_file member_files[] = {
    {"member_is_backup", "bonding_slave/state", .kind = READING_LEVEL},
    {"member_carrier", "carrier", .kind = READING_LEVEL},
    {"carrier_down_count", "carrier_down_count", .kind = READING_COUNTER},
    {"member_speed", "speed", .kind = READING_LEVEL},
};

static int add_files(struct readings *found, const char *folder,
                     const char *netdev, const struct known_file *files,
                     size_t count) {
  int status = 0;
  for (size_t i = 0; status == 0 && i < count; i++) {
    char source[SOURCE_SIZE];
    struct known_file file = files[i];
    text_format(source, sizeof(source), "%s/%s", netdev, file.file);
    file.file = source;
    status = readings_add_existing(found, folder, &file, 1);
  }
  return status;
}

static int scan(struct read_context *context, struct readings *found) {
  const char *root = context->device->options->sysfs_root;
  const char *netdev = context->link.netdev;
  if (context->node->layer != LAYER_ETHERNET || *netdev == '\0')
    return 0;
  char folder[PATH_SIZE];
  text_format(folder, sizeof(folder), "%s/class/net", root);
  text_copy(found->netdev, sizeof(found->netdev), netdev);

  struct netdev_bond bond = {0};
  struct text_list members = {0};
  const struct readings *before = &context->set->readings;
  int status = netdev_add_lowest(root, netdev, &members, bond.name);
  if (*bond.name == '\0' && before->data != NULL &&
      strcmp(before->netdev, netdev) == 0)
    memcpy(&bond, before->data, sizeof(bond)); /* down to its last member */
  for (size_t i = 0; status == 0 && *bond.name != '\0' && i < members.count;
       i++)
    status = add_files(found, folder, members.items[i], member_files,
                       COUNT_OF(member_files));
  text_list_free(&members);

  if (status == 0 && found->count == 0)
    status = add_files(found, folder, netdev, own_files, COUNT_OF(own_files));
  if (status == 0 && *bond.name != '\0') {
    netdev_members_hash(root, bond.name, &bond.members);
    status = readings_set_data(found, &bond, sizeof(bond));
  }
  return status;
}

static bool is_speed(const struct reading *reading) {
  return strcmp(strchr(reading->source, '/'), "/speed") == 0;
}

/* An interface that is switched off refuses both its carrier and its speed. */
static int read_value(struct read_context *context, struct reading *reading,
                      uint64_t *raw) {
  char text[32];
  int status =
      sysfs_reread(&reading->work.fd, context->set->readings.folder,
                   context->folder_fd, reading->source, text, sizeof(text));
  *raw = 0;
  if (status == -EINVAL && strcmp(reading->name, "member_carrier") == 0)
    return 0;
  if (is_speed(reading) && (status == -EINVAL || (status == 0 && *text == '-')))
    return -ENODATA;
  if (status != 0)
    return status;
  if (strcmp(reading->name, "member_is_backup") == 0) {
    *raw = strcmp(text, "backup") == 0;
    return 0;
  }
  status = sysfs_parse(FORMAT_DECIMAL, text, raw);
  /* Old kernels print an unknown speed without its sign. */
  return is_speed(reading) &&
                 (*raw == 0 || *raw == UINT16_MAX || *raw == UINT32_MAX)
             ? -ENODATA
             : status;
}

static void read_interfaces(struct read_context *context) {
  const struct readings *readings = &context->set->readings;
  const struct netdev_bond *bond = readings->data;
  uint32_t members;
  if (bond != NULL &&
      netdev_members_hash(context->device->options->sysfs_root, bond->name,
                          &members) == 0 &&
      members != bond->members) {
    context->wants_scan = true;
    return;
  }

  /* In a copy of a tree, nothing ties the speed to the carrier. */
  uint64_t *asked = &context->set->work.asked;
  bool may_have_changed =
      !context->device->is_live || context->now >= *asked + SPEED_TRUSTED;
  for (size_t i = 0; i < readings->count; i++) {
    struct reading *reading = &readings->items[i];
    uint64_t raw = reading->work.raw;
    if (!read_context_should_read(context, reading))
      continue;
    bool is_known = is_speed(reading) && raw != 0 && !may_have_changed;
    int status = is_known ? 0 : read_value(context, reading, &raw);
    may_have_changed |= raw != reading->work.raw && !is_speed(reading);
    reading->work.raw = raw;
    read_context_record(context, reading, status, raw);
  }
  if (may_have_changed)
    *asked = context->now;
}

const struct reader reader_netdev = {
    .what = "interface attributes",
    .job = READ_JOB_LINK,
    .on_port = true,
    .follows_link = true,
    .scan = scan,
    .read = read_interfaces,
};
