#include "health/checks.h"

#include "base/units.h"

#include <inttypes.h>

#define UNKNOWN ((struct verdict){VERDICT_UNKNOWN, 0})
#define FINE ((struct verdict){VERDICT_FINE, 0})
#define BAD(aspects) ((struct verdict){VERDICT_BAD, aspects})
#define BIT(index) (UINT64_C(1) << (index) % 64)

#define PHYS_STATE_DISABLED 3
/* More would crowd the remedy out of a notification. */
#define COUNTERS_NAMED 3

static bool link_value(const struct node *port, const char *name,
                       uint64_t *value) {
  return counter_set_value(&port->sets[SET_LINK], name, value);
}

bool checks_is_active(const struct node *port) {
  uint64_t state;
  return link_value(port, "state", &state) && state == STATE_ACTIVE;
}

static struct verdict judge_link(const struct node *port,
                                 struct history *history) {
  uint64_t state;
  /* ACTIVE_DEFER, which comes next, is a link that may yet recover. */
  if (!link_value(port, "state", &state) || state > STATE_ACTIVE)
    return UNKNOWN;
  if (state == STATE_ACTIVE) {
    history->should_be_active = true;
    return FINE;
  }
  /* This fall is told as what it is, so the count of falls starts anew. */
  history->downs_source = 0;
  history->suspected_flaps = 0;
  return history->should_be_active ? BAD(0) : UNKNOWN;
}

static const char *complain_of_link(const struct node *port,
                                    const struct history *history,
                                    struct finding *finding) {
  (void)history;
  uint64_t state = 0, phys_state = 0;
  link_value(port, "state", &state);
  link_value(port, "phys_state", &phys_state);
  bool is_trained = state == STATE_INIT || state == STATE_ARMED;
  if (is_trained && port->layer == LAYER_INFINIBAND) {
    finding_say(finding, "The link is waiting for a subnet manager, and "
                         "carries no traffic.");
    return "Check with sminfo that one runs on this fabric, or start opensm.";
  }
  if (is_trained) {
    finding_say(finding, "The link is up, but the port is not active.");
    return "Check that its network interface is up and has an address.";
  }
  if (port->layer == LAYER_INFINIBAND && phys_state == PHYS_STATE_DISABLED) {
    finding_say(finding, "The link is down: the port is disabled.");
    return "Enable it with ibportstate, and check the cable.";
  }
  finding_say(finding, "The link is down.");
  return port->layer == LAYER_ETHERNET
             ? "Check that the network interface is up, then the cable and the "
               "switch port."
             : "Check the cable and the switch port.";
}

/* In the order of total_events-link_downs, among those that are being read. */
static const struct reading *downs_counter(const struct node *port) {
  static const struct {
    enum counter_set_id set;
    const char *name;
    bool ethernet_only;
  } sources[] = {
      {SET_HW, "hw_link_downed", true},
      {SET_LINK, "carrier_down_count", true},
      {SET_PMA, "link_downed", false},
  };
  for (size_t i = 0; i < COUNT_OF(sources); i++) {
    if (sources[i].ethernet_only && port->layer != LAYER_ETHERNET)
      continue;
    const struct reading *reading =
        counter_set_find(&port->sets[sources[i].set], sources[i].name);
    if (reading != NULL && reading->needed)
      return reading;
  }
  return NULL;
}

/* State and counter are not read at one instant, so a rise may be the start of
 * an outage. It is a flap once the next round finds the link still up. */
static struct verdict judge_flap(const struct node *port,
                                 struct history *history) {
  if (!checks_is_active(port))
    return UNKNOWN;
  history->flaps = history->suspected_flaps;
  history->suspected_flaps = 0;

  const struct reading *counter = downs_counter(port);
  bool is_counted = counter != NULL && counter->known;
  if (is_counted) {
    uint32_t source = (name_hash(counter->name) ^
                       name_hash(port->sets[SET_LINK].readings.netdev)) |
                      1;
    if (source == history->downs_source && counter->value > history->downs)
      history->suspected_flaps = counter->value - history->downs;
    history->downs_source = source;
    history->downs = counter->value;
  }
  if (history->flaps > 0)
    return BAD(0);
  return is_counted && !reading_saturated(counter) &&
                 history->suspected_flaps == 0
             ? FINE
             : UNKNOWN;
}

static const char *complain_of_flap(const struct node *port,
                                    const struct history *history,
                                    struct finding *finding) {
  (void)port;
  finding_say(finding,
              "The link flapped: it went down and came back %" PRIu64
              " time%s between two reads.",
              history->flaps, history->flaps == 1 ? "" : "s");
  return "Reseat or replace the cable, and look at the switch's log.";
}

/* A port that is down has a placeholder for a rate, and it may go down between
 * the reads of state and rate. So a new rate must show twice. */
static struct verdict judge_rate(const struct node *port,
                                 struct history *history) {
  uint64_t rate = 0, before = history->last_rate;
  if (checks_is_active(port))
    link_value(port, "rate", &rate);
  history->last_rate = rate;
  if (rate == 0 || (rate != before && history->best_rate != 0))
    return UNKNOWN;
  if (rate < history->best_rate)
    return BAD(BIT(63 - __builtin_clzll(rate)));
  history->best_rate = rate;
  return FINE;
}

static const char *complain_of_rate(const struct node *port,
                                    const struct history *history,
                                    struct finding *finding) {
  (void)port;
  char best[UNITS_SIZE], now[UNITS_SIZE];
  finding_say(finding, "The rate fell from %s to %s.",
              units_si(best, (double)history->best_rate, "b/s"),
              units_si(now, (double)history->last_rate, "b/s"));
  return "Reseat or replace the cable, and check the switch port's speed.";
}

/* An all-clear needs a fresh look at everything that was told. */
static struct verdict verdict_of(uint64_t bad, uint64_t fine,
                                 const struct alarm *alarm) {
  if (bad != 0)
    return BAD(bad);
  return fine != 0 && (alarm->aspects & ~fine) == 0 ? FINE : UNKNOWN;
}

static struct verdict judge_saturation(const struct node *port,
                                       struct history *history) {
  const struct readings *pma = &port->sets[SET_PMA].readings;
  uint64_t bad = 0, fine = 0;
  unsigned narrow = 0;
  for (size_t i = 0; i < pma->count; i++) {
    const struct reading *counter = &pma->items[i];
    if (counter->ceiling != 0 && counter->known)
      *(reading_saturated(counter) ? &bad : &fine) |= BIT(narrow);
    narrow += counter->ceiling != 0;
  }
  return verdict_of(bad, fine, &history->alarms[CHECK_SATURATION]);
}

static const char *complain_of_saturation(const struct node *port,
                                          const struct history *history,
                                          struct finding *finding) {
  (void)history;
  const struct readings *pma = &port->sets[SET_PMA].readings;
  unsigned count = 0;
  finding_say(finding, "Counters are saturated and count no more:");
  for (size_t i = 0; i < pma->count; i++)
    if (pma->items[i].known && reading_saturated(&pma->items[i]) &&
        count++ < COUNTERS_NAMED)
      finding_say(finding, "%s %s", count > 1 ? "," : "", pma->items[i].name);
  if (count > COUNTERS_NAMED)
    finding_say(finding, " and %u more", count - COUNTERS_NAMED);
  finding_say(finding, ".");
  return port->layer == LAYER_INFINIBAND
             ? "Find the cause, then clear them with perfquery -R."
             : "Find the cause, then reset the adapter to clear them.";
}

enum { PCIE_SPEED, PCIE_WIDTH, PCIE_ASPECTS };

static bool pcie_values(const struct node *device, unsigned aspect,
                        uint64_t *now, uint64_t *most) {
  static const char *const names[PCIE_ASPECTS][2] = {
      [PCIE_SPEED] = {"pcie_speed_gts", "pcie_max_speed_gts"},
      [PCIE_WIDTH] = {"pcie_width", "pcie_max_width"},
  };
  const struct counter_set *set = &device->sets[SET_PCIE];
  return counter_set_value(set, names[aspect][0], now) &&
         counter_set_value(set, names[aspect][1], most);
}

static struct verdict judge_pcie(const struct node *device,
                                 struct history *history) {
  uint64_t bad = 0, fine = 0, now, most;
  for (unsigned aspect = 0; aspect < PCIE_ASPECTS; aspect++)
    if (pcie_values(device, aspect, &now, &most))
      *(now < most ? &bad : &fine) |= BIT(aspect);
  return verdict_of(bad, fine, &history->alarms[CHECK_PCIE]);
}

/* Not %g, which follows the locale. */
static void say_speed(struct finding *finding, uint64_t megatransfers) {
  finding_say(finding, "%" PRIu64, megatransfers / 1000);
  if (megatransfers % 1000 != 0)
    finding_say(finding, ".%" PRIu64, megatransfers % 1000 / 100);
}

static const char *complain_of_pcie(const struct node *device,
                                    const struct history *history,
                                    struct finding *finding) {
  (void)history;
  uint64_t now, most;
  finding_say(finding, "The PCIe link is degraded:");
  bool is_slow = pcie_values(device, PCIE_SPEED, &now, &most) && now < most;
  if (is_slow) {
    finding_say(finding, " ");
    say_speed(finding, now);
    finding_say(finding, " of ");
    say_speed(finding, most);
    finding_say(finding, " GT/s");
  }
  if (pcie_values(device, PCIE_WIDTH, &now, &most) && now < most)
    finding_say(finding, "%s x%" PRIu64 " of x%" PRIu64 " lanes",
                is_slow ? "," : "", now, most);
  finding_say(finding, ".");
  return "Reseat the card, and check that its slot and the BIOS allow more.";
}

const struct check checks[CHECK_COUNT] = {
    [CHECK_LINK] = {"link", true, SEVERITY_CRITICAL, 1, judge_link,
                    complain_of_link, "The link is active again."},
    [CHECK_FLAP] = {"flap", true, SEVERITY_WARNING, 6, judge_flap,
                    complain_of_flap, "The link has stopped flapping."},
    [CHECK_RATE] = {"rate", true, SEVERITY_WARNING, 1, judge_rate,
                    complain_of_rate, "The rate is back at its best."},
    [CHECK_SATURATION] = {"saturation", true, SEVERITY_WARNING, 1,
                          judge_saturation, complain_of_saturation,
                          "No counter is saturated any more."},
    [CHECK_PCIE] = {"pcie", false, SEVERITY_WARNING, 1, judge_pcie,
                    complain_of_pcie, "The PCIe link is back at its maximum."},
};
