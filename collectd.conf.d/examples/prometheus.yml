# Scrapes the collectd of prometheus.conf.
global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files:
  - prometheus-alerts.yml

scrape_configs:
  - job_name: collectd
    # Keeps collectd's host name as the instance label.
    honor_labels: true
    static_configs:
      - targets: ["127.0.0.1:9103"]
