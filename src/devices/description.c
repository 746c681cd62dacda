#include "devices/description.h"

#include "base/clock.h"
#include "base/units.h"
#include "devices/pool.h"
#include "kernel/sysfs.h"
#include "kernel/verbs.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#define SLOW_TIME (50 * MILLISECOND)
#define LONGEST_JOB_WAIT (5 * SECOND)
#define LONGEST_WAIT (20 * SECOND)
#define DEVICE_NODES "/dev/infiniband"

struct item {
  struct pool_job job;
  struct description found; /* the job's, until it is done */
  struct description result;
};

struct descriptions {
  struct pool *pool;
  size_t count;
  struct item items[];
};

static bool read_text(const char *folder, const char *file,
                      char text[DESCRIPTION_TEXT_SIZE]) {
  if (sysfs_read(folder, file, text, DESCRIPTION_TEXT_SIZE) != 0)
    *text = '\0';
  name_make_printable(text);
  return *text != '\0';
}

static bool read_count(const char *folder, const char *file, uint64_t *count) {
  char text[DESCRIPTION_TEXT_SIZE];
  return read_text(folder, file, text) && units_parse_count(text, count);
}

static void read_link(const char *folder, const char *file,
                      char text[DESCRIPTION_TEXT_SIZE]) {
  if (sysfs_link_name(folder, file, text, DESCRIPTION_TEXT_SIZE) != 0)
    *text = '\0';
  name_make_printable(text);
}

static void read_identity(struct description *description) {
  const char *folder = description->device->nodes[0].path;
  read_text(folder, "fw_ver", description->firmware);
  if (!read_text(folder, "board_id", description->model) &&
      !read_text(folder, "hca_type", description->model))
    read_text(folder, "device/device", description->model);

  read_link(folder, "device/driver", description->driver);
  /* Of the software devices, only soft-RoCE has this file. */
  if (*description->driver == '\0' && sysfs_has(folder, "parent"))
    text_copy(description->driver, DESCRIPTION_TEXT_SIZE, "rdma_rxe");
  read_link(folder, "device", description->pci_address);
  if (fnmatch("*:??:??.?", description->pci_address, 0) != 0)
    *description->pci_address = '\0';

  uint64_t node;
  if (read_count(folder, "device/numa_node", &node) && node <= INT16_MAX)
    description->numa_node = (int)node;
}

/* The snapshot does not keep why a read failed, so the file is tried again. */
static void probe_file(struct node_description *node, const char *folder,
                       const struct reading *reading) {
  char text[SYSFS_TEXT_SIZE];
  uint64_t value;
  int status = sysfs_read(folder, reading->source, text, sizeof(text));
  if (status == 0)
    status = sysfs_parse(reading->format, text, &value);
  /* Not every reading has a file. */
  if (status == 0 || status == -ENODATA || sysfs_is_absent(status))
    return;
  if (node->unreadable++ == 0) {
    node->first_unreadable = reading->source;
    node->error = status;
  }
}

static void describe_node(struct node_description *description,
                          const struct device *device,
                          const struct node *node) {
  uint64_t state;
  const struct counter_set *link = &node->sets[SET_LINK];
  bool is_down =
      counter_set_value(link, "state", &state) && state != STATE_ACTIVE;
  for (size_t id = 0; id < SET_COUNT; id++) {
    const struct readings *readings = &node->sets[id].readings;
    /* Some of a link's files cannot be read while it is down. */
    if (readings->folder == NULL || (id == SET_LINK && is_down))
      continue;
    for (size_t i = 0; i < readings->count; i++)
      if (readings->items[i].needed && !readings->items[i].known)
        probe_file(description, readings->folder, &readings->items[i]);
  }

  if (node->layer == LAYER_ETHERNET && *link->readings.netdev != '\0') {
    char folder[PATH_SIZE];
    text_format(folder, sizeof(folder), "%s/class/net/%s",
                device->options->sysfs_root, link->readings.netdev);
    if (!read_count(folder, "mtu", &description->netdev_mtu))
      description->netdev_mtu = 0;
  }
}

/* iWARP, EFA and usNIC devices are no channel adapters, and have no CM. */
static bool lacks_ib_cm(const struct device *device) {
  char type[DESCRIPTION_TEXT_SIZE];
  const struct node *port = &device->nodes[1];
  return port->layer != LAYER_OTHER && port->sets[SET_CM].scanned &&
         port->sets[SET_CM].readings.folder == NULL &&
         !node_lacks_counter_folders(port) &&
         !sysfs_has(device->options->sysfs_root, "module/ib_cm") &&
         (!read_text(device->nodes[0].path, "node_type", type) ||
          text_starts_with(type, "1:"));
}

static int check_access(const struct sysfs_entry *entry, void *context) {
  (void)context;
  char path[PATH_SIZE];
  text_format(path, sizeof(path), DEVICE_NODES "/%s", entry->name);
  return text_starts_with(entry->name, "uverbs") &&
                 access(path, R_OK | W_OK) != 0
             ? -errno
             : 0;
}

/* libibverbs does not pass on that it was refused a device node. */
static int verbs_error(const struct device *device) {
  uint64_t limits[LIMIT_COUNT];
  int status = verbs_limits(device->name, limits);
  int refusal = status != 0 ? sysfs_list(DEVICE_NODES, check_access, NULL) : 0;
  return refusal == -EACCES || refusal == -EPERM ? refusal : status;
}

static void describe(struct pool_job *job, struct sockets *sockets) {
  (void)sockets;
  struct description *description = &((struct item *)job)->found;
  const struct device *device = description->device;
  read_identity(description);
  for (size_t i = 0; i < device->node_count; i++)
    describe_node(&description->nodes[i], device, &device->nodes[i]);
  description->lacks_ib_cm = lacks_ib_cm(device);

  uint64_t mtu;
  if (device->is_live &&
      !counter_set_value(&device->nodes[1].sets[SET_LINK], "mtu", &mtu))
    description->verbs_error = verbs_error(device);
  description->is_read = true;
}

static bool prepare(struct item *item, const struct device_entry *entry) {
  item->found = item->result =
      (struct description){.device = entry->device, .numa_node = -1};
  if (entry->device == NULL || entry->stalled_since != 0)
    return true;
  item->job.run = describe;
  item->found.nodes =
      calloc(entry->device->node_count, sizeof(*item->found.nodes));
  return item->found.nodes != NULL;
}

static void release(struct descriptions *all) {
  for (size_t i = 0; i < all->count; i++)
    free(all->items[i].found.nodes);
  free(all);
}

struct descriptions *descriptions_read(const struct inventory *inventory) {
  struct descriptions *all =
      calloc(1, sizeof(*all) +
                    inventory_status(inventory).count * sizeof(struct item));
  if (all == NULL)
    return NULL;
  bool has_memory = true;
  for (; has_memory && all->count < inventory_status(inventory).count;
       all->count++)
    has_memory =
        prepare(&all->items[all->count], inventory_at(inventory, all->count));
  all->pool = has_memory ? pool_create(SLOW_TIME) : NULL;
  if (all->pool == NULL) {
    release(all);
    return NULL;
  }

  for (size_t i = 0; i < all->count; i++)
    if (all->items[i].job.run != NULL)
      pool_submit(all->pool, &all->items[i].job);
  pool_wait(all->pool, clock_now() + LONGEST_WAIT, LONGEST_JOB_WAIT);
  for (size_t i = 0; i < all->count; i++)
    if (pool_take(&all->items[i].job))
      all->items[i].result = all->items[i].found;
  return all;
}

const struct description *descriptions_at(const struct descriptions *all,
                                          size_t index) {
  return &all->items[index].result;
}

bool descriptions_free(struct descriptions *all, uint64_t deadline) {
  if (all == NULL)
    return true;
  if (!pool_destroy(all->pool, deadline))
    return false;
  release(all);
  return true;
}
