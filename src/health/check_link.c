/* A port's link: whether it is up, whole, steady and as fast as it was. */
#include "base/units.h"
#include "health/check.h"

#include <inttypes.h>
#include <string.h>

#define ACTIVE_PER_LOST_RAIL 3

/* The physical link is up, so there is a cable. */
static bool is_trained(const struct node_record *port) {
  return port->state == STATE_INIT || port->state == STATE_ARMED;
}

static bool is_virtual(const struct node_record *port) {
  return port->history.kind == KIND_VIRTUAL ||
         port->history.kind == KIND_LONE_VIRTUAL;
}

/* The expectation that needs this port to be active, or NULL. One that counts
 * ports has spare ones, unless it falls short by all that are down. */
static const struct expectation *needed_by(const struct check_input *input) {
  const struct node_record *port = input->record;
  for (uint32_t left = port->expected_by; left != 0; left &= left - 1) {
    int index = __builtin_ctz(left);
    const struct expectation *one =
        &input->host->options->expectations.items[index];
    const struct expected_ports *ports = &input->host->expected[index];
    if (one->numbers[EXPECT_PORTS] == 0 || port->history.was_active ||
        is_trained(port) ||
        (!input->host->has_unknown_ports &&
         one->numbers[EXPECT_PORTS] >=
             ports->active + ports->unknown + ports->down))
      return one;
  }
  return NULL;
}

static bool has_no_active_port(const struct device_record *device) {
  for (size_t i = 1; i < device->node_count; i++)
    if (port_is_active(&device->nodes[i]) &&
        (PHYSICAL_KINDS & KIND_BIT(device->nodes[i].history.kind)))
      return false;
  return true;
}

/* A spare port shares its card with one in use, or has many like it. */
static bool is_lost_rail(const struct check_input *input) {
  const struct host_record *host = input->host;
  unsigned active = 0, down = 0;
  for (size_t i = 0; input->record->siblings != 0 && i < host->listed_count;
       i++) {
    const struct device_record *other = host->listed[i];
    if (other->entry->device != NULL && !has_no_active_port(other) &&
        strcmp(other->entry->device->card, input->device->card) == 0)
      return false;
    for (size_t n = 1; n < other->node_count; n++)
      if (other->nodes[n].siblings == input->record->siblings) {
        active += port_is_active(&other->nodes[n]);
        down += port_is_down(&other->nodes[n]);
      }
  }
  return active >= ACTIVE_PER_LOST_RAIL * MAX_OF(down, 1);
}

static bool should_be_active(const struct check_input *input) {
  const struct health_options *options = input->host->options;
  const struct node_record *port = input->record;
  if (options->expectations.count > 0)
    return needed_by(input) != NULL;
  if (is_virtual(port))
    return port->history.kind == KIND_LONE_VIRTUAL && port->history.was_active;
  return port->history.was_active || is_trained(port) ||
         options->wants_active_ports ||
         (input->host->has_series && is_lost_rail(input));
}

static struct verdict judge_link(struct check_input *input) {
  const struct node_record *port = input->record;
  if (!port->has_new_state || port->state > STATE_ACTIVE)
    return VERDICT(UNKNOWN, 0);
  if (port_is_active(port))
    return VERDICT(FINE, 0);
  if (should_be_active(input))
    return VERDICT(BAD, 0);
  /* An open finding has not ended just because nobody asks for the port. */
  if (input->alarm->is_raised)
    return VERDICT(UNKNOWN, 0);
  if (input->owner->parent != NULL && has_no_active_port(input->owner->parent))
    return VERDICT(FINE, 0);
  input->severity = SEVERITY_NOTE;
  return VERDICT(BAD, 0);
}

static const char *describe_state(const struct check_input *input,
                                  struct finding *finding) {
  const struct node_record *port = input->record;
  bool is_infiniband = input->node->layer == LAYER_INFINIBAND;
  if (is_virtual(port)) {
    finding_say(finding, "The virtual function's link is down%s.",
                input->owner->parent != NULL &&
                        !has_no_active_port(input->owner->parent)
                    ? ", although that of its card works"
                    : "");
    return "If it is in use: it may lack a GUID, the subnet manager may not "
           "allow virtual ports, or its interface is down.";
  }
  if (is_trained(port) && is_infiniband) {
    finding_say(finding, "The link is waiting for a subnet manager, and "
                         "carries no traffic.");
    return "Check with sminfo -C {device} -P {port} that one runs on this "
           "fabric, or start opensm.";
  }
  if (is_trained(port)) {
    finding_say(finding, "The link is up, but the port is not active.");
    return "Check that its network interface is up and has an address.";
  }
  if (is_infiniband && port->phys_state == PHYS_STATE_DISABLED) {
    finding_say(finding, "The link is down: the port is disabled.");
    return "Enable it with ibportstate -C {device} -P {port} -D 0 {port} "
           "enable, and check the cable.";
  }
  finding_say(finding, "The link is down.");
  return input->node->layer == LAYER_ETHERNET
             ? "Check that the network interface is up, then the cable and the "
               "switch port."
             : "Check the cable and the switch port.";
}

static const char *describe_link(const struct check_input *input,
                                 struct finding *finding) {
  const char *remedy = describe_state(input, finding);
  if (input->severity == SEVERITY_NOTE && !is_virtual(input->record)) {
    finding_say(finding, " The port is taken to be unused.");
    return "If it should be active, cover it with an expectation.";
  }
  const struct expectation *expectation = needed_by(input);
  if (expectation != NULL && expectation->numbers[EXPECT_PORTS] != 0) {
    ptrdiff_t index = expectation - input->host->options->expectations.items;
    finding_say(finding, " Active ports: %u, expected: %" PRIu64 ".",
                input->host->expected[index].active,
                expectation->numbers[EXPECT_PORTS]);
  }
  return remedy;
}

const struct check check_link = {
    .topic = "link",
    .scope = CHECK_PORT,
    .kinds = TRAFFIC_KINDS,
    .severity = SEVERITY_CRITICAL,
    .least_hold = 1,
    .judge = judge_link,
    .describe = describe_link,
    .all_clear = "The link is active again.",
};

static bool is_member(const struct reading *reading) {
  return strcmp(reading->name, "member_carrier") == 0;
}

static void need_members(const struct node *port) {
  const struct readings *netdev = &port->sets[SET_NETDEV].readings;
  for (size_t i = 0; i < netdev->count; i++)
    netdev->items[i].needed |= is_member(&netdev->items[i]);
}

static struct verdict judge_bond(struct check_input *input) {
  const struct counter_set *netdev = &input->node->sets[SET_NETDEV];
  if (!input->plan->is_bond && !input->alarm->is_raised)
    return VERDICT(FINE, 0);
  uint64_t down = 0;
  unsigned members = 0;
  bool is_whole = netdev->scanned, has_carrier = false;
  for (size_t i = 0; i < netdev->readings.count; i++) {
    const struct reading *member = &netdev->readings.items[i];
    if (!is_member(member))
      continue;
    members++;
    is_whole &= member->is_valid;
    has_carrier |= member->is_valid && member->value != 0;
    if (member->is_valid && member->value == 0)
      down |= ASPECT(name_hash(member->source));
  }
  /* A failed member that has been taken out of the bond is not mended. */
  if (!input->alarm->is_raised)
    input->record->members = members;
  is_whole &= members >= input->record->members;
  if (down == 0)
    return is_whole ? VERDICT(FINE, 0) : VERDICT(UNKNOWN, 0);
  /* Without any member, the port goes down, and that is the finding. */
  if (!port_is_active(input->record) || !has_carrier)
    return VERDICT(UNKNOWN, 0);
  const struct expectation *expectation = check_expectation(input, EXPECT_RATE);
  if (expectation != NULL &&
      input->record->capacity.last < expectation->numbers[EXPECT_RATE])
    input->severity = SEVERITY_CRITICAL;
  return VERDICT(BAD, down);
}

static const char *describe_bond(const struct check_input *input,
                                 struct finding *finding) {
  const struct readings *netdev = &input->node->sets[SET_NETDEV].readings;
  unsigned members = 0, down = 0;
  finding_say(finding, "The bond is degraded: no carrier on");
  for (size_t i = 0; i < netdev->count; i++) {
    const struct reading *member = &netdev->items[i];
    members += is_member(member);
    if (is_member(member) && member->is_valid && member->value == 0)
      finding_say(finding, "%s %.*s", down++ > 0 ? "," : "",
                  (int)strcspn(member->source, "/"), member->source);
  }
  finding_say(finding, ", so %u of its %u members carry traffic.",
              members - down, members);
  return "Check that member's cable and switch port.";
}

const struct check check_bond = {
    .topic = "bond",
    .scope = CHECK_PORT,
    .kinds = PHYSICAL_KINDS,
    .severity = SEVERITY_WARNING,
    .least_hold = 1,
    .need = need_members,
    .judge = judge_bond,
    .describe = describe_bond,
    .all_clear = "Every member of the bond has a carrier again.",
};

/* An outage is told as what it is, so the count of falls starts anew. Between
 * two runs of the doctor, there may be many more to come. */
static void skip_outage(const struct check_input *input) {
  struct node_history *history = &input->record->history;
  history->suspected_flaps = 0;
  history->rates[COUNTED_DOWNS] = (struct error_rate){0};
  if (input->host->options->pace == PACE_RESUMED) {
    check_count(input, COUNTED_DOWNS, (struct error_limit){0, 0});
    history->forgiven_downs = 1;
  }
}

/* State and counter are not read at one instant, so a rise may be the start of
 * an outage. It is a flap once the next round finds the link still up. */
static struct verdict judge_flap(struct check_input *input) {
  struct node_record *port = input->record;
  struct node_history *history = &port->history;
  if (port_is_down(port))
    skip_outage(input);
  if (!port_is_active(port))
    return VERDICT(UNKNOWN, 0);
  port->flaps = port->has_new_state ? history->suspected_flaps : 0;
  history->suspected_flaps -= port->flaps;

  struct verdict verdict =
      check_count(input, COUNTED_DOWNS, (struct error_limit){0, 0});
  if (verdict.is == VERDICT_BAD)
    history->suspected_flaps +=
        history->rates[COUNTED_DOWNS].rise - history->forgiven_downs;
  if (verdict.is != VERDICT_UNKNOWN)
    history->forgiven_downs = 0;
  if (port->flaps > 0)
    return VERDICT(BAD, 0);
  return verdict.is == VERDICT_FINE && history->suspected_flaps == 0
             ? verdict
             : VERDICT(UNKNOWN, 0);
}

static const char *describe_flap(const struct check_input *input,
                                 struct finding *finding) {
  uint64_t flaps = input->record->flaps;
  finding_say(finding,
              "The link flapped: it went down and came back %" PRIu64
              " time%s %s.",
              flaps, flaps == 1 ? "" : "s",
              input->host->options->pace == PACE_RESUMED ? "since the last run"
                                                         : "between two reads");
  return "Reseat or replace the cable, and look at the switch's log.";
}

const struct check check_flap = {
    .topic = "flap",
    .scope = CHECK_PORT,
    .kinds = CABLE_KINDS,
    .severity = SEVERITY_WARNING,
    .least_hold = 6,
    .yields_to = CHECK_BIT(CHECK_BOND),
    .judge = judge_flap,
    .describe = describe_flap,
    .all_clear = "The link has stopped flapping.",
};

static struct verdict judge_rate(struct check_input *input) {
  struct node_history *history = &input->record->history;
  uint64_t rate = input->record->rate.value;
  if (rate == 0)
    return VERDICT(UNKNOWN, 0);
  history->best_rate = MAX_OF(history->best_rate, rate);
  bool is_expected =
      check_expectation(input, EXPECT_RATE) != NULL &&
      !(input->host->options->disregarded & CHECK_BIT(CHECK_EXPECT_RATE));
  return rate == history->best_rate || is_expected
             ? VERDICT(FINE, 0)
             : VERDICT(BAD, ASPECT(63 - __builtin_clzll(rate)));
}

static const char *describe_rate(const struct check_input *input,
                                 struct finding *finding) {
  char best[UNITS_SIZE], now[UNITS_SIZE];
  finding_say(finding, "The rate fell from %s to %s.",
              units_si(best, (double)input->record->history.best_rate, "b/s"),
              units_si(now, (double)input->record->rate.value, "b/s"));
  return "Reseat or replace the cable, and check the switch port's speed.";
}

const struct check check_rate = {
    .topic = "rate",
    .scope = CHECK_PORT,
    .kinds = CABLE_KINDS,
    .severity = SEVERITY_WARNING,
    .least_hold = 1,
    .yields_to = CHECK_BIT(CHECK_BOND),
    .judge = judge_rate,
    .describe = describe_rate,
    .all_clear = "The rate is back at its best.",
};
