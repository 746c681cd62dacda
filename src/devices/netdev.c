#include "devices/netdev.h"

#include "base/units.h"
#include "kernel/nldev.h"
#include "kernel/sysfs.h"

#include <string.h>

/* The first entries of a GID table are those of the port's own interface. */
#define GID_ENTRIES_TRIED 8
/* The kernel allows no deeper stack of interfaces. */
#define DEEPEST_STACK 8

/* Each route leaves the name empty unless it finds one. */
typedef int route(const struct read_context *context, char name[IF_NAMESIZE]);

static int from_netlink(const struct read_context *context,
                        char name[IF_NAMESIZE]) {
  if (!context->device->has_netlink)
    return 0;
  struct nldev_port port = {0};
  int status =
      nldev_query_port(&context->sockets->netlink, context->device->index,
                       context->node->port, &port);
  text_copy(name, IF_NAMESIZE, port.netdev);
  return status;
}

static int from_gids(const struct read_context *context,
                     char name[IF_NAMESIZE]) {
  int status = 0;
  for (int index = 0;
       index < GID_ENTRIES_TRIED && *name == '\0' && !error_is_shortage(status);
       index++) {
    char file[32];
    text_format(file, sizeof(file), "gid_attrs/ndevs/%d", index);
    status = sysfs_read(context->node->path, file, name, IF_NAMESIZE);
  }
  return status;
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
  int status = sysfs_read(search->folder, file, text, sizeof(text));
  if (status == 0)
    units_parse_count(text, &index);
  if (index + 1 == search->port && !error_is_shortage(status))
    text_copy(search->name, IF_NAMESIZE, entry->name);
  return error_is_shortage(status) ? status : 0;
}

static int from_parent(const struct read_context *context,
                       char name[IF_NAMESIZE]) {
  char folder[PATH_SIZE];
  text_format(folder, sizeof(folder), "%s/device/net",
              context->device->nodes[0].path);
  struct sibling_search search = {folder, context->node->port, name};
  return sysfs_list(folder, match_sibling, &search);
}

int netdev_of_port(const struct read_context *context, char name[IF_NAMESIZE]) {
  static route *const routes[] = {from_netlink, from_gids, from_parent};
  *name = '\0';
  for (size_t i = 0; i < COUNT_OF(routes) && *name == '\0'; i++) {
    int status = routes[i](context, name);
    if (error_is_shortage(status))
      return status;
  }
  if (strchr(name, '/') != NULL)
    *name = '\0';
  return 0;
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
