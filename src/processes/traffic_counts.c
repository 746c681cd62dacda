#include "processes/traffic_counts.h"

/* Sets list the congestion counters too, but those stay 0: no cnp_* or ecn_*.
 */
const struct traffic_series traffic_series[] = {
    {TYPE_IF_OCTETS, TRAFFIC_RX_BYTES, "total"},
    {TYPE_IF_PACKETS, TRAFFIC_RX_PACKETS, "total"},
    {TYPE_TOTAL_EVENTS, TRAFFIC_FIRST_EVENT, "retransmits"},
    {TYPE_TOTAL_EVENTS, TRAFFIC_FIRST_EVENT + 1, "timeouts"},
    {TYPE_TOTAL_EVENTS, TRAFFIC_FIRST_EVENT + 2, "sequence_errors"},
    {TYPE_TOTAL_EVENTS, TRAFFIC_FIRST_EVENT + 3, "rnr_naks"},
    {TYPE_TOTAL_EVENTS, TRAFFIC_FIRST_EVENT + 4, "rx_drops"},
    {TYPE_TOTAL_EVENTS, TRAFFIC_FIRST_EVENT + 5, "retries_exceeded"},
    {TYPE_IF_OCTETS, TRAFFIC_SOLE_RX_BYTES, "sole_user"},
    {0},
};

const char *const traffic_optional_counters[] = {
    "rdma_rx_bytes", "rdma_tx_bytes", "rdma_rx_packets", "rdma_tx_packets",
    NULL};
