/* link: whether a port is up, and how fast. */
#include "base/util.h"
#include "series/groups.h"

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

void link_plan(struct plan *plan, const struct node *port) {
  for (size_t i = 0; i < COUNT_OF(gauges); i++)
    if (!gauges[i].infiniband_only || port->layer == LAYER_INFINIBAND)
      plan_single(plan, port,
                  (struct recipe){TYPE_GAUGE, gauges[i].series,
                                  .formula = gauges[i].formula},
                  counter_set_find(&port->sets[SET_LINK], gauges[i].reading));
}
