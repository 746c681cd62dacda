/* The plugin's life in collectd: configure, init, read, shut down. */
#include "collectd.h"

#include "base/clock.h"
#include "plugin/block.h"
#include "plugin/dispatch.h"

#define STOP_TIME (150 * MILLISECOND) /* for each part that has threads */

static const struct block *const blocks[] = {&block_nixl, &block_burst,
                                             &block_processes, &block_syscalls};

static struct {
  struct device_options devices;
  void *states[COUNT_OF(blocks)]; /* NULL for a block that was not written */
  struct batch batch;
} plugin = {.devices = DEVICE_OPTIONS_DEFAULT};

static const struct key keys[] = {
    {"SysfsRoot", option_root,
     .offset = offsetof(struct device_options, sysfs_root)},
    {"ProcRoot", option_root,
     .offset = offsetof(struct device_options, proc_root)},
    {0},
};

static int configure_item(const oconfig_item_t *item) {
  for (size_t i = 0; i < COUNT_OF(blocks); i++)
    if (blocks[i] != NULL && strcasecmp(item->key, blocks[i]->name) == 0)
      return blocks[i]->configure(&plugin.states[i], item);
  return option_read(keys, item, &plugin.devices);
}

static int rdma_configure(oconfig_item_t *block) {
  for (int i = 0; i < block->children_num; i++)
    if (configure_item(&block->children[i]) != 0)
      return -1;
  return 0;
}

static int rdma_init(void) {
  uint64_t interval = CDTIME_T_TO_NS(plugin_get_interval());
  for (size_t i = 0; i < COUNT_OF(blocks); i++)
    if (plugin.states[i] != NULL)
      blocks[i]->start(plugin.states[i], &plugin.devices, interval);
  return 0;
}

static int rdma_read(void) {
  uint64_t start = clock_now();
  batch_clear(&plugin.batch);
  for (size_t i = 0; i < COUNT_OF(blocks); i++)
    if (plugin.states[i] != NULL)
      blocks[i]->collect(plugin.states[i], &plugin.batch);
  batch_add_gauge(&plugin.batch, "plugin", "read_time_us",
                  (double)(clock_now() - start) / MICROSECOND);
  dispatch_batch(&plugin.batch, start);
  return 0;
}

static int rdma_shutdown(void) {
  for (size_t i = 0; i < COUNT_OF(blocks); i++)
    if (plugin.states[i] != NULL)
      blocks[i]->stop(plugin.states[i], clock_now() + STOP_TIME);
  batch_free(&plugin.batch);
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
