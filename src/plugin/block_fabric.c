#include "plugin/block.h"

static int configure(void **state, const oconfig_item_t *item) {
  (void)state, (void)item;
  return -1;
}

const struct block block_fabric = {
    .name = "Fabric", .has_label = true, .configure = configure};
