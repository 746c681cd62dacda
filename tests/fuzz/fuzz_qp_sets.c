/* Netlink's replies about per-QP counter sets, and what is charged from them.
 */
#include "fuzz.h"
#include "processes/set_tracker.h"

struct fuzzed_port {
  struct set_tracker tracker;
  struct set_dump dump;
};

static int take(const struct qp_set *set, void *context) {
  struct fuzzed_port *port = context;
  struct qp_set nameless = *set;
  nameless.thread = 0; /* or it would be looked up on this machine */
  return set_tracker_take(&port->tracker, &port->dump, &nameless,
                          (struct qp_binding){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct object qp = {.id = 17, .pd = OBJECT_NO_ID, .ctx = OBJECT_NO_ID};
  struct objects lists[OBJECT_KINDS] = {
      [OBJECT_QP] = {.items = &qp, .count = 1}};
  struct scan_result result = {0};
  bool is_counted;
  struct fuzzed_port port = {
      .dump = {&result, lists, .is_counted = &is_counted}};
  set_tracker_plan(&port.tracker, &(struct plan){0}, NULL);
  for (int dumps = 0; dumps < 2; dumps++) {
    struct qp_set_sink sink = {.take = take, .context = &port};
    CHECK(netlink_parse(data, size, 1, qp_sets_parse, &sink) <= 1);
    CHECK(set_tracker_end_dump(&port.tracker, &port.dump, true) <= size);
  }
  set_tracker_free(&port.tracker);
  scan_result_free(&result);

  struct qp_binding binding;
  CHECK(netlink_parse(data, size, 1, qp_sets_parse_binding, &binding) <= 1);
  struct optional_counters counters = {.wanted = traffic_optional_counters};
  CHECK(netlink_parse(data, size, 1, qp_sets_parse_optional, &counters) <= 1);
  CHECK(counters.disabled <= counters.offered &&
        counters.count <= OPTIONAL_COUNTER_LIMIT);
  return 0;
}
