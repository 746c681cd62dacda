/* traffic: true bytes and packets, wherever the driver keeps them. */
#include "base/util.h"
#include "devices/profile.h"
#include "series/groups.h"
#include "series/rule.h"

/* For drivers whose hw counters have none. The PMA counts 4-byte words,
 * whatever the link's width. Old stacks keep its 64-bit counters apart, under
 * either name. */
static const struct rule pma_bytes[] = {
    {.rx = {"ext_port_rcv_data_64"},
     .tx = {"ext_port_xmit_data_64"},
     .scale = 4},
    {.rx = {"ext_port_rcv_data"}, .tx = {"ext_port_xmit_data"}, .scale = 4},
    {.rx = {"port_rcv_data"}, .tx = {"port_xmit_data"}, .scale = 4},
};

static const struct rule pma_packets[] = {
    {.rx = {"ext_port_rcv_packets_64"}, .tx = {"ext_port_xmit_packets_64"}},
    {.rx = {"ext_port_rcv_packets"}, .tx = {"ext_port_xmit_packets"}},
    {.rx = {"port_rcv_packets"}, .tx = {"port_xmit_packets"}},
};

void traffic_plan(struct plan *plan, const struct node *port) {
  const struct vendor *vendor = profile_vendor(plan->device, port);
  bool knows_pma = port->sets[SET_PMA_EXT].scanned;

  struct recipe recipe = {TYPE_IF_OCTETS, "total", .not_if_saturated = true};
  if (!rule_plan_measure(plan, port, recipe, vendor, TRAFFIC_BYTES) &&
      knows_pma)
    rule_plan(plan, port, recipe, pma_bytes, COUNT_OF(pma_bytes));

  recipe.type = TYPE_IF_PACKETS;
  if (!rule_plan_measure(plan, port, recipe, vendor, TRAFFIC_PACKETS) &&
      knows_pma)
    rule_plan(plan, port, recipe, pma_packets, COUNT_OF(pma_packets));
}
