/* events: trouble, under one name on every vendor. */
#include "base/util.h"
#include "series/groups.h"
#include "series/rule.h"

/* On Ethernet, mlx4 offers the error counters of the PMA but leaves them 0.
 * Only mlx5 fills them there. */
static bool has_pma_errors(const struct node *port) {
  const struct counter_set *hw = &port->sets[SET_HW];
  return port->layer != LAYER_ETHERNET ||
         counter_set_find(hw, "hw_rx_write_requests") != NULL ||
         counter_set_find(hw, "hw_vport_rx_write_requests") != NULL;
}

/* The netdev is the better source, so wait until it has been looked for. */
static bool has_only_pma_link_downs(const struct node *port) {
  return has_pma_errors(port) &&
         (port->layer != LAYER_ETHERNET || port->sets[SET_LINK].scanned);
}

static const struct rule retransmits[] = {
    {.rx = {"hw_roce_adp_retrans"}},    /* mlx5 */
    {.rx = {"hw_retrans_pkts"}},        /* efa */
    {.rx = {"hw_to_retransmits"}},      /* bnxt_re */
    {.rx = {"hw_tcpRetransSegs"}},      /* irdma */
    {.rx = {"hw_completer_retry_err"}}, /* rxe */
};

static const struct rule timeouts[] = {
    {.rx = {"hw_local_ack_timeout_err"}},  /* mlx5 */
    {.rx = {"hw_sq_num_to"}},              /* mlx4 */
    {.rx = {"hw_retrans_timeout_events"}}, /* efa */
    {.rx = {"hw_to_retransmits"}},         /* bnxt_re */
    {.rx = {"hw_requester_timeout"}},      /* mana */
};

/* This and the next count the NAKs that the port received as a requester. */
static const struct rule sequence_errors[] = {
    {.rx = {"hw_packet_seq_err"}},    /* mlx5 */
    {.rx = {"hw_sq_num_oos"}},        /* mlx4 */
    {.rx = {"hw_seq_err_naks_rcvd"}}, /* bnxt_re */
    {.rx = {"hw_requester_oos_nak"}}, /* mana */
    {.rx = {"hw_rcvd_seq_err"}},      /* rxe */
};

static const struct rule rnr_naks[] = {
    {.rx = {"hw_rnr_nak_retry_err"}}, /* mlx5 */
    {.rx = {"hw_sq_num_rnr"}},        /* mlx4 */
    {.rx = {"hw_rnr_naks_rcvd"}},     /* bnxt_re */
    {.rx = {"hw_requester_rnr_nak"}}, /* mana */
    {.rx = {"hw_rcvd_rnr_err"}},      /* rxe */
};

static const struct rule rx_drops[] = {
    /* bnxt_re; older chips lack the last two. */
    {.rx = {"hw_rx_roce_discards", "+hw_rx_out_of_buffer",
            "+hw_oos_drop_count"}},
    {.rx = {"hw_out_of_buffer"}},                     /* mlx5 */
    {.rx = {"hw_rx_drops"}},                          /* efa */
    {.rx = {"hw_ip4InDiscards", "hw_ip6InDiscards"}}, /* irdma */
    {.rx = {"hw_PktDrop", "+hw_RcvHdrOvr"}},          /* hfi1 */
    /* erdma */
    {.rx = {"hw_rx_disable_drop_cnt", "hw_rx_bps_limit_drop_cnt",
            "hw_rx_pps_limit_drop_cnt"}},
};

static const struct rule tx_drops[] = {
    {.rx = {"hw_tx_roce_discards"}}, /* bnxt_re */
    {.rx = {"hw_XmitDscd_32"}}, /* hfi1: its PMA has the same, in 16 bits */
    /* erdma */
    {.rx = {"hw_tx_disable_drop_cnt", "hw_tx_bps_limit_drop_cnt",
            "hw_tx_pps_limit_drop_cnt"}},
    {.rx = {"port_xmit_discards"}, .applies = has_pma_errors}, /* mlx5, mlx4 */
};

static const struct rule cnp_sent[] = {
    {.rx = {"hw_np_cnp_sent"}}, /* mlx5 */
    {.rx = {"hw_tx_cnp_pkts"}}, /* bnxt_re */
    {.rx = {"hw_cnpSent"}},     /* irdma */
    {.rx = {"hw_tx_cnp_pkt"}},  /* hns */
};

static const struct rule cnp_received[] = {
    {.rx = {"hw_rp_cnp_handled", "+hw_rp_cnp_ignored"}}, /* mlx5 */
    {.rx = {"hw_rx_cnp_pkts"}},                          /* bnxt_re */
    {.rx = {"hw_cnpHandled", "+hw_cnpIgnored"}},         /* irdma */
    {.rx = {"hw_rx_cnp_pkt"}},                           /* hns */
};

static const struct rule ecn_marked[] = {
    {.rx = {"hw_np_ecn_marked_roce_packets"}}, /* mlx5 */
    {.rx = {"hw_rx_ecn_marked_pkts"}},         /* bnxt_re */
    {.rx = {"hw_RxECNMrkd"}},                  /* irdma */
};

static const struct rule link_downs[] = {
    {.rx = {"hw_link_downed"}},     /* rxe */
    {.rx = {"carrier_down_count"}}, /* any other Ethernet port */
    {.rx = {"link_downed"}, .applies = has_only_pma_link_downs},
};

#define EVENT(rules)                                                           \
  { #rules, rules, COUNT_OF(rules) }

static const struct {
  const char *name;
  const struct rule *rules;
  size_t count;
} events[] = {
    EVENT(retransmits), EVENT(timeouts),     EVENT(sequence_errors),
    EVENT(rnr_naks),    EVENT(rx_drops),     EVENT(tx_drops),
    EVENT(cnp_sent),    EVENT(cnp_received), EVENT(ecn_marked),
    EVENT(link_downs),
};

void events_plan(struct plan *plan, const struct node *port) {
  for (size_t i = 0; i < COUNT_OF(events); i++)
    rule_plan(plan, port,
              (struct recipe){TYPE_TOTAL_EVENTS, events[i].name,
                              .not_if_saturated = true},
              events[i].rules, events[i].count);
}
