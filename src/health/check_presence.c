/* Devices that are gone, were never there, or cannot be read or opened. */
#include "base/clock.h"
#include "health/check.h"

#include <errno.h>
#include <string.h>

#define STALL_WORTH_TELLING SECOND
/* A device that is coming or going has half of its files for a moment. */
#define ROUNDS_TO_BELIEVE 2

#define PRESENCE_CHECK .needs_no_device = true, .least_hold = 1

static struct verdict judge_vanished(struct check_input *input) {
  struct device_record *owner = input->owner;
  const struct device_entry *entry = owner->entry;
  if (entry != NULL && entry->device != NULL) {
    owner->absent_rounds = 0;
    return VERDICT(FINE, 0);
  }
  bool is_gone = entry == NULL ? input->host->status.is_complete
                               : owner->was_open && !entry->is_unknown;
  return is_gone && owner->is_selected &&
                 ++owner->absent_rounds >= ROUNDS_TO_VANISH &&
                 input->record->history.kind == KIND_CABLE
             ? VERDICT(BAD, 0)
             : VERDICT(UNKNOWN, 0);
}

static const char *describe_vanished(const struct check_input *input,
                                     struct finding *finding) {
  finding_say(finding, "The device has vanished%s%s.",
              *input->owner->address != '\0' ? " from " : "",
              input->owner->address);
  return "Look in dmesg for a driver, firmware or PCIe error.";
}

const struct check check_vanished = {
    PRESENCE_CHECK,
    .topic = "vanished",
    .scope = CHECK_DEVICE,
    .kinds = ALL_KINDS,
    .severity = SEVERITY_CRITICAL,
    .judge = judge_vanished,
    .describe = describe_vanished,
    .all_clear = "The device is back.",
};

static struct verdict judge_stall(struct check_input *input) {
  const struct device_record *owner = input->owner, *parent = owner->parent;
  if (owner->entry == NULL)
    return VERDICT(UNKNOWN, 0);
  uint64_t since = owner->entry->stalled_since;
  if (since == 0)
    return VERDICT(FINE, 0);
  /* The functions of a card share its firmware. */
  if ((parent != NULL && parent->entry != NULL &&
       parent->entry->stalled_since != 0) ||
      (input->host->options->pace == PACE_STEADY &&
       since + STALL_WORTH_TELLING > input->host->status.start) ||
      !check_claims_card(input, CHECK_STALL, owner->address))
    return VERDICT(UNKNOWN, 0);
  return VERDICT(BAD, 0);
}

static const char *describe_stall(const struct check_input *input,
                                  struct finding *finding) {
  (void)input;
  finding_say(finding, "The device has stalled: a read is not returning.");
  return "Look in dmesg for firmware timeouts or a hung task.";
}

const struct check check_stall = {
    PRESENCE_CHECK,
    .topic = "stall",
    .scope = CHECK_DEVICE,
    .kinds = ALL_KINDS,
    .severity = SEVERITY_WARNING,
    .judge = judge_stall,
    .describe = describe_stall,
    .all_clear = "The device answers again.",
};

/* Why the node cannot be judged: 0 if it can, or has only not been read yet.
 * -ENODATA stands for no known cause. */
static int blindness(const struct check_input *input) {
  const struct device_entry *entry = input->owner->entry;
  bool has_waited = input->host->options->pace != PACE_STEADY;
  if (entry == NULL || entry->stalled_since != 0 ||
      input->owner->absent_rounds > 0)
    return 0;
  if (!input->record->history.is_port) {
    if (entry->device == NULL && entry->open_status != 0)
      return entry->open_status;
    bool is_selected = entry->device != NULL || entry->is_unknown;
    return has_waited && is_selected && input->device == NULL ? -ENODATA : 0;
  }
  if (input->device == NULL || input->record->state != 0)
    return 0;
  if (input->plan->state != NULL && input->plan->state->error != 0)
    return input->plan->state->error;
  return has_waited || (input->plan->state == NULL &&
                        input->node->sets[SET_LINK].scanned)
             ? -ENODATA
             : 0;
}

/* A verdict of "fine" must never stand for "unseen". Without a verdict for the
 * whole host, the log says as much. */
static struct verdict judge_blindness(struct check_input *input,
                                      bool wants_refusal) {
  struct node_record *record = input->record;
  if (!input->host->has_series && !input->host->options->lists_findings)
    return VERDICT(UNKNOWN, 0);
  int error = blindness(input);
  if (wants_refusal) /* the first of the two to run */
    record->blind_rounds =
        error != 0 ? MIN_OF(record->blind_rounds + 1, ROUNDS_TO_BELIEVE) : 0;
  if (error == 0)
    return input->device != NULL &&
                   (record->state != 0 || !record->history.is_port)
               ? VERDICT(FINE, 0)
               : VERDICT(UNKNOWN, 0);
  if (finding_is_refusal(error) != wants_refusal)
    return VERDICT(FINE, 0);
  return record->blind_rounds >= ROUNDS_TO_BELIEVE ||
                 input->host->options->pace != PACE_STEADY
             ? VERDICT(BAD, 0)
             : VERDICT(UNKNOWN, 0);
}

static struct verdict judge_permissions(struct check_input *input) {
  return judge_blindness(input, true);
}

static struct verdict judge_unreadable(struct check_input *input) {
  return judge_blindness(input, false);
}

static const char *describe_blindness(const struct check_input *input,
                                      struct finding *finding) {
  int error = blindness(input);
  if (!input->record->history.is_port && error == -ENODEV) {
    finding_say(finding, "The device is listed, but has no ports.");
    return "In a container, mount all of /sys. Otherwise look in dmesg.";
  }
  finding_say(finding, input->record->history.is_port
                           ? "The link's state is unknown"
                           : "Cannot open the device");
  if (error == -ENODATA) {
    finding_say(finding, ".");
    return "Check that its folder in sysfs can be read.";
  }
  if (input->record->history.is_port)
    finding_say(finding, ". Cannot read state");
  finding_say_error(finding, error);
  return finding_is_refusal(error)
             ? "Run as root, or get permission to read these files."
             : "Look in dmesg for a driver or firmware error.";
}

#define BLINDNESS_CHECK                                                        \
  PRESENCE_CHECK, .scope = CHECK_DEVICE | CHECK_PORT, .kinds = CABLE_KINDS,    \
                  .severity = SEVERITY_WARNING,                                \
                  .describe = describe_blindness,                              \
                  .all_clear = "It can be read again."

const struct check check_permissions = {BLINDNESS_CHECK, .topic = "permissions",
                                        .judge = judge_permissions};
const struct check check_unreadable = {BLINDNESS_CHECK, .topic = "unreadable",
                                       .judge = judge_unreadable};

static struct verdict judge_device_node(struct check_input *input) {
  const struct reading *node = input->plan->device_node;
  unsigned *rounds = &input->record->nodeless_rounds;
  if (node == NULL || !node->known)
    return VERDICT(UNKNOWN, 0);
  if (node->value != NODE_MISSING) {
    *rounds = 0;
    return VERDICT(FINE, 0);
  }
  *rounds = MIN_OF(*rounds + 1, ROUNDS_TO_BELIEVE);
  return *rounds == ROUNDS_TO_BELIEVE ? VERDICT(BAD, 0) : VERDICT(UNKNOWN, 0);
}

static const char *describe_device_node(const struct check_input *input,
                                        struct finding *finding) {
  finding_say(finding, "%s is missing, so no job can open the device.",
              input->plan->device_node->source);
  return "Make it anew with mknod, or reload ib_uverbs. In a container, pass "
         "it in.";
}

const struct check check_device_node = {
    .topic = "device_node",
    .scope = CHECK_DEVICE,
    .kinds = TRAFFIC_KINDS,
    .severity = SEVERITY_WARNING,
    .least_hold = 1,
    .judge = judge_device_node,
    .describe = describe_device_node,
    .all_clear = "The device node is back.",
};

static const struct device_record *record_at(const struct host_record *host,
                                             const char *address) {
  const struct device_record *record = NULL;
  while ((record = instance_table_next(host->devices, record)) != NULL)
    if (strcmp(record->address, address) == 0 && record->is_selected)
      break;
  return record;
}

/* It belongs to what is watched if most of its siblings do. One that works as
 * an Ethernet card may be meant to, unless it is the odd one out. */
static bool is_missing(const struct host_record *host,
                       const struct bare_function *function) {
  size_t watched = 0, alike = 0;
  for (size_t i = 0; i < function->sibling_count; i++)
    watched += record_at(host, function->siblings[i]) != NULL;
  for (size_t i = 0; i < host->bare->count; i++)
    alike +=
        strcmp(host->bare->items[i].siblings[0], function->siblings[0]) == 0;
  bool has_vanished = record_at(host, function->address) != NULL &&
                      !(host->options->disregarded & CHECK_BIT(CHECK_VANISHED));
  return 2 * watched > function->sibling_count && !has_vanished &&
         (!function->has_netdev || function->sibling_count > 2 * alike);
}

/* Then whatever else is in the host is of no concern. */
static bool has_all_expected_ports(const struct host_record *host) {
  bool is_counted = false;
  for (size_t i = 0; i < host->options->expectations.count; i++) {
    uint64_t wanted =
        host->options->expectations.items[i].numbers[EXPECT_PORTS];
    if (wanted == 0 ||
        host->expected[i].active + host->expected[i].unknown < wanted)
      return false;
    is_counted = true;
  }
  return is_counted;
}

static struct verdict judge_missing_device(struct check_input *input) {
  struct host_record *host = input->host;
  uint64_t aspects = 0;
  host->missing = 0;
  if (host->bare == NULL)
    return VERDICT(UNKNOWN, 0);
  for (size_t i = 0; i < host->bare->count; i++)
    if (is_missing(host, &host->bare->items[i])) {
      host->missing |= ASPECT(i);
      aspects |= ASPECT(name_hash(host->bare->items[i].address));
    }
  if (has_all_expected_ports(host))
    input->severity = SEVERITY_NOTE;
  return aspects != 0 ? VERDICT(BAD, aspects) : VERDICT(FINE, 0);
}

static const char *describe_missing_device(const struct check_input *input,
                                           struct finding *finding) {
  const struct bare_functions *bare = input->host->bare;
  const struct bare_function *first =
      &bare->items[__builtin_ctzll(input->host->missing)];
  size_t count = 0;
  finding_say(finding, "No RDMA device at PCI");
  for (size_t i = 0; i < bare->count; i++)
    if ((input->host->missing & ASPECT(i)) && count++ < 8)
      finding_say(finding, "%s %s", count > 1 ? "," : "",
                  bare->items[i].address);
  if (count > 8)
    finding_say(finding, " and %zu more", count - 8);
  finding_say(finding, ", unlike %zu of the same model.", first->sibling_count);
  return first->has_netdev
             ? "Its interface is there: check that RoCE is enabled on it."
         : first->has_driver
             ? "Look in dmesg for a firmware error, and reset the card."
             : "No driver is bound: look in dmesg for why it failed.";
}

const struct check check_missing_device = {
    PRESENCE_CHECK,
    .topic = "missing_device",
    .scope = CHECK_HOST,
    .kinds = ALL_KINDS,
    .severity = SEVERITY_CRITICAL,
    .judge = judge_missing_device,
    .describe = describe_missing_device,
    .all_clear = "Every card has its RDMA device again.",
};

static struct verdict judge_left_out(struct check_input *input) {
  return input->host->status.left_out > 0 ? VERDICT(BAD, 0) : VERDICT(FINE, 0);
}

static const char *describe_left_out(const struct check_input *input,
                                     struct finding *finding) {
  finding_say(finding,
              "%zu devices are left out, and not judged: the limits are %d "
              "devices and names of %d bytes.",
              input->host->status.left_out, DEVICE_LIMIT, NAME_SIZE - 1);
  return "Remove the devices that are not in use.";
}

const struct check check_left_out = {
    PRESENCE_CHECK,
    .topic = "left_out",
    .scope = CHECK_HOST,
    .kinds = ALL_KINDS,
    .severity = SEVERITY_WARNING,
    .judge = judge_left_out,
    .describe = describe_left_out,
    .all_clear = "No device is left out any more.",
};
