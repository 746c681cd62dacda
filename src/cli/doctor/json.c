/* The doctor's result for programs. What is not known is null. */
#include "cli/doctor/print.h"

#include <json-c/json.h>
#include <stdio.h>

#define JSON_FLAGS (JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE)

static const char *const severities[] = {[SEVERITY_OK] = "ok",
                                         [SEVERITY_NOTE] = "note",
                                         [SEVERITY_WARNING] = "warning",
                                         [SEVERITY_CRITICAL] = "critical"};

/* An object or array being filled. All of one document share `failed`. */
struct parent {
  json_object *json;
  bool *failed;
};

/* Takes over the value. `key` is NULL for an array. */
static bool attach(struct parent parent, const char *key, json_object *value) {
  if (!*parent.failed &&
      (key != NULL ? json_object_object_add_ex(parent.json, key, value,
                                               JSON_C_OBJECT_KEY_IS_CONSTANT)
                   : json_object_array_add(parent.json, value)) == 0)
    return true;
  json_object_put(value);
  *parent.failed = true;
  return false;
}

static struct parent add(struct parent parent, const char *key,
                         json_object *value) {
  *parent.failed |= value == NULL;
  return (struct parent){attach(parent, key, value) ? value : NULL,
                         parent.failed};
}

static void add_text(struct parent parent, const char *key, const char *text) {
  if (text != NULL && *text != '\0')
    add(parent, key, json_object_new_string(text));
  else
    attach(parent, key, NULL);
}

static void add_number(struct parent parent, const char *key, bool is_known,
                       uint64_t number) {
  if (is_known)
    add(parent, key, json_object_new_int64((int64_t)MIN_OF(number, INT64_MAX)));
  else
    attach(parent, key, NULL);
}

static void add_port(struct parent ports, const struct description *description,
                     size_t index) {
  const struct node *node = &description->device->nodes[index];
  struct link_summary link = doctor_link_summary(description, index);
  struct parent port = add(ports, NULL, json_object_new_object());
  add_number(port, "port", true, node->port);
  add_text(port, "instance", node->instance);
  add_text(port, "link_layer", link.layer);
  add_text(port, "state", link.state);
  add_text(port, "netdev", link.netdev);
  add_number(port, "rate_bits_per_second", link.rate != 0, link.rate);
  add_number(port, "mtu_bytes", link.mtu != 0, link.mtu);
  add_number(port, "netdev_mtu_bytes", link.netdev_mtu != 0, link.netdev_mtu);
}

static void add_device(struct parent devices, const struct device_entry *entry,
                       const struct description *description) {
  struct parent device = add(devices, NULL, json_object_new_object());
  add_text(device, "name", finding_on_device(entry->listed.name).device);
  add_text(device, "driver", description->driver);
  add_text(device, "model", description->model);
  add_text(device, "firmware", description->firmware);
  add_text(device, "pci_address", description->pci_address);
  add_number(device, "numa_node", description->numa_node >= 0,
             (uint64_t)description->numa_node);
  struct parent ports = add(device, "ports", json_object_new_array());
  for (size_t i = 1; entry->device != NULL && i < entry->device->node_count;
       i++)
    add_port(ports, description, i);
}

static void add_finding(struct parent findings, const struct finding *finding) {
  struct parent entry = add(findings, NULL, json_object_new_object());
  add_text(entry, "severity", severities[finding->severity]);
  add_text(entry, "topic", finding->topic);
  add_text(entry, "instance", finding->instance);
  add_text(entry, "device", finding->device);
  add_number(entry, "port", finding->is_port, finding->port);
  add_text(entry, "message", finding->text);
  add_text(entry, "remedy", finding->remedy);
}

bool doctor_print_json(const struct doctor *doctor) {
  bool failed;
  struct parent root = {json_object_new_object(), &failed};
  failed = root.json == NULL;
  add_text(root, "status", severities[doctor_worst(doctor)]);

  struct parent devices = add(root, "devices", json_object_new_array());
  for (size_t i = 0; i < inventory_status(doctor->inventory).count; i++) {
    const struct device_entry *entry = inventory_at(doctor->inventory, i);
    if (entry->device != NULL || entry->is_unknown)
      add_device(devices, entry, descriptions_at(doctor->descriptions, i));
  }
  struct parent findings = add(root, "findings", json_object_new_array());
  for (size_t i = 0; i < doctor->count; i++)
    add_finding(findings, &doctor->findings[i]);

  const char *text =
      failed ? NULL : json_object_to_json_string_ext(root.json, JSON_FLAGS);
  if (text != NULL)
    puts(text);
  json_object_put(root.json);
  return text != NULL;
}
