/* Compares siblings: physical ports of one link layer on adapters of one driver
 * and model, under the same expectations. A storage adapter is thus not held to
 * the compute ones. */
#include "base/units.h"
#include "devices/profile.h"
#include "health/check.h"

#include <inttypes.h>
#include <string.h>

static bool is_same_group(const struct sibling_group *a,
                          const struct sibling_group *b) {
  return a->is_port == b->is_port && a->is_bond == b->is_bond &&
         a->vendor == b->vendor && a->layer == b->layer &&
         a->expected_by == b->expected_by &&
         strcmp(a->driver, b->driver) == 0 && strcmp(a->model, b->model) == 0;
}

static bool assign(struct host_record *host, const struct device *device,
                   const struct node *node, struct node_record *record) {
  const struct counter_set *identity = &device->nodes[0].sets[SET_IDENTITY];
  if (!host->options->reads_for_itself || !identity->scanned ||
      device_topology(device) == NULL ||
      !(PHYSICAL_KINDS & KIND_BIT(record->history.kind)))
    return true;
  struct sibling_group group = {
      .vendor =
          profile_vendor(device, node->is_port ? node : &device->nodes[1]),
      .driver = counter_set_text(identity, "driver"),
      .model = counter_set_text(identity, "model"),
      .layer = node->layer,
      .is_port = node->is_port,
      .is_bond = record->history.kind == KIND_BOND,
      .expected_by = record->expected_by};
  size_t at = 0;
  while (at < host->group_count && !is_same_group(&host->groups[at], &group))
    at++;
  if (array_reserve(&host->groups, &host->group_capacity, at + 1,
                    sizeof(group)) != 0)
    return false;
  if (at == host->group_count)
    host->groups[host->group_count++] = group;
  record->siblings = at + 1;
  return true;
}

bool siblings_assign(struct host_record *host) {
  bool has_memory = true;
  host->group_count = 0;
  for (size_t i = 0; i < host->listed_count; i++) {
    struct device_record *owner = host->listed[i];
    const struct device *device = owner->entry->device;
    for (size_t n = 0; n < owner->node_count; n++) {
      owner->nodes[n].siblings = 0;
      if (record_plan(owner) != NULL)
        has_memory &= assign(host, device, &device->nodes[n], &owner->nodes[n]);
    }
  }
  return has_memory;
}

struct trait_value siblings_value(const struct device_record *owner,
                                  size_t node, enum sibling_trait trait) {
  const struct node_record *record = &owner->nodes[node];
  struct trait_value value = {.text = "", .instance = record->instance};
  if (trait == TRAIT_RATE)
    value.number = record->rate.value;
  else if (trait == TRAIT_MTU)
    value.number = record->mtu;
  /* RoCE derives its MTU from this one, which serves without verbs. */
  else if (trait == TRAIT_NETDEV_MTU && record->mtu == 0)
    value.number = record->netdev_mtu;
  else if (trait == TRAIT_FIRMWARE)
    value.text = record_plan(owner)->nodes[node].firmware;
  value.count = value.number != 0 || *value.text != '\0';
  return value;
}

static int compare(const struct trait_value *a, const struct trait_value *b) {
  if (a->number != b->number)
    return a->number < b->number ? -1 : 1;
  return strverscmp(a->text, b->text);
}

/* The norm is the highest rate. Of the others it is the most common value, and
 * the highest in a tie. */
static void count(struct sibling_group *group, enum sibling_trait trait,
                  const struct trait_value *value) {
  struct trait_value *values = group->traits[trait].values;
  size_t *used = &group->traits[trait].count,
         *norm = &group->traits[trait].norm;
  size_t at = 0;
  while (at < *used && compare(&values[at], value) != 0)
    at++;
  if (at < *used)
    values[at].count++;
  else if (at < COUNT_OF(group->traits[trait].values))
    values[(*used)++] = *value;
  else
    return;
  bool is_higher = compare(&values[at], &values[*norm]) > 0;
  if (trait == TRAIT_RATE || values[at].count == values[*norm].count
          ? is_higher
          : values[at].count > values[*norm].count)
    *norm = at;
}

void siblings_count(struct host_record *host) {
  for (size_t i = 0; i < host->group_count; i++)
    for (size_t trait = 0; trait < TRAIT_COUNT; trait++)
      host->groups[i].traits[trait].count = host->groups[i].traits[trait].norm =
          0;
  for (size_t i = 0; i < host->listed_count; i++) {
    const struct device_record *owner = host->listed[i];
    for (size_t n = 0; n < owner->node_count; n++)
      for (enum sibling_trait trait = 0;
           owner->nodes[n].siblings != 0 && trait < TRAIT_COUNT; trait++) {
        struct trait_value value = siblings_value(owner, n, trait);
        if (value.count > 0)
          count(&host->groups[owner->nodes[n].siblings - 1], trait, &value);
      }
  }
}

static struct trait_value own_value(const struct check_input *input,
                                    enum sibling_trait trait) {
  return siblings_value(input->owner,
                        (size_t)(input->record - input->owner->nodes), trait);
}

static const struct trait_value *norm_of(const struct check_input *input,
                                         enum sibling_trait trait) {
  const struct sibling_group *group =
      &input->host->groups[input->record->siblings - 1];
  return &group->traits[trait].values[group->traits[trait].norm];
}

/* What the operator expects counts for more than what the siblings have. */
static struct verdict judge(const struct check_input *input,
                            enum sibling_trait trait, enum expect_key key) {
  struct trait_value value = own_value(input, trait);
  if (input->record->siblings == 0 || value.count == 0)
    return VERDICT(UNKNOWN, 0);
  int order = compare(&value, norm_of(input, trait));
  return (trait == TRAIT_RATE ? order >= 0 : order == 0) ||
                 check_expectation(input, key) != NULL
             ? VERDICT(FINE, 0)
             : VERDICT(BAD, 0);
}

static const char *in_words(char out[UNITS_SIZE], enum sibling_trait trait,
                            const struct trait_value *value) {
  if (trait == TRAIT_RATE)
    return units_si(out, (double)value->number, "b/s");
  text_format(out, UNITS_SIZE, "%" PRIu64, value->number);
  return trait == TRAIT_FIRMWARE ? value->text : out;
}

static void say(const struct check_input *input, enum sibling_trait trait,
                const char *what, struct finding *finding) {
  char own[UNITS_SIZE], theirs[UNITS_SIZE];
  struct trait_value value = own_value(input, trait);
  const struct trait_value *norm = norm_of(input, trait);
  finding_say(finding, "%s is %s, against %s on %s", what,
              in_words(own, trait, &value), in_words(theirs, trait, norm),
              norm->instance);
  if (norm->count > 1)
    finding_say(finding, " and %u more", norm->count - 1);
  finding_say(finding, ".");
}

static struct verdict judge_rate(struct check_input *input) {
  return judge(input, TRAIT_RATE, EXPECT_RATE);
}

static const char *describe_rate(const struct check_input *input,
                                 struct finding *finding) {
  say(input, TRAIT_RATE, "It is slower than a sibling rail: its rate", finding);
  return "Reseat or replace the cable, and check the switch port's speed.";
}

const struct check check_sibling_rate = {
    .topic = "sibling_rate",
    .scope = CHECK_PORT,
    .kinds = PHYSICAL_KINDS,
    .severity = SEVERITY_WARNING,
    .least_hold = 1,
    .yields_to = CHECK_BIT(CHECK_BOND) | CHECK_BIT(CHECK_RATE),
    .judge = judge_rate,
    .describe = describe_rate,
    .all_clear = "No active sibling is faster any more.",
};

static struct verdict judge_mtu(struct check_input *input) {
  return judge(input, input->record->mtu != 0 ? TRAIT_MTU : TRAIT_NETDEV_MTU,
               EXPECT_MTU);
}

static const char *describe_mtu(const struct check_input *input,
                                struct finding *finding) {
  if (input->record->mtu == 0) {
    say(input, TRAIT_NETDEV_MTU, "Its interface's MTU", finding);
    return "Give all rails one MTU, with ip link set {netdev} mtu.";
  }
  say(input, TRAIT_MTU, "Its MTU", finding);
  return "Give all rails one MTU: on the interface for RoCE, in the subnet "
         "manager for InfiniBand.";
}

const struct check check_sibling_mtu = {
    .topic = "sibling_mtu",
    .scope = CHECK_PORT,
    .kinds = PHYSICAL_KINDS,
    .severity = SEVERITY_WARNING,
    .least_hold = 1,
    .judge = judge_mtu,
    .describe = describe_mtu,
    .all_clear = "Its MTU is like that of the active siblings.",
};

static struct verdict judge_firmware(struct check_input *input) {
  struct verdict verdict = judge(input, TRAIT_FIRMWARE, EXPECT_FIRMWARE);
  return verdict.is != VERDICT_BAD ||
                 check_claims_card(input, CHECK_SIBLING_FIRMWARE,
                                   input->owner->address)
             ? verdict
             : VERDICT(UNKNOWN, 0);
}

static const char *describe_firmware(const struct check_input *input,
                                     struct finding *finding) {
  say(input, TRAIT_FIRMWARE, "Its firmware", finding);
  return "Install one version on all adapters of this model, and reset them.";
}

const struct check check_sibling_firmware = {
    .topic = "sibling_firmware",
    .scope = CHECK_DEVICE,
    .kinds = PHYSICAL_KINDS,
    .severity = SEVERITY_WARNING,
    .least_hold = 1,
    .judge = judge_firmware,
    .describe = describe_firmware,
    .all_clear = "Its firmware is like that of its siblings.",
};
