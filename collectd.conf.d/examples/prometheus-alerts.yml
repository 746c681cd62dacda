# Alert rules for the series of write_prometheus. `rdma` is the port or device, or "plugin" for
# the host.
groups:
  # With the group health, which the drop-in switches on, these two are all that is needed.
  - name: rdma
    rules:
      # Whatever `rdmastat doctor` would find, for as long as it lasts.
      - alert: RdmaFinding
        expr: >
          label_replace(collectd_rdma_gauge{type=~"finding_.+"} > 0,
                        "topic", "$1", "type", "finding_(.+)")
        labels:
          severity: "{{ if ge $value 2.0 }}critical{{ else }}warning{{ end }}"
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }}: {{ $labels.topic }}"
          description: "Run rdmastat doctor on the host for the cause and the remedy."

      # It keeps itself firing until the host is back. To retire a host, silence it.
      - alert: RdmaHostSilent
        expr: >
          (count by (instance) (count_over_time(collectd_rdma_gauge{rdma="plugin"}[15m]))
           or count by (instance) (ALERTS{alertname="RdmaHostSilent"}))
          unless count by (instance) (count_over_time(collectd_rdma_gauge{rdma="plugin"}[2m]))
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has stopped reporting on RDMA"

  # The rest judge single series, and so also serve hosts without that group. Each says nothing
  # about a port that the plugin calls healthy, since only the plugin knows a plane or a virtual
  # function from a cable, and the levels that were configured.
  #
  # Counts are compared with the window's minimum, because increase() extrapolates: it can turn 5
  # events into 6.
  - name: rdma-links
    rules:
      # A port that was never up is taken to be unused. Unlike the plugin, this knows one that was
      # up before a reboot. It keeps itself firing past the day.
      - alert: RdmaPortDown
        expr: >
          collectd_rdma_gauge{type="active"} == 0
          and on (instance, rdma) (
            max_over_time(collectd_rdma_gauge{type="active"}[1d]) == 1
            or collectd_rdma_gauge{type="finding_link"} > 0
            or ALERTS{alertname="RdmaPortDown"})
          unless on (instance, rdma) (
            collectd_rdma_gauge{type="health"} == 0
            unless on (instance, rdma) collectd_rdma_gauge{type="unused"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }} is down"

      - alert: RdmaLinkWentDown
        expr: >
          collectd_rdma_total_events_total{type="link_downs"}
          - min_over_time(collectd_rdma_total_events_total{type="link_downs"}[10m]) > 0
          unless on (instance, rdma) max_over_time(collectd_rdma_gauge{type="health"}[10m]) == 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }} lost its link in the last 10 minutes"

      - alert: RdmaLinkRecoveries
        expr: >
          collectd_rdma_derive_total{type="link_error_recovery"}
          - min_over_time(collectd_rdma_derive_total{type="link_error_recovery"}[1m]) > 5
          unless on (instance, rdma) max_over_time(collectd_rdma_gauge{type="health"}[1m]) == 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }} retrains over 5 times a minute"

      - alert: RdmaSymbolErrors
        expr: >
          collectd_rdma_derive_total{type="symbol_error"}
          - min_over_time(collectd_rdma_derive_total{type="symbol_error"}[1h]) > 120
          unless on (instance, rdma) max_over_time(collectd_rdma_gauge{type="health"}[1h]) == 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }} has over 120 symbol errors an hour"

  - name: rdma-traffic
    rules:
      - alert: RdmaReceiveErrors
        expr: >
          rate(collectd_rdma_derive_total{type="port_rcv_errors"}[1m]) > 10
          unless on (instance, rdma) collectd_rdma_gauge{type="health"} == 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }} has over 10 receive errors a second"

      - alert: RdmaTransmitDiscards
        expr: >
          rate(collectd_rdma_total_events_total{type="tx_drops"}[1m]) > 100
          unless on (instance, rdma) collectd_rdma_gauge{type="health"} == 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }} discards over 100 packets a second"

      - alert: RdmaAckTimeouts
        expr: >
          rate(collectd_rdma_total_events_total{type="timeouts"}[1m]) > 1
          unless on (instance, rdma) collectd_rdma_gauge{type="health"} == 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }} has over 1 ACK timeout a second"

  # While one of these fires, the rules above can miss trouble.
  - name: rdma-blind-spots
    rules:
      - alert: RdmaCountersSaturated
        expr: >
          collectd_rdma_gauge{type="saturated_counters"} > 0
          unless on (instance, rdma) collectd_rdma_gauge{type="health"} == 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma }} has counters stuck at their maximum"

      - alert: RdmaDeviceStalled
        expr: collectd_rdma_gauge{type="devices_stalled"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has an adapter that does not answer"
