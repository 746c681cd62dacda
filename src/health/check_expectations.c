/* Ports, rates, MTUs and firmware against what the operator expects. */
#include "base/units.h"
#include "health/check.h"

#include <inttypes.h>
#include <string.h>

/* What the kernel takes off an interface's MTU for RoCE's headers. */
#define ROCE_HEADERS 96

bool check_is_idle_device(const struct check_input *input) {
  for (size_t i = 1; i < input->owner->node_count; i++)
    if (!port_is_down(&input->owner->nodes[i]))
      return false;
  return true;
}

struct verdict check_unverifiable(struct check_input *input) {
  if (input->alarm->is_raised || input->host->options->pace == PACE_STEADY)
    return VERDICT(UNKNOWN, 0);
  input->severity = SEVERITY_NOTE;
  return VERDICT(BAD, 0);
}

const char *check_say_unverifiable(struct finding *finding, const char *what) {
  finding_say(finding, "Its %s is unknown, so the expectation is not checked.",
              what);
  return "Look for a note on what is missing, or drop the expectation.";
}

#define EXPECTATION_CHECK                                                      \
  .kinds = TRAFFIC_KINDS, .severity = SEVERITY_CRITICAL, .least_hold = 1

static struct verdict judge_rate(struct check_input *input) {
  const struct expectation *expectation = check_expectation(input, EXPECT_RATE);
  const struct confirmed *capacity = &input->record->capacity;
  if (expectation == NULL)
    return VERDICT(FINE, 0);
  if (port_is_active(input->record) && capacity->last == 0)
    return check_unverifiable(input);
  if (capacity->value == 0)
    return VERDICT(UNKNOWN, 0);
  return capacity->value < expectation->numbers[EXPECT_RATE] ? VERDICT(BAD, 0)
                                                             : VERDICT(FINE, 0);
}

static const char *describe_rate(const struct check_input *input,
                                 struct finding *finding) {
  if (input->severity == SEVERITY_NOTE)
    return check_say_unverifiable(finding, "rate");
  char now[UNITS_SIZE], expected[UNITS_SIZE];
  uint64_t rate = check_expectation(input, EXPECT_RATE)->numbers[EXPECT_RATE];
  finding_say(finding, "Its rate is %s, but %s is expected.",
              units_si(now, (double)input->record->capacity.value, "b/s"),
              units_si(expected, (double)rate, "b/s"));
  return "Reseat or replace the cable, and check the switch port's speed.";
}

const struct check check_expect_rate = {
    EXPECTATION_CHECK,
    .topic = "expect_rate",
    .scope = CHECK_PORT,
    .yields_to = CHECK_BIT(CHECK_BOND),
    .judge = judge_rate,
    .describe = describe_rate,
    .all_clear = "The rate is as expected again.",
};

uint64_t port_rdma_mtu(const struct node_record *port) {
  uint64_t mtu = port->mtu;
  for (uint64_t bytes = 256; port->mtu == 0 && expectation_is_rdma_mtu(bytes) &&
                             bytes + ROCE_HEADERS <= port->netdev_mtu;
       bytes *= 2)
    mtu = bytes;
  return mtu;
}

static uint64_t comparable_mtu(const struct node_record *port,
                               uint64_t expected) {
  return expectation_is_rdma_mtu(expected) || port->netdev_mtu == 0
             ? port_rdma_mtu(port)
             : port->netdev_mtu;
}

static struct verdict judge_mtu(struct check_input *input) {
  const struct expectation *expectation = check_expectation(input, EXPECT_MTU);
  if (expectation == NULL)
    return VERDICT(FINE, 0);
  if (!port_is_active(input->record))
    return VERDICT(UNKNOWN, 0);
  uint64_t expected = expectation->numbers[EXPECT_MTU];
  uint64_t mtu = comparable_mtu(input->record, expected);
  const struct reading *interface = input->plan->netdev_mtu;
  bool awaits_interface = !expectation_is_rdma_mtu(expected) &&
                          input->node->layer == LAYER_ETHERNET &&
                          (interface == NULL || !interface->is_valid);
  if (mtu == 0 || awaits_interface)
    return check_unverifiable(input);
  return mtu != expected ? VERDICT(BAD, 0) : VERDICT(FINE, 0);
}

static const char *describe_mtu(const struct check_input *input,
                                struct finding *finding) {
  if (input->severity == SEVERITY_NOTE)
    return check_say_unverifiable(finding, "MTU");
  const struct node_record *port = input->record;
  uint64_t expected = check_expectation(input, EXPECT_MTU)->numbers[EXPECT_MTU];
  uint64_t mtu = comparable_mtu(port, expected);
  finding_say(finding, "Its MTU is %" PRIu64, mtu);
  if (port->netdev_mtu != 0 && port->netdev_mtu != mtu)
    finding_say(finding, " (%" PRIu64 " on the interface)", port->netdev_mtu);
  finding_say(finding, ", but %" PRIu64 " is expected.", expected);
  return "Set the MTU: on the interface for RoCE, in the subnet manager for "
         "InfiniBand.";
}

const struct check check_expect_mtu = {
    EXPECTATION_CHECK,        .topic = "expect_mtu",
    .scope = CHECK_PORT,      .judge = judge_mtu,
    .describe = describe_mtu, .all_clear = "The MTU is as expected again.",
};

static const char *missed_firmware(const struct check_input *input) {
  const char *firmware = input->plan->firmware;
  for (uint32_t left = input->record->expected_by; left != 0;
       left &= left - 1) {
    const char *expected =
        input->host->options->expectations.items[__builtin_ctz(left)].firmware;
    if (*expected != '\0' && strcmp(expected, firmware) != 0)
      return expected;
  }
  return NULL;
}

static struct verdict judge_firmware(struct check_input *input) {
  if (missed_firmware(input) == NULL)
    return VERDICT(FINE, 0);
  if (check_is_idle_device(input))
    return VERDICT(UNKNOWN, 0);
  if (*input->plan->firmware == '\0')
    return check_unverifiable(input);
  return check_claims_card(input, CHECK_EXPECT_FIRMWARE, input->owner->address)
             ? VERDICT(BAD, 0)
             : VERDICT(UNKNOWN, 0);
}

static const char *describe_firmware(const struct check_input *input,
                                     struct finding *finding) {
  if (input->severity == SEVERITY_NOTE)
    return check_say_unverifiable(finding, "firmware");
  finding_say(finding, "Its firmware is %s, but %s is expected.",
              input->plan->firmware, missed_firmware(input));
  return "Install that version, and reset the adapter.";
}

const struct check check_expect_firmware = {
    EXPECTATION_CHECK,
    .topic = "expect_firmware",
    .scope = CHECK_DEVICE,
    .judge = judge_firmware,
    .describe = describe_firmware,
    .all_clear = "The firmware is as expected again.",
};

static uint64_t wanted_ports(const struct host_record *host, size_t index) {
  return MAX_OF(host->options->expectations.items[index].numbers[EXPECT_PORTS],
                1);
}

/* The ports that are, or may be, active, and those whose lack has a finding. */
static uint64_t accounted_ports(const struct host_record *host, size_t index) {
  const struct expected_ports *ports = &host->expected[index];
  uint64_t count = ports->active + ports->unknown;
  if (!(host->options->disregarded & CHECK_BIT(CHECK_VANISHED)))
    count += ports->lost;
  if (check_is_open(host, &host->own, CHECK_MISSING_DEVICE))
    count += (uint64_t)__builtin_popcountll(host->missing);
  for (size_t i = 0; i < host->listed_count; i++)
    for (size_t n = 1; n < host->listed[i]->node_count; n++) {
      const struct node_record *port = &host->listed[i]->nodes[n];
      count += (port->expected_by >> index & 1) && port_is_down(port) &&
               check_is_open(host, port, CHECK_LINK);
    }
  return count;
}

static bool lacks_ports(const struct host_record *host, size_t index) {
  return host->expected[index].active < wanted_ports(host, index) &&
         accounted_ports(host, index) < wanted_ports(host, index);
}

static struct verdict judge_ports(struct check_input *input) {
  const struct host_record *host = input->host;
  uint64_t bad = 0, fine = 0;
  for (size_t i = 0; i < host->options->expectations.count; i++)
    if (host->expected[i].active >= wanted_ports(host, i))
      fine |= ASPECT(i);
    else if (!host->has_unknown_ports && lacks_ports(host, i))
      bad |= ASPECT(i);
  return check_verdict(bad, fine, input->alarm);
}

static const char *describe_ports(const struct check_input *input,
                                  struct finding *finding) {
  const struct host_record *host = input->host;
  for (size_t i = 0; i < host->options->expectations.count; i++) {
    const char *label = host->options->expectations.items[i].label;
    if (!lacks_ports(host, i))
      continue;
    finding_say(finding, "%sOnly %u of the %" PRIu64 " expected ports",
                *finding->text != '\0' ? " " : "", host->expected[i].active,
                wanted_ports(host, i));
    if (*label != '\0')
      finding_say(finding, " of \"%s\"", label);
    finding_say(finding, " are active.");
  }
  return "Look for a port that is down, and with lspci and dmesg for a card "
         "that is missing.";
}

const struct check check_expect_ports = {
    EXPECTATION_CHECK,
    .topic = "expect_ports",
    .scope = CHECK_HOST,
    .needs_no_device = true,
    .judge = judge_ports,
    .describe = describe_ports,
    .all_clear = "The expected ports are active again.",
};
