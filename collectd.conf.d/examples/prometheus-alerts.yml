# Alert rules for the series of write_prometheus. `rdma` is the port, device or NIXL label.
#
# Counts are compared with the window's minimum, because increase() extrapolates: it can turn 5
# events into 6.
groups:
  - name: rdma-links
    rules:
      # A port that was never up is taken to be unused.
      - alert: RdmaPortDown
        expr: >
          collectd_rdma_gauge{type="active"} == 0
          and max_over_time(collectd_rdma_gauge{type="active"}[1d]) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }} is down"

      - alert: RdmaLinkWentDown
        expr: >
          collectd_rdma_total_events_total{type="link_downs"}
          - min_over_time(collectd_rdma_total_events_total{type="link_downs"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }} lost its link in the last 10 minutes"

      - alert: RdmaLinkRecoveries
        expr: >
          collectd_rdma_derive_total{type="link_error_recovery"}
          - min_over_time(collectd_rdma_derive_total{type="link_error_recovery"}[1m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }} retrains over 5 times a minute"

      - alert: RdmaSymbolErrors
        expr: >
          collectd_rdma_derive_total{type="symbol_error"}
          - min_over_time(collectd_rdma_derive_total{type="symbol_error"}[1h]) > 120
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }} has over 120 symbol errors an hour"

  - name: rdma-traffic
    rules:
      - alert: RdmaReceiveErrors
        expr: rate(collectd_rdma_derive_total{type="port_rcv_errors"}[1m]) > 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }} has over 10 receive errors a second"

      - alert: RdmaTransmitDiscards
        expr: rate(collectd_rdma_total_events_total{type="tx_drops"}[1m]) > 100
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }} discards over 100 packets a second"

      - alert: RdmaAckTimeouts
        expr: rate(collectd_rdma_total_events_total{type="timeouts"}[1m]) > 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }} has over 1 ACK timeout a second"

  # While one of these fires, the rules above can miss trouble.
  - name: rdma-blind-spots
    rules:
      - alert: RdmaCountersSaturated
        expr: collectd_rdma_gauge{type="saturated_counters"} > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }} has counters stuck at their maximum"

      - alert: RdmaDeviceStalled
        expr: collectd_rdma_gauge{type="devices_stalled"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has an adapter that does not answer"
