/* InfinibandCompat: the series of collectd's infiniband plugin. */
#include "base/util.h"
#include "series/groups.h"
#include "series/rule.h"

/* Where that plugin has no counter for half of a pair, it reports 0. */
static const struct {
  enum sample_type type;
  const char *name;
  struct rule rule;
} stock_series[] = {
    {TYPE_IB_STATE, "", {.rx = {"state"}}},
    {TYPE_IB_PHYS_STATE, "", {.rx = {"phys_state"}}},
    {TYPE_IB_RATE, "", {.rx = {"rate"}, .scale = 1000000000}},
    {TYPE_IB_CAP_MASK, "", {.rx = {"cap_mask"}}},
    {TYPE_IB_LID, "", {.rx = {"lid"}}},
    {TYPE_IB_LID_MASK_COUNT, "", {.rx = {"lid_mask_count"}}},
    {TYPE_IB_SM_LID, "", {.rx = {"sm_lid"}}},
    {TYPE_IB_SM_SL, "", {.rx = {"sm_sl"}}},
    {TYPE_IB_OCTETS,
     "",
     {.rx = {"port_rcv_data"}, .tx = {"port_xmit_data"}, .scale = 4}},
    {TYPE_IB_PACKETS,
     "total",
     {.rx = {"port_rcv_packets"}, .tx = {"port_xmit_packets"}}},
    {TYPE_IB_PACKETS,
     "unicast",
     {.rx = {"unicast_rcv_packets"}, .tx = {"unicast_xmit_packets"}}},
    {TYPE_IB_PACKETS,
     "multicast",
     {.rx = {"multicast_rcv_packets"}, .tx = {"multicast_xmit_packets"}}},
    {TYPE_IB_PACKETS, "errors", {.rx = {"port_rcv_errors"}}},
    {TYPE_IB_PACKETS,
     "remote_physical_errors",
     {.rx = {"port_rcv_remote_physical_errors"}}},
    {TYPE_IB_PACKETS,
     "switch_relay_errors",
     {.rx = {"port_rcv_switch_relay_errors"}}},
    {TYPE_IB_PACKETS, "discards", {.tx = {"port_xmit_discards"}}},
    {TYPE_IB_PACKETS,
     "constraint_errors",
     {.rx = {"port_rcv_constraint_errors"},
      .tx = {"port_xmit_constraint_errors"}}},
    {TYPE_IB_PACKETS, "vl15_dropped", {.rx = {"VL15_dropped"}}},
    {TYPE_IB_LINK_ERROR_RECOVERY, "recovered", {.rx = {"link_error_recovery"}}},
    {TYPE_IB_LINK_ERROR_RECOVERY, "downed", {.rx = {"link_downed"}}},
    {TYPE_IB_ERRORS, "symbol_errors", {.rx = {"symbol_error"}}},
    {TYPE_IB_ERRORS,
     "local_link_integrity_errors",
     {.rx = {"local_link_integrity_errors"}}},
    {TYPE_IB_ERRORS,
     "excessive_buffer_overrun_errors",
     {.rx = {"excessive_buffer_overrun_errors"}}},
    {TYPE_IB_XMIT_WAIT, "", {.rx = {"port_xmit_wait"}}},
};

void compat_plan(struct plan *plan, const struct node *port) {
  for (size_t i = 0; i < COUNT_OF(stock_series); i++)
    rule_plan(plan, port,
              (struct recipe){.type = stock_series[i].type,
                              .name = stock_series[i].name},
              &stock_series[i].rule, 1);
}
