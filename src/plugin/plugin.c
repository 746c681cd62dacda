/* The plugin's life in collectd: configure, init, read, shut down. */
#include "collectd.h"

#include "base/clock.h"
#include "collector/collector.h"
#include "health/monitor.h"
#include "plugin/block.h"
#include "plugin/dispatch.h"
#include "plugin/notify.h"
#include "series/groups.h"

/* For all parts together. */
#define STOP_TIME (900 * MILLISECOND)

static const struct block *const blocks[] = {&block_nixl, &block_burst,
                                             &block_processes, &block_syscalls, &block_fabric};

struct settings {
  struct device_options devices;
  struct selection selection;
  bool notify;
};

/* collectd's config, init and shutdown callbacks take no argument. */
static struct {
  struct settings settings;
  void *states[COUNT_OF(blocks)]; /* NULL for a block that was not written */
  bool is_on[COUNT_OF(blocks)];
  bool disabled, started;
  struct collector *collector;
  struct monitor *monitor;
  struct selection_cache cache;
  struct batch batch;
} plugin = {.settings = {.devices = DEVICE_OPTIONS_DEFAULT, .notify = true}};

#define AT(field) .offset = offsetof(struct settings, field)

static const struct key keys[] = {
    {"SysfsRoot", option_root, AT(devices.sysfs_root)},
    {"ProcRoot", option_root, AT(devices.proc_root)},
    {"Collect", option_choices, AT(selection.groups), .choices = group_names},
    {"AlsoCollect", option_choices, AT(selection.more_groups), .choices = group_names},
    {"Port", option_patterns, AT(devices.ports)},
    {"IgnoreSelected", option_bool, AT(devices.ignore_selected)},
    {"Counter", option_patterns, AT(selection.counters)},
    {"IgnoreSelectedCounters", option_bool, AT(selection.ignore_selected)},
    {"VirtualFunctions", option_bool, AT(devices.virtual_functions)},
    {"EthernetCounter", option_patterns, AT(devices.ethernet_counters)},
    {"Netlink", option_bool, AT(devices.netlink)},
    {"CountersByMAD", option_bool, AT(devices.counters_by_mad)},
    {"InfinibandCompat", option_bool, AT(selection.infiniband_compat)},
    {"Notify", option_bool, AT(notify)},
    {0},
};

/* collectd's parser drops an empty block, so `Burst true` stands in for one. */
static int configure_block(size_t index, const oconfig_item_t *item) {
  const struct block *block = blocks[index];
  bool is_switch =
      !block->has_label && item->values_num > 0 && item->children_num == 0;
  oconfig_item_t empty = {.key = item->key};
  plugin.is_on[index] = true;
  if (is_switch && option_bool(NULL, item, &plugin.is_on[index]) != 0)
    return -1;
  return block->configure(&plugin.states[index], is_switch ? &empty : item);
}

static int configure_item(const oconfig_item_t *item) {
  for (size_t i = 0; i < COUNT_OF(blocks); i++)
    if (strcasecmp(item->key, blocks[i]->name) == 0)
      return configure_block(i, item);
  return option_read(keys, item, &plugin.settings);
}

static int rdma_configure(oconfig_item_t *block) {
  for (int i = 0; !plugin.disabled && i < block->children_num; i++) {
    errno = 0;
    if (configure_item(&block->children[i]) == 0)
      continue;
    if (errno != ENOMEM)
      return -1;
    /* No mistake of the operator's, so the other plugins carry on. */
    log_error("There was no memory to hold the configuration. The plugin is "
              "off until collectd restarts.");
    plugin.disabled = true;
  }
  return 0;
}

static void report_finding(const struct finding *finding, void *context) {
  (void)context;
  if (plugin.settings.notify && !finding->is_quiet)
    notify_finding(finding);
  for (size_t i = 0; i < COUNT_OF(blocks); i++)
    if (plugin.is_on[i] && blocks[i]->take_finding != NULL)
      blocks[i]->take_finding(plugin.states[i], finding);
}

static const struct finding_sink findings = {report_finding, NULL};

static void show_inventory_to_blocks(void) {
  for (size_t i = 0; plugin.collector != NULL && i < COUNT_OF(blocks); i++)
    if (plugin.is_on[i] && blocks[i]->follow != NULL)
      blocks[i]->follow(plugin.states[i], collector_inventory(plugin.collector), &findings);
}

/* What finds no memory now is tried again in each round. */
static void create_missing_parts(void) {
  struct settings *settings = &plugin.settings;
  for (size_t i = 0; i < COUNT_OF(blocks); i++)
    if (plugin.is_on[i])
      settings->selection.more_sets |= blocks[i]->sets;
  if (plugin.collector == NULL)
    plugin.collector =
        collector_create(&settings->devices, &settings->selection,
                         CDTIME_T_TO_NS(plugin_get_interval()));
  if (plugin.monitor == NULL)
    plugin.monitor = monitor_create(false);
}

static int rdma_init(void) {
  if (plugin.started || plugin.disabled)
    return 0;
  plugin.started = true;
  create_missing_parts();
  for (size_t i = 0; i < COUNT_OF(blocks); i++)
    if (plugin.is_on[i] && blocks[i]->select != NULL)
      blocks[i]->select(plugin.states[i], &plugin.settings.selection);
  for (size_t i = 0; i < COUNT_OF(blocks); i++)
    if (plugin.is_on[i])
      blocks[i]->start(plugin.states[i], &plugin.settings.devices,
                       CDTIME_T_TO_NS(plugin_get_interval()));
  show_inventory_to_blocks();
  return 0;
}

static int rdma_read(void) {
  if (!plugin.started)
    return 0;
  create_missing_parts();
  struct batch *batch = &plugin.batch;
  uint64_t start = clock_now();
  batch_clear(batch);

  /* The blocks come first, since the devices may take a while. */
  for (size_t i = 0; i < COUNT_OF(blocks); i++)
    if (plugin.is_on[i])
      blocks[i]->collect(plugin.states[i], batch);
  selection_filter(&plugin.settings.selection, &plugin.cache, batch);
  if (plugin.collector != NULL)
    collector_round(plugin.collector, batch);
  batch_add_gauge(batch, "plugin", "read_time_us",
                  (double)(clock_now() - start) / MICROSECOND);

  dispatch_batch(batch, start);
  if (plugin.collector != NULL && plugin.monitor != NULL)
    monitor_round(plugin.monitor, collector_inventory(plugin.collector), &findings);
  show_inventory_to_blocks();
  return 0;
}

static int rdma_shutdown(void) {
  uint64_t deadline = clock_now() + STOP_TIME;
  bool stopped = plugin.collector == NULL ||
      collector_destroy(plugin.collector, clock_share(deadline, COUNT_OF(blocks) + 1));
  for (size_t i = 0; i < COUNT_OF(blocks); i++) {
    if (plugin.states[i] != NULL)
      stopped &= blocks[i]->stop(plugin.states[i], clock_share(deadline, COUNT_OF(blocks) - i));
    plugin.states[i] = NULL;
  }

  if (plugin.monitor != NULL)
    monitor_destroy(plugin.monitor);
  plugin.collector = NULL;
  plugin.monitor = NULL;
  plugin.started = false;
  selection_cache_free(&plugin.cache);
  batch_free(&plugin.batch);
  patterns_free(&plugin.settings.selection.counters);

  if (stopped) {
    patterns_free(&plugin.settings.devices.ports);
    patterns_free(&plugin.settings.devices.ethernet_counters);
  } else {
    log_warning("A read has not returned. The kernel may hold collectd's exit "
                "until it does.");
  }
  log_set_sink(NULL);
  return 0;
}

__attribute__((visibility("default"))) void module_register(void) {
  log_set_sink(dispatch_log);
  plugin_register_complex_config("rdma", rdma_configure);
  plugin_register_init("rdma", rdma_init);
  plugin_register_read("rdma", rdma_read);
  plugin_register_shutdown("rdma", rdma_shutdown);
}
