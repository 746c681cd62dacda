/* traffic: true bytes and packets, wherever the driver keeps them. */
#include "base/util.h"
#include "series/groups.h"
#include "series/rule.h"

static const struct rule byte_rules[] = {
    /* hfi1 comes first, because its PMA counts flits. */
    {.rx = {"hw_RxWords"}, .tx = {"hw_TxWords"}, .scale = 4},
    /* Old stacks keep the 64-bit counters apart, under either name. */
    {.rx = {"ext_port_rcv_data_64"},
     .tx = {"ext_port_xmit_data_64"},
     .scale = 4},
    {.rx = {"ext_port_rcv_data"}, .tx = {"ext_port_xmit_data"}, .scale = 4},
    /* mlx5, mlx4: the PMA counts 4-byte words, whatever the link's width. */
    {.rx = {"port_rcv_data"}, .tx = {"port_xmit_data"}, .scale = 4},
    /* efa, bnxt_re, mana */
    {.rx = {"hw_rx_bytes"}, .tx = {"hw_tx_bytes"}},
    /* irdma */
    {.rx = {"hw_ip4InOctets", "hw_ip6InOctets"},
     .tx = {"hw_ip4OutOctets", "hw_ip6OutOctets"}},
    /* erdma */
    {.rx = {"hw_rx_bytes_cnt"}, .tx = {"hw_tx_bytes_cnt"}},
};

static const struct rule packet_rules[] = {
    /* hfi1 */
    {.rx = {"hw_RxPkt"}, .tx = {"hw_TxPkt"}},
    {.rx = {"ext_port_rcv_packets_64"}, .tx = {"ext_port_xmit_packets_64"}},
    {.rx = {"ext_port_rcv_packets"}, .tx = {"ext_port_xmit_packets"}},
    /* mlx5, mlx4 */
    {.rx = {"port_rcv_packets"}, .tx = {"port_xmit_packets"}},
    /* efa, bnxt_re */
    {.rx = {"hw_rx_pkts"}, .tx = {"hw_tx_pkts"}},
    /* mana */
    {.rx = {"hw_rx_packets"}, .tx = {"hw_tx_packets"}},
    /* irdma */
    {.rx = {"hw_ip4InPkts", "hw_ip6InPkts"},
     .tx = {"hw_ip4OutPkts", "hw_ip6OutPkts"}},
    /* erdma */
    {.rx = {"hw_rx_packets_cnt"}, .tx = {"hw_tx_packets_cnt"}},
    /* hns */
    {.rx = {"hw_rx_pkt"}, .tx = {"hw_tx_pkt"}},
    /* rxe */
    {.rx = {"hw_rcvd_pkts"}, .tx = {"hw_sent_pkts"}},
};

void traffic_plan(struct plan *plan, const struct node *port) {
  rule_plan(plan, port,
            (struct recipe){TYPE_IF_OCTETS, "total", .not_if_saturated = true},
            byte_rules, COUNT_OF(byte_rules));
  rule_plan(plan, port,
            (struct recipe){TYPE_IF_PACKETS, "total", .not_if_saturated = true},
            packet_rules, COUNT_OF(packet_rules));
}
