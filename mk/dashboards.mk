# Checks the dashboards against Grafana's own types. It needs npm, so it is not part of `check`.

.PHONY: check-dashboards
check-dashboards:
	npm install --silent --no-save --prefix $(BUILD)/grafana @grafana/schema@11 typescript@5
	cp tests/dashboards/check.js $(BUILD)/grafana/
	node $(BUILD)/grafana/check.js collectd.conf.d/examples/grafana-*.json
