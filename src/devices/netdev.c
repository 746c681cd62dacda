#include "devices/netdev.h"

#include "base/units.h"
#include "kernel/nldev.h"
#include "kernel/sysfs.h"

#include <string.h>

/* The first slots of a GID table are those of the port's own interface. */
#define GID_SLOTS_TRIED 8
/* The kernel allows no deeper stack of interfaces. */
#define DEEPEST_STACK 8

static bool from_netlink(const struct visit *visit, char name[IF_NAMESIZE]) {
  struct nldev_port port = {0};
  return visit->device->has_netlink &&
         nldev_query_port(&visit->tools->netlink, visit->device->index,
                          visit->node->port, &port) == 0 &&
         text_copy(name, IF_NAMESIZE, port.netdev) && *name != '\0';
}

static bool from_gids(const struct visit *visit, char name[IF_NAMESIZE]) {
  for (int slot = 0; slot < GID_SLOTS_TRIED; slot++) {
    char file[32];
    text_format(file, sizeof(file), "gid_attrs/ndevs/%d", slot);
    if (sysfs_read(visit->node->path, file, name, IF_NAMESIZE) == 0 &&
        *name != '\0')
      return true;
  }
  return false;
}

struct sibling_search {
  const char *folder;
  unsigned port;
  char *name;
};

static int match_sibling(const struct sysfs_entry *entry, void *context) {
  const struct sibling_search *search = context;
  char file[PATH_SIZE], text[32];
  uint64_t index = 0;
  text_format(file, sizeof(file), "%s/dev_port", entry->name);
  if (sysfs_read(search->folder, file, text, sizeof(text)) == 0)
    units_parse_count(text, &index);
  return index + 1 == search->port &&
         text_copy(search->name, IF_NAMESIZE, entry->name);
}

static bool from_parent(const struct visit *visit, char name[IF_NAMESIZE]) {
  char folder[PATH_SIZE];
  text_format(folder, sizeof(folder), "%s/device/net",
              visit->device->nodes[0].path);
  struct sibling_search search = {folder, visit->node->port, name};
  return sysfs_list(folder, match_sibling, &search) > 0;
}

void netdev_of_port(const struct visit *visit, char name[IF_NAMESIZE]) {
  bool found = from_netlink(visit, name) || from_gids(visit, name) ||
               from_parent(visit, name);
  if (!found || strchr(name, '/') != NULL)
    *name = '\0';
}

static int add_new(struct text_list *list, const char *name) {
  return text_list_has(list, name) ? 0 : text_list_add(list, name);
}

struct descent {
  struct text_list *next;
  bool has_lower;
};

static int add_lower(const struct sysfs_entry *entry, void *context) {
  struct descent *descent = context;
  if (!text_starts_with(entry->name, "lower_"))
    return 0;
  descent->has_lower = true;
  return add_new(descent->next, entry->name + strlen("lower_"));
}

static int descend(const char *sysfs_root, const char *name,
                   struct text_list *next, struct text_list *physical) {
  char folder[PATH_SIZE];
  text_format(folder, sizeof(folder), "%s/class/net/%s", sysfs_root, name);
  struct descent descent = {next, false};
  int status = sysfs_list(folder, add_lower, &descent);
  if (status != 0 && !sysfs_is_absent(status))
    return status;
  if (descent.has_lower || sysfs_has(folder, "device/physfn"))
    return 0;
  return add_new(physical, name);
}

int netdev_add_physical(const char *sysfs_root, const char *name,
                        struct text_list *physical) {
  struct text_list level = {0};
  int status = text_list_add(&level, name);
  for (int depth = 0; depth <= DEEPEST_STACK; depth++) {
    struct text_list next = {0};
    for (size_t i = 0; status == 0 && i < level.count; i++)
      status = descend(sysfs_root, level.items[i], &next, physical);
    text_list_free(&level);
    level = next;
  }
  text_list_free(&level);
  return status;
}
