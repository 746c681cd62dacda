/* Every PCIe link from the card to the root, against what its ends allow. */
#include "health/check.h"

#include <inttypes.h>

static const enum expect_key keys[PCIE_TRAIT_COUNT] = {
    [PCIE_SPEED] = EXPECT_PCIE_SPEED, [PCIE_WIDTH] = EXPECT_PCIE_WIDTH};

struct pcie_state {
  uint64_t now, most; /* both are 0 unless both are known */
};

static struct pcie_state state_of(const struct check_input *input, size_t hop,
                                  enum pcie_trait trait) {
  const struct reading *now = input->plan->pcie[hop][trait];
  const struct reading *own = input->plan->pcie_most[trait];
  uint64_t most = pcie_path(input->device)->hops[hop].most[trait];
  if (hop == 0 && (own == NULL || !own->is_valid))
    most = 0;
  else if (hop == 0 && (most == 0 || own->value < most))
    most = own->value;
  if (now == NULL || !now->is_valid || most == 0)
    return (struct pcie_state){0, 0};
  /* For the card's own link, the operator's word counts. */
  if (hop == 0 && check_expectation(input, keys[trait]) != NULL &&
      !(input->host->options->disregarded & CHECK_BIT(CHECK_EXPECT_PCIE)))
    most = now->value;
  return (struct pcie_state){now->value, most};
}

/* A link that several devices share is the finding of the first. */
static bool is_degraded(const struct check_input *input, size_t hop,
                        enum pcie_trait trait) {
  struct pcie_state state = state_of(input, hop, trait);
  return state.now < state.most &&
         check_claims_card(input, CHECK_PCIE,
                           pcie_path(input->device)->hops[hop].lower);
}

static struct verdict judge_pcie(struct check_input *input) {
  const struct pcie_path *path = pcie_path(input->device);
  uint64_t bad = 0, fine = 0;
  for (size_t hop = 0; path != NULL && hop < path->count; hop++)
    for (enum pcie_trait trait = 0; trait < PCIE_TRAIT_COUNT; trait++) {
      struct pcie_state state = state_of(input, hop, trait);
      if (is_degraded(input, hop, trait))
        bad |= ASPECT(hop * PCIE_TRAIT_COUNT + trait);
      else if (state.most != 0 && state.now >= state.most)
        fine |= ASPECT(hop * PCIE_TRAIT_COUNT + trait);
    }
  return check_verdict(bad, fine, input->alarm);
}

static void say_hop(struct finding *finding, struct pcie_state speed,
                    struct pcie_state width, const char *between) {
  if (speed.now < speed.most) {
    finding_say(finding, " ");
    check_say_pcie_speed(finding, speed.now);
    finding_say(finding, " of %s", between);
    check_say_pcie_speed(finding, speed.most);
    finding_say(finding, " GT/s%s", width.now < width.most ? "," : "");
  }
  if (width.now < width.most)
    finding_say(finding, " x%" PRIu64 " of %sx%" PRIu64 " lanes", width.now,
                between, width.most);
  finding_say(finding, ".");
}

static const char *describe_pcie(const struct check_input *input,
                                 struct finding *finding) {
  const struct pcie_path *path = pcie_path(input->device);
  const char *remedy = NULL;
  for (size_t hop = 0; hop < path->count; hop++) {
    if (!is_degraded(input, hop, PCIE_SPEED) &&
        !is_degraded(input, hop, PCIE_WIDTH))
      continue;
    const struct pcie_hop *ends = &path->hops[hop];
    finding_say(finding, "%sThe PCIe link", remedy != NULL ? " " : "");
    if (hop > 0)
      finding_say(finding, " above it, from %s%s%s,", ends->lower,
                  *ends->upper != '\0' ? " to " : "", ends->upper);
    finding_say(finding, " is degraded:");
    say_hop(finding, state_of(input, hop, PCIE_SPEED),
            state_of(input, hop, PCIE_WIDTH), "");
    if (remedy == NULL)
      remedy = hop == 0 ? "Reseat the card, and check that its slot and the "
                          "BIOS allow more."
                        : "Check that switch's riser or cable, and the BIOS. "
                          "All cards below it are slowed.";
  }
  return remedy;
}

const struct check check_pcie = {
    .topic = "pcie",
    .scope = CHECK_DEVICE,
    .kinds = PHYSICAL_KINDS,
    .severity = SEVERITY_WARNING,
    .least_hold = 1,
    .yields_to = CHECK_BIT(CHECK_EXPECT_PCIE),
    .judge = judge_pcie,
    .describe = describe_pcie,
    .all_clear = "The PCIe link is back at its maximum.",
};

/* `now` is 0 if it is not known, and `most` if it is not expected. */
static struct pcie_state expected_state(const struct check_input *input,
                                        enum pcie_trait trait) {
  const struct reading *now = input->plan->pcie[0][trait];
  const struct expectation *expectation = check_expectation(input, keys[trait]);
  return (struct pcie_state){
      now != NULL && now->is_valid ? now->value : 0,
      expectation != NULL ? expectation->numbers[keys[trait]] : 0};
}

static struct verdict judge_expected(struct check_input *input) {
  if (check_is_idle_device(input))
    return VERDICT(UNKNOWN, 0);
  uint64_t bad = 0;
  bool is_unknown = false;
  for (enum pcie_trait trait = 0; trait < PCIE_TRAIT_COUNT; trait++) {
    struct pcie_state state = expected_state(input, trait);
    is_unknown |= state.now == 0 && state.most != 0;
    if (state.now != 0 && state.now < state.most)
      bad |= ASPECT(trait);
  }
  if (bad == 0)
    return is_unknown ? check_unverifiable(input) : VERDICT(FINE, 0);
  return check_claims_card(input, CHECK_EXPECT_PCIE, input->owner->address)
             ? VERDICT(BAD, bad)
             : VERDICT(UNKNOWN, 0);
}

static const char *describe_expected(const struct check_input *input,
                                     struct finding *finding) {
  if (input->severity == SEVERITY_NOTE)
    return check_say_unverifiable(finding, "PCIe link");
  struct pcie_state states[PCIE_TRAIT_COUNT];
  for (enum pcie_trait trait = 0; trait < PCIE_TRAIT_COUNT; trait++) {
    states[trait] = expected_state(input, trait);
    if (states[trait].now == 0)
      states[trait].most = 0;
  }
  finding_say(finding, "The PCIe link has");
  say_hop(finding, states[PCIE_SPEED], states[PCIE_WIDTH], "the expected ");
  return "Reseat the card, and check that its slot and the BIOS allow more.";
}

const struct check check_expect_pcie = {
    .topic = "expect_pcie",
    .scope = CHECK_DEVICE,
    .kinds = PHYSICAL_KINDS,
    .severity = SEVERITY_CRITICAL,
    .least_hold = 1,
    .judge = judge_expected,
    .describe = describe_expected,
    .all_clear = "The PCIe link is as expected again.",
};
