/* Netlink's replies about devices, ports, counters and resource counts. */
#include "fuzz.h"
#include "kernel/nldev.h"

static void take(const char *name, uint64_t value, void *size) {
  (void)value;
  CHECK(strlen(name) < *(size_t *)size);
}

static void take_device(const struct nldev_device *device, void *size) {
  take(device->name, device->guid, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct nldev_sink sink = {take, &size};
  struct nldev_device_sink device = {take_device, &size};
  struct nldev_port port = {.sink = sink};
  CHECK(netlink_parse(data, size, 1, nldev_parse_device, &device) <= 1);
  CHECK(netlink_parse(data, size, 1, nldev_parse_port, &port) <= 1);
  CHECK(netlink_parse(data, size, 1, nldev_parse_counters, &sink) <= 1);
  CHECK(netlink_parse(data, size, 1, nldev_parse_resources, &sink) <= 1);
  CHECK(strlen(port.netdev) < sizeof(port.netdev));
  return 0;
}
