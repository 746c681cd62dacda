/* The PCIe link of a device, its error totals, and the links above it. */
#include "devices/reader.h"
#include "devices/topology.h"
#include "kernel/sysfs.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define SPEED FORMAT_PCIE_SPEED, .kind = READING_LEVEL, .divisor = 1000
#define WIDTH FORMAT_PCIE_WIDTH, .kind = READING_LEVEL
#define AER FORMAT_AER, .kind = READING_COUNTER

static const struct known_file files[] = {
    {"pcie_speed_gts", "current_link_speed", SPEED},
    {"pcie_width", "current_link_width", WIDTH},
    {"pcie_max_speed_gts", "max_link_speed", SPEED},
    {"pcie_max_width", "max_link_width", WIDTH},
    {"aer_correctable", "aer_dev_correctable", AER},
    {"aer_nonfatal", "aer_dev_nonfatal", AER},
    {"aer_fatal", "aer_dev_fatal", AER},
};

#define HOP(number)                                                            \
  { "pcie_hop" #number "_speed_gts", "pcie_hop" #number "_width" }

const char *const pcie_hop_readings[PCIE_HOP_LIMIT][PCIE_TRAIT_COUNT] = {
    {"pcie_speed_gts", "pcie_width"}, HOP(1), HOP(2), HOP(3), HOP(4), HOP(5)};

/* The card's function, then each bridge above it. */
struct pci_chain {
  const char *folder;
  size_t count;
  char addresses[2 * PCIE_HOP_LIMIT][PCI_ADDRESS_SIZE];
};

static void find_chain(struct pci_chain *chain) {
  char path[PATH_MAX], *slash;
  if (realpath(chain->folder, path) == NULL)
    return;
  while (chain->count < COUNT_OF(chain->addresses) &&
         (slash = strrchr(path, '/')) != NULL && pci_is_address(slash + 1)) {
    text_copy(chain->addresses[chain->count++], PCI_ADDRESS_SIZE, slash + 1);
    *slash = '\0';
  }
}

static void path_above(char path[PATH_SIZE], size_t levels, const char *file) {
  for (size_t i = 0; i < levels; i++)
    memcpy(path + 3 * i, "../", sizeof("../"));
  text_copy(path + 3 * levels, PATH_SIZE - 3 * levels, file);
}

static int limit_hop(struct pcie_hop *hop, const struct pci_chain *chain,
                     size_t end) {
  for (size_t trait = 0; trait < PCIE_TRAIT_COUNT; trait++) {
    const struct known_file *maximum = &files[PCIE_TRAIT_COUNT + trait];
    char path[PATH_SIZE], text[32];
    uint64_t most;
    path_above(path, end, maximum->file);
    int status = sysfs_read(chain->folder, path, text, sizeof(text));
    if (error_is_shortage(status))
      return status;
    if (status == 0 && sysfs_parse(maximum->format, text, &most) == 0 &&
        (hop->most[trait] == 0 || most < hop->most[trait]))
      hop->most[trait] = most;
  }
  return 0;
}

static int add_hop_readings(struct readings *found,
                            const struct pci_chain *chain, size_t hop) {
  int status = 0;
  for (size_t trait = 0; status == 0 && trait < PCIE_TRAIT_COUNT; trait++) {
    char path[PATH_SIZE];
    struct known_file file = files[trait];
    path_above(path, 2 * hop, file.file);
    file.name = pcie_hop_readings[hop][trait];
    file.file = path;
    file.is_internal = true;
    if (sysfs_has(chain->folder, path))
      status = readings_add_known(found, &file);
  }
  return status;
}

/* A switch is two bridges with no link between them, so the chain's members
 * pair up: the card with the port above it, a switch with the next port. */
static int add_path(struct readings *found, const char *folder) {
  struct pci_chain chain = {.folder = folder};
  struct pcie_path path;
  memset(&path, 0, sizeof(path));
  find_chain(&chain);
  int status = 0;
  for (size_t lower = 0; status == 0 && (lower < chain.count || lower == 0);
       lower += 2) {
    struct pcie_hop *hop = &path.hops[path.count++];
    text_copy(hop->lower, PCI_ADDRESS_SIZE, chain.addresses[lower]);
    text_copy(hop->upper, PCI_ADDRESS_SIZE, chain.addresses[lower + 1]);
    /* A bridge that is left over at the top can only face downwards. */
    if (lower + 1 < chain.count)
      status = limit_hop(hop, &chain, lower + 1);
    else if (lower > 0)
      status = limit_hop(hop, &chain, lower - 1);
    if (status == 0 && lower > 0)
      status = limit_hop(hop, &chain, lower);
    if (status == 0 && lower > 0)
      status = add_hop_readings(found, &chain, lower / 2);
  }
  return status != 0 ? status : readings_set_data(found, &path, sizeof(path));
}

static int scan(struct read_context *context, struct readings *found) {
  char folder[PATH_SIZE];
  text_format(folder, sizeof(folder), "%s/device", context->node->path);
  int status = readings_add_existing(found, folder, files, COUNT_OF(files));
  if (status != 0 || found->count == 0 || context->device->is_virtual_function)
    return status;
  return add_path(found, folder);
}

const struct reader reader_pcie = {
    .what = "PCIe attributes",
    .job = READ_JOB_HOST,
    .on_device = true,
    .scan = scan,
    .read = read_context_read_files,
};
