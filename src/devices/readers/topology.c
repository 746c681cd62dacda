/* What kind of function a device is, and which ports are representors. An
 * interface's phys_port_name takes rtnl_lock, so this is not the host's job. */
#include "devices/topology.h"

#include "devices/reader.h"
#include "kernel/sysfs.h"

#include <ctype.h>
#include <string.h>

static int count_entry(const struct sysfs_entry *entry, void *count) {
  (void)entry;
  ++*(unsigned *)count;
  return 0;
}

static bool has_management_name(const char *name) {
  const char *smi = strstr(name, "smi");
  return smi != NULL && !isalpha((unsigned char)smi[strlen("smi")]);
}

struct neighbour_search {
  const struct device *device;
  const char *folder;
  bool has_management, has_aggregate;
};

static int take_neighbour(const struct sysfs_entry *entry, void *context) {
  struct neighbour_search *search = context;
  char ports[PATH_SIZE];
  unsigned count = 0;
  if (strcmp(entry->name, search->device->name) == 0)
    return 0;
  text_format(ports, sizeof(ports), "%s/%s/ports", search->folder, entry->name);
  int status = sysfs_list(ports, count_entry, &count);
  search->has_management |= has_management_name(entry->name);
  search->has_aggregate |= count > 0 && count < search->device->port_count;
  return error_is_shortage(status) ? status : 0;
}

/* Sysfs does not mark an SMI device. It shares its function with the device
 * that carries the traffic, and has a port for each of that one's planes. */
static int find_management(const struct device *device,
                           struct device_topology *topology) {
  char folder[PATH_SIZE];
  text_format(folder, sizeof(folder), "%s/device/infiniband",
              device->nodes[0].path);
  struct neighbour_search search = {device, folder, false, false};
  int status =
      device->port_count > 1 ? sysfs_list(folder, take_neighbour, &search) : 0;
  if (has_management_name(device->name) ||
      (search.has_aggregate && !search.has_management))
    topology->kind = FUNCTION_MANAGEMENT;
  return error_is_shortage(status) ? status : 0;
}

static int scan_device(const struct device *device, struct readings *found) {
  const char *folder = device->nodes[0].path;
  struct device_topology topology;
  memset(&topology, 0, sizeof(topology));
  bool is_auxiliary = pci_function_of(folder, topology.address);
  int status = 0;

  char parent[NAME_SIZE] = "";
  sysfs_link_name(folder, "device", parent, sizeof(parent));
  if (device->is_virtual_function) {
    topology.kind = FUNCTION_VIRTUAL;
    if (sysfs_link_name(folder, "device/physfn", parent, sizeof(parent)) == 0 &&
        pci_is_address(parent))
      text_copy(topology.parent, PCI_ADDRESS_SIZE, parent);
  } else if (strstr(parent, ".sf.") != NULL ||
             (is_auxiliary && sysfs_has(folder, "device/sfnum"))) {
    topology.kind = FUNCTION_VIRTUAL;
    text_copy(topology.parent, PCI_ADDRESS_SIZE, topology.address);
  } else if (device->nodes[1].layer == LAYER_INFINIBAND) {
    status = find_management(device, &topology);
  }
  return status != 0 ? status
                     : readings_set_data(found, &topology, sizeof(topology));
}

/* The uplink is p0. Representors are pf0vf3, pf0sf88, c1pf0 and the like. */
static int scan_port(const struct read_context *context,
                     struct readings *found) {
  struct port_topology topology = {false};
  if (context->node->layer == LAYER_ETHERNET && *context->link.netdev != '\0') {
    char folder[PATH_SIZE], name[32] = "";
    text_format(folder, sizeof(folder), "%s/class/net/%s",
                context->device->options->sysfs_root, context->link.netdev);
    int status = sysfs_read(folder, "phys_port_name", name, sizeof(name));
    if (error_is_shortage(status))
      return status;
    topology.is_representor =
        status == 0 && (strstr(name, "pf") != NULL || strstr(name, "vf"));
  }
  return readings_set_data(found, &topology, sizeof(topology));
}

static int scan(struct read_context *context, struct readings *found) {
  return context->node->is_port ? scan_port(context, found)
                                : scan_device(context->device, found);
}

const struct reader reader_topology = {
    .what = "topology",
    .job = READ_JOB_LINK,
    .on_device = true,
    .on_port = true,
    .follows_link = true,
    .scans_on_change_only = true,
    .scan = scan,
};
