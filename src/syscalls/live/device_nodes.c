#include "syscalls/live/device_nodes.h"

#include "base/units.h"
#include "kernel/sysfs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MINOR_BITS 20
#define MAJOR_BITS 12

/* "231:192" */
static bool parse_number(char *text, uint32_t *number) {
  char *colon = strchr(text, ':');
  if (colon == NULL)
    return false;
  *colon = '\0';
  uint64_t major, minor;
  if (!units_parse_count(text, &major) || major >> MAJOR_BITS ||
      !units_parse_count(colon + 1, &minor) || minor >> MINOR_BITS)
    return false;
  *number = (uint32_t)(major << MINOR_BITS | minor);
  return true;
}

static int add(struct device_nodes *nodes, const char *class, const char *name,
               enum call_kind kind) {
  char file[PATH_SIZE], text[32];
  text_format(file, sizeof(file), "%s/dev", name);
  int status = sysfs_read(class, file, text, sizeof(text));
  if (status != 0)
    return sysfs_is_absent(status) || status == -ENODEV ? 0 : status;

  struct device_node node = {.kind = kind};
  if (!parse_number(text, &node.number))
    return -EBADMSG;
  status = array_reserve(&nodes->items, &nodes->capacity, nodes->count + 1,
                         sizeof(node));
  if (status == 0)
    nodes->items[nodes->count++] = node;
  return status;
}

struct node_scan {
  struct device_nodes *nodes;
  char class[PATH_SIZE];
  int status;
};

static void note(struct node_scan *scan, int status) {
  if (scan->status == 0)
    scan->status = status;
}

static int add_if_uverbs(const struct sysfs_entry *entry, void *context) {
  struct node_scan *scan = context;
  if (text_starts_with(entry->name, "uverbs"))
    note(scan, add(scan->nodes, scan->class, entry->name, CALL_VERBS));
  return 0;
}

int device_nodes_read(struct device_nodes *nodes, const char *sysfs_root) {
  struct node_scan scan = {.nodes = nodes};
  nodes->count = 0;
  text_format(scan.class, PATH_SIZE, "%s/class/misc", sysfs_root);
  note(&scan, add(nodes, scan.class, "rdma_cm", CALL_CM));

  text_format(scan.class, PATH_SIZE, "%s/class/infiniband_verbs", sysfs_root);
  int status = sysfs_list(scan.class, add_if_uverbs, &scan);
  note(&scan, sysfs_is_absent(status) ? 0 : status);
  return scan.status;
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
