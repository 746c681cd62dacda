#include "cli/doctor/print.h"

bool doctor_device_summary(const struct device_record *owner,
                           struct device_summary *summary) {
  static const struct counter_set unknown;
  const struct device *device = owner->entry->device;
  const struct counter_set *identity =
      device != NULL ? &device->nodes[0].sets[SET_IDENTITY] : &unknown;
  const struct reading *numa = counter_set_find(identity, "numa_node");
  *summary = (struct device_summary){
      .driver = counter_set_text(identity, "driver"),
      .model = counter_set_text(identity, "model"),
      .firmware = counter_set_text(identity, "firmware"),
      .pci = counter_set_text(identity, "pci"),
      .guid = counter_set_text(identity, "guid"),
      .numa_node = numa != NULL && numa->is_valid ? (int)numa->value : -1,
      .port_count = record_plan(owner) != NULL ? device->node_count - 1 : 0};
  text_copy(summary->name, NAME_SIZE, record_name(owner));
  name_make_printable(summary->name);
  return device != NULL || owner->entry->is_unknown;
}

struct port_summary doctor_port_summary(const struct device_record *owner,
                                        size_t node) {
  static const char *const states[] = {"",      "down",   "init",
                                       "armed", "active", "active_defer"};
  static const char *const layers[] = {[LAYER_OTHER] = "",
                                       [LAYER_INFINIBAND] = "InfiniBand",
                                       [LAYER_ETHERNET] = "Ethernet"};
  static const char *const kinds[] = {
      [KIND_CABLE] = "cable",          [KIND_BOND] = "bond",
      [KIND_PLANE] = "plane",          [KIND_REPRESENTOR] = "representor",
      [KIND_VIRTUAL] = "virtual",      [KIND_LONE_VIRTUAL] = "virtual",
      [KIND_MANAGEMENT] = "management"};
  const struct node *port = &owner->entry->device->nodes[node];
  const struct node_record *record = &owner->nodes[node];
  const struct counter_set *link = &port->sets[SET_LINK];
  struct port_summary summary = {
      .state = states[record->state < COUNT_OF(states) ? record->state : 0],
      .layer = layers[port->layer],
      .kind = kinds[record->history.kind],
      .guid = counter_set_text(&port->sets[SET_IDENTITY], "guid"),
      .rate = record->rate.last,
      .record = record};
  text_copy(summary.netdev, sizeof(summary.netdev), link->readings.netdev);
  name_make_printable(summary.netdev);
  if (port_is_active(record) && port->layer == LAYER_INFINIBAND)
    counter_set_value(link, "lid", &summary.lid);
  return summary;
}
