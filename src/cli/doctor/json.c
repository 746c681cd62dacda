/* The doctor's result for programs. What is not known is null. */
#include "base/json.h"

#include "cli/doctor/print.h"

static void add_text(struct json *json, const char *key, const char *text) {
  json_text(json, key, *text != '\0' ? text : NULL);
}

static void add_number(struct json *json, const char *key, bool is_known,
                       uint64_t number) {
  if (is_known)
    json_unsigned(json, key, number);
  else
    json_null(json, key);
}

static void add_port(struct json *json, struct port_summary port) {
  const struct node_record *record = port.record;
  const struct node_history *history = &record->history;
  json_begin_object(json, NULL);
  json_unsigned(json, "port", history->port);
  add_text(json, "instance", record->instance);
  add_text(json, "link_layer", port.layer);
  add_text(json, "state", port.state);
  add_text(json, "netdev", port.netdev);
  add_number(json, "rate_bits_per_second", port.rate != 0, port.rate);
  add_number(json, "mtu_bytes", record->mtu != 0, record->mtu);
  add_number(json, "netdev_mtu_bytes", record->netdev_mtu != 0,
             record->netdev_mtu);
  add_text(json, "kind", port.kind);
  add_text(json, "guid", port.guid);
  add_number(json, "lid", port.lid != 0, port.lid);
  add_text(json, "peer", history->peer);
  add_number(json, "peer_port", *history->peer != '\0', history->peer_port);
  json_end_object(json);
}

static void add_device(struct json *json, const struct device_record *owner) {
  struct device_summary device;
  if (!doctor_device_summary(owner, &device))
    return;
  json_begin_object(json, NULL);
  add_text(json, "name", device.name);
  add_text(json, "driver", device.driver);
  add_text(json, "model", device.model);
  add_text(json, "firmware", device.firmware);
  add_text(json, "pci_address", device.pci);
  add_number(json, "numa_node", device.numa_node >= 0,
             (uint64_t)device.numa_node);
  add_text(json, "guid", device.guid);
  json_begin_array(json, "ports");
  for (size_t i = 1; i <= device.port_count; i++)
    add_port(json, doctor_port_summary(owner, i));
  json_end_array(json);
  json_end_object(json);
}

static void add_finding(struct json *json, const struct finding *finding) {
  char remedy[FINDING_TEXT_SIZE];
  json_begin_object(json, NULL);
  add_text(json, "severity", severity_names[finding->severity]);
  add_text(json, "topic", finding->topic);
  add_text(json, "instance", finding->instance);
  add_text(json, "device", finding->device);
  add_number(json, "port", finding->is_port, finding->port);
  add_text(json, "message", finding->text);
  add_text(json, "remedy", finding_remedy(finding, remedy));
  add_text(json, "peer", finding->peer);
  add_number(json, "peer_port", *finding->peer != '\0', finding->peer_port);
  json_end_object(json);
}

void doctor_print_json(const struct doctor *doctor) {
  struct json json = json_to_stream(stdout, JSON_COMPACT);
  json_begin_object(&json, NULL);
  add_text(&json, "status", severity_names[doctor_worst(doctor)]);
  json_begin_array(&json, "devices");
  for (size_t i = 0; i < doctor->host->listed_count; i++)
    add_device(&json, doctor->host->listed[i]);
  json_end_array(&json);
  json_begin_array(&json, "findings");
  for (size_t i = 0; i < doctor->count; i++)
    add_finding(&json, &doctor->findings[i]);
  json_end_array(&json);
  json_end_object(&json);
  json_end_line(&json);
}
