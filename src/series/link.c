/* link: whether a port is up, and how fast. */
#include "base/util.h"
#include "series/groups.h"

#include <string.h>

#define MEGABIT 1e6

static bool is_active(struct reading *const *state, size_t count,
                      double *value) {
  (void)count;
  *value = state[0]->value == STATE_ACTIVE;
  return state[0]->known;
}

static const struct {
  const char *series;
  const char *reading;
  bool infiniband_only;
  gauge_formula *formula;
} gauges[] = {
    {"active", "state", .formula = is_active},
    {"state", .reading = "state"},
    {"phys_state", .reading = "phys_state"},
    {"rate_bits_per_second", .reading = "rate"},
    {"lanes", .reading = "lanes"},
    {"mtu_bytes", .reading = "mtu"},
    {"lid", "lid", .infiniband_only = true},
    {"sm_lid", "sm_lid", .infiniband_only = true},
};

static bool is_named(const struct reading *reading, const char *name) {
  return strcmp(reading->name, name) == 0;
}

static bool count_members(struct reading *const *carriers, size_t count,
                          double *value) {
  *value = (double)count;
  return carriers[0]->known;
}

/* The terms are each member's readings in turn, with its speed last. Returns
 * false unless the speed of each member that carries traffic is known. */
static bool add_members(struct reading *const *terms, size_t count,
                        double *sum) {
  bool carries = true, lacks_speed = false;
  *sum = 0;
  for (size_t i = 0; i < count; i++) {
    const struct reading *term = terms[i];
    if (is_named(term, "member_speed")) {
      if (carries && !term->is_valid)
        return false;
      *sum += carries ? (double)term->value * MEGABIT : 0;
      carries = true;
      lacks_speed = false;
    } else if (is_named(term, "member_is_backup")) {
      carries &= !term->is_valid || term->value == 0;
    } else if (is_named(term, "member_carrier")) {
      if (!term->is_valid || lacks_speed)
        return false;
      carries &= term->value != 0;
      lacks_speed = true;
    }
  }
  return !lacks_speed && *sum > 0;
}

/* The terms are the state, the rate, and the readings of the interfaces. */
static bool capacity(struct reading *const *terms, size_t count,
                     double *value) {
  if (!terms[0]->known || terms[0]->value != STATE_ACTIVE)
    return false;
  for (size_t i = 2; i < count; i++) {
    if (text_starts_with(terms[i]->name, "member_"))
      return add_members(terms + i, count - i, value);
    if (!is_named(terms[i], "speed"))
      continue;
    *value = (double)terms[i]->value * MEGABIT;
    if (terms[i]->is_valid || terms[i]->error != 0 || !terms[i]->was_tried)
      return terms[i]->is_valid;
  }
  *value = (double)terms[1]->value;
  return terms[1]->is_valid;
}

static void plan_capacity(struct plan *plan, const struct node *port) {
  struct reading *state = counter_set_find(&port->sets[SET_LINK], "state");
  struct reading *rate = counter_set_find(&port->sets[SET_LINK], "rate");
  const struct counter_set *netdev = &port->sets[SET_NETDEV];
  if (state == NULL || rate == NULL || !netdev->scanned)
    return;
  plan_begin(plan, port,
             (struct recipe){TYPE_GAUGE, "capacity_bits_per_second",
                             .formula = capacity});
  plan_term(plan, 0, state);
  plan_term(plan, 0, rate);
  /* With the counts of lost carriers, which tell when to ask for a speed. */
  for (size_t i = 0; i < netdev->readings.count; i++)
    plan_term(plan, 0, &netdev->readings.items[i]);
}

static void plan_members(struct plan *plan, const struct node *port,
                         struct recipe recipe) {
  const struct counter_set *netdev = &port->sets[SET_NETDEV];
  if (counter_set_find(netdev, "member_carrier") == NULL)
    return;
  plan_begin(plan, port, recipe);
  for (size_t i = 0; i < netdev->readings.count; i++)
    if (is_named(&netdev->readings.items[i], "member_carrier"))
      plan_term(plan, 0, &netdev->readings.items[i]);
}

void link_plan(struct plan *plan, const struct node *port) {
  for (size_t i = 0; i < COUNT_OF(gauges); i++)
    if (!gauges[i].infiniband_only || port->layer == LAYER_INFINIBAND)
      plan_single(plan, port,
                  (struct recipe){TYPE_GAUGE, gauges[i].series,
                                  .formula = gauges[i].formula},
                  counter_set_find(&port->sets[SET_LINK], gauges[i].reading));
  plan_capacity(plan, port);
  plan_members(
      plan, port,
      (struct recipe){TYPE_GAUGE, "members", .formula = count_members});
  plan_members(plan, port, (struct recipe){TYPE_GAUGE, .name = "members_up"});
}
