/* The statistics of the NICs under a RoCE or iWARP port. A reading's source is
 * <interface>/<statistic>. */
#include "base/util.h"
#include "devices/netdev.h"
#include "devices/reader.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#define SOURCE_SIZE (IF_NAMESIZE + ETHTOOL_NAME_SIZE)

/* Pause, discards, ECN, FEC and physical errors. None is per queue. */
static const char *const default_statistics[] = {
    /* mlx5 */
    "[rt]x_prio[0-7]_pause*",
    "[rt]x_global_pause*",
    "[rt]x_pause_ctrl_phy",
    "tx_pause_storm_*_events",
    "rx_prio[0-7]_*discard*",
    "[rt]x_discards_phy",
    "rx_prio[0-7]_marked",
    "rx_crc_errors_phy",
    "rx_*symbol_err_phy",
    "rx_corrected_bits_phy",
    "link_down_events_phy",
    /* bnxt_en */
    "[rt]x_pfc_ena_frames_pri[0-7]",
    "pfc_pri[0-7]_[rt]x_*",
    "[rt]x_pause_frames",
    "continuous_*pause_events",
    "rx_discard_packets_cos[0-7]",
    "[rt]x_stat_discard",
    "rx_fcs_err_frames",
    "rx_pcs_symbol_err",
    "rx_corrected_bits",
    "rx_fec_*_blocks",
    "link_down_events",
    /* ice */
    "[rt]x_priority_[0-7]_xo*.nic",
    "link_xo*_[rt]x.nic",
    "rx_dropped.nic",
    "rx_crc_errors.nic",
    "mac_*_faults.nic",
    /* i40e */
    "port.[rt]x_priority_[0-7]_xo*",
    "port.link_xo*_[rt]x",
    "port.rx_dropped",
    "port.rx_discards",
    "port.rx_crc_errors",
    "port.mac_*_faults",
};

static bool is_selected(const struct read_context *context, const char *name) {
  for (size_t i = 0; i < COUNT_OF(default_statistics); i++)
    if (fnmatch(default_statistics[i], name, 0) == 0)
      return true;
  return patterns_match(&context->device->options->ethernet_counters, name);
}

static int scan_netdev(const struct read_context *context, const char *netdev,
                       struct readings *found) {
  int count = ethtool_fetch_names(&context->sockets->ethtool, netdev);
  if (count == -EOPNOTSUPP || count == -ENODEV)
    return 0;

  int status = MIN_OF(count, 0);
  for (int i = 0; status == 0 && i < count; i++) {
    char name[ETHTOOL_NAME_SIZE], source[SOURCE_SIZE];
    ethtool_name(&context->sockets->ethtool, (size_t)i, name);
    text_format(source, sizeof(source), "%s/%s", netdev, name);
    if (is_selected(context, name))
      status = readings_add(found, "eth_", name, source);
  }
  return status;
}

static int scan(struct read_context *context, struct readings *found) {
  /* A VF has no physical port's counters, and asking one can hang. */
  if (context->node->layer != LAYER_ETHERNET ||
      context->device->is_virtual_function)
    return 0;
  char netdev[IF_NAMESIZE];
  int status = netdev_of_port(context, netdev);
  if (status != 0 || *netdev == '\0')
    return status;

  struct text_list physical = {0};
  status = netdev_add_physical(context->device->options->sysfs_root, netdev,
                               &physical);
  for (size_t i = 0; status == 0 && i < physical.count; i++)
    status = scan_netdev(context, physical.items[i], found);
  text_list_free(&physical);
  return status;
}

/* These two of mlx5's are percentages. */
static void classify(struct readings *found) {
  for (size_t i = 0; i < found->count; i++)
    if (fnmatch("eth_outbound_pci_stalled_??", found->items[i].name, 0) == 0)
      found->items[i].kind = READING_LEVEL;
}

/* Reads one interface, whose readings are `part`. */
static void read_netdev(struct read_context *context,
                        const struct readings *part, size_t prefix) {
  char source[SOURCE_SIZE];
  text_copy(source, prefix, part->items[0].source);
  int count = ethtool_fetch(&context->sockets->ethtool, source);
  source[prefix - 1] = '/';
  for (int i = 0; i < count; i++) {
    ethtool_name(&context->sockets->ethtool, (size_t)i, source + prefix);
    struct reading *reading = readings_find_source(part, source);
    if (reading != NULL && reading->work.wanted)
      read_context_record(context, reading, 0,
                          ethtool_value(&context->sockets->ethtool, (size_t)i));
  }

  for (size_t i = 0; i < part->count; i++) {
    if (!read_context_should_read(context, &part->items[i]))
      continue;
    if (count < 0)
      read_context_record(context, &part->items[i], count, 0);
    else
      context->wants_scan = true; /* it is no longer listed */
  }
}

static void read_statistics(struct read_context *context) {
  const struct readings *all = &context->set->readings;
  for (size_t first = 0, end = 0; first < all->count; first = end) {
    const char *source = all->items[first].source;
    size_t prefix = MIN_OF(strcspn(source, "/") + 1, IF_NAMESIZE);
    bool any = false;
    for (; end < all->count &&
           strncmp(all->items[end].source, source, prefix) == 0;
         end++)
      any |= read_context_should_read(context, &all->items[end]);
    struct readings part = {.items = all->items + first, .count = end - first};
    if (any)
      read_netdev(context, &part, prefix);
  }
}

const struct reader reader_ethernet = {
    .what = "ethtool statistics",
    .job = READ_JOB_ETHERNET,
    .on_port = true,
    .scan = scan,
    .classify = classify,
    .read = read_statistics,
};
