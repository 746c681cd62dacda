#include "health/expectation.h"

#include "base/util.h"
#include "health/quantity.h"

#include <math.h>
#include <string.h>

const struct expect_key_names expect_keys[EXPECT_KEY_COUNT] = {
    [EXPECT_PORTS] = {"ports", "Ports"},
    [EXPECT_RATE] = {"rate", "Rate"},
    [EXPECT_MTU] = {"mtu", "MTU"},
    [EXPECT_PCIE_SPEED] = {"pcie_speed", "PcieSpeed"},
    [EXPECT_PCIE_WIDTH] = {"pcie_width", "PcieWidth"},
    [EXPECT_FIRMWARE] = {"firmware", "Firmware"},
    [EXPECT_PORT] = {"port", "Port"},
};

static const struct {
  const char *needs;
  double min, max, scale;
  const char *units[8];
} numbers[EXPECT_FIRMWARE] = {
    [EXPECT_PORTS] = {"a whole number from 1 to 65535", 1, 65535, 1, {NULL}},
    [EXPECT_RATE] = {"bits a second, such as 400G, 400Gb/s or 400e9",
                     1e6,
                     1e15,
                     1,
                     {"b", "b/s", "b/sec", "bps", "bit", "bit/s"}},
    [EXPECT_MTU] = {"bytes from 256 to 65535", 256, 65535, 1, {NULL}},
    [EXPECT_PCIE_SPEED] =
        {"GT/s from 2.5 to 256, such as 32", 2.5, 256, 1000, {"GT/s"}},
    [EXPECT_PCIE_WIDTH] = {"lanes from 1 to 32", 1, 32, 1, {NULL}},
};

struct expectation *expectations_add(struct expectations *expectations,
                                     const char *label) {
  if (expectations->count == EXPECTATION_LIMIT)
    return NULL;
  struct expectation *added = &expectations->items[expectations->count++];
  text_copy(added->label, sizeof(added->label), label);
  return added;
}

static bool set_number(struct expectation *expectation, enum expect_key key,
                       const char *text) {
  double value;
  if (key == EXPECT_PCIE_WIDTH && *text == 'x')
    text++;
  if (!quantity_parse(text, numbers[key].units, &value) ||
      value < numbers[key].min || value > numbers[key].max ||
      (*numbers[key].units == NULL && value != floor(value)))
    return false;
  expectation->numbers[key] = (uint64_t)llround(value * numbers[key].scale);
  return true;
}

bool expectation_set(struct expectation *expectation, enum expect_key key,
                     const char *text, char error[EXPECTATION_ERROR_SIZE]) {
  char cause[128] = "";
  const char *needs;
  if (key == EXPECT_PORT) {
    if (*text != '\0' && patterns_add_ports(&expectation->ports, text, cause,
                                            sizeof(cause)) == 0)
      return true;
    needs = "names of ports";
  } else if (key == EXPECT_FIRMWARE) {
    if (*text != '\0' && text_copy(expectation->firmware, NAME_SIZE, text))
      return true;
    needs = "a version of 1 to 63 bytes";
  } else {
    if (set_number(expectation, key, text))
      return true;
    needs = numbers[key].needs;
  }
  text_format(error, EXPECTATION_ERROR_SIZE, "needs %s, not \"%.64s\"%s%s",
              needs, text, *cause != '\0' ? ": " : "", cause);
  return false;
}

bool expectation_has(const struct expectation *expectation,
                     enum expect_key key) {
  if (key == EXPECT_PORT)
    return !patterns_empty(&expectation->ports);
  return key == EXPECT_FIRMWARE ? *expectation->firmware != '\0'
                                : expectation->numbers[key] != 0;
}

bool expectation_is_rdma_mtu(uint64_t bytes) {
  return bytes >= 256 && bytes <= 4096 && (bytes & (bytes - 1)) == 0;
}

void expectations_free(struct expectations *expectations) {
  for (size_t i = 0; i < expectations->count; i++)
    patterns_free(&expectations->items[i].ports);
  memset(expectations, 0, sizeof(*expectations));
}
