#include "syscalls/device_nodes.h"

#include "base/units.h"
#include "base/util.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MINOR_BITS 20
#define MAJOR_BITS 12

/* "231:192\n" */
static bool parse_number(char *text, uint32_t *number) {
  char *colon = strchr(text, ':');
  if (colon == NULL)
    return false;
  text[strcspn(text, "\n")] = '\0';
  *colon = '\0';
  uint64_t major, minor;
  if (!units_parse_count(text, &major) || major >> MAJOR_BITS ||
      !units_parse_count(colon + 1, &minor) || minor >> MINOR_BITS)
    return false;
  *number = (uint32_t)(major << MINOR_BITS | minor);
  return true;
}

static int add(struct device_nodes *nodes, const char *root, const char *class,
               const char *name, enum call_kind kind) {
  char path[PATH_MAX], text[32];
  text_format(path, sizeof(path), "%s/class/%s/%s/dev", root, class, name);
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  ssize_t size = fd >= 0 ? read(fd, text, sizeof(text) - 1) : -1;
  int error = errno;
  if (fd >= 0)
    close(fd);
  if (size < 0)
    return error == ENOENT || error == ENODEV ? 0 : -error;

  struct device_node node = {.kind = kind};
  text[size] = '\0';
  if (!parse_number(text, &node.number))
    return -EBADMSG;
  if (array_reserve(&nodes->items, &nodes->capacity, nodes->count + 1,
                    sizeof(node)) != 0)
    return -ENOMEM;
  nodes->items[nodes->count++] = node;
  return 0;
}

int device_nodes_read(struct device_nodes *nodes, const char *sysfs_root) {
  nodes->count = 0;
  int status = add(nodes, sysfs_root, "misc", "rdma_cm", CALL_CM);

  char path[PATH_MAX];
  text_format(path, sizeof(path), "%s/class/infiniband_verbs", sysfs_root);
  DIR *folder = opendir(path);
  if (folder == NULL)
    return status != 0 || errno == ENOENT ? status : -errno;
  for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
    if (!text_starts_with(entry->d_name, "uverbs"))
      continue;
    int result =
        add(nodes, sysfs_root, "infiniband_verbs", entry->d_name, CALL_VERBS);
    status = status != 0 ? status : result;
  }
  closedir(folder);
  return status;
}

bool device_nodes_has(const struct device_nodes *nodes,
                      struct device_node node) {
  for (size_t i = 0; i < nodes->count; i++)
    if (nodes->items[i].number == node.number &&
        nodes->items[i].kind == node.kind)
      return true;
  return false;
}

void device_nodes_free(struct device_nodes *nodes) {
  free(nodes->items);
  *nodes = (struct device_nodes){0};
}
