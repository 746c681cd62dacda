#include "health/check.h"

#include <inttypes.h>

const struct check *const checks[CHECK_COUNT] = {
    [CHECK_VANISHED] = &check_vanished,
    [CHECK_STALL] = &check_stall,
    [CHECK_PERMISSIONS] = &check_permissions,
    [CHECK_UNREADABLE] = &check_unreadable,
    [CHECK_DEVICE_NODE] = &check_device_node,
    [CHECK_LINK] = &check_link,
    [CHECK_BOND] = &check_bond,
    [CHECK_FLAP] = &check_flap,
    [CHECK_EXPECT_RATE] = &check_expect_rate,
    [CHECK_RATE] = &check_rate,
    [CHECK_SIBLING_RATE] = &check_sibling_rate,
    [CHECK_EXPECT_MTU] = &check_expect_mtu,
    [CHECK_SIBLING_MTU] = &check_sibling_mtu,
    [CHECK_EXPECT_FIRMWARE] = &check_expect_firmware,
    [CHECK_SIBLING_FIRMWARE] = &check_sibling_firmware,
    [CHECK_EXPECT_PCIE] = &check_expect_pcie,
    [CHECK_PCIE] = &check_pcie,
    [CHECK_SATURATION] = &check_saturation,
    [CHECK_ERRORS] = &check_errors,
    [CHECK_PAUSE] = &check_pause,
    [CHECK_PEER_ERRORS] = &check_peer_errors,
    [CHECK_OPTICS] = &check_optics,
    [CHECK_MISSING_DEVICE] = &check_missing_device,
    [CHECK_EXPECT_PORTS] = &check_expect_ports,
    [CHECK_LEFT_OUT] = &check_left_out,
};

struct verdict check_verdict(uint64_t bad, uint64_t fine,
                             const struct alarm *alarm) {
  if (bad != 0)
    return VERDICT(BAD, bad);
  return fine != 0 && (alarm->aspects & ~fine) == 0 ? VERDICT(FINE, 0)
                                                    : VERDICT(UNKNOWN, 0);
}

bool check_is_open(const struct host_record *host,
                   const struct node_record *record, enum check_id id) {
  return (record->open & ~host->options->disregarded & CHECK_BIT(id)) != 0;
}

bool check_claims_card(const struct check_input *input, enum check_id id,
                       const char *address) {
  struct host_record *host = input->host;
  for (size_t i = 0; i < host->claim_count; i++)
    if (host->claims[i].check == id &&
        pci_same_card(host->claims[i].address, address))
      return host->claims[i].owner == input->owner;
  if (host->claim_count < COUNT_OF(host->claims))
    host->claims[host->claim_count++] =
        (struct card_claim){id, address, input->owner};
  return true;
}

const struct expectation *check_expectation(const struct check_input *input,
                                            enum expect_key key) {
  const struct expectation *most = NULL;
  for (uint32_t left = input->record->expected_by; left != 0;
       left &= left - 1) {
    const struct expectation *one =
        &input->host->options->expectations.items[__builtin_ctz(left)];
    if (expectation_has(one, key) &&
        (most == NULL ||
         (key < EXPECT_FIRMWARE && one->numbers[key] > most->numbers[key])))
      most = one;
  }
  return most;
}

/* Not %g, which follows the locale. */
void check_say_pcie_speed(struct finding *finding, uint64_t megatransfers) {
  finding_say(finding, "%" PRIu64, megatransfers / 1000);
  if (megatransfers % 1000 != 0)
    finding_say(finding, ".%" PRIu64, megatransfers % 1000 / 100);
}

struct verdict check_count(const struct check_input *input, size_t index,
                           struct error_limit limit) {
  const struct plan *judged = &record_plan(input->owner)->judged;
  const struct series *series = input->plan->counted[index];
  struct node_history *history = &input->record->history;
  uint64_t counts[2];
  if (series == NULL || !plan_counts(judged, series, counts))
    return VERDICT(UNKNOWN, 0);
  if (history->sources[index] != input->plan->sources[index])
    history->rates[index] = (struct error_rate){0};
  history->sources[index] = input->plan->sources[index];
  return error_rate_update(&history->rates[index], limit, counts[0],
                           judged->terms[series->first]->time);
}
