#include "processes/process_series.h"

static const char *const object_series[OBJECT_KINDS] = {
    [OBJECT_CTX] = "res_ctx",     [OBJECT_PD] = "res_pd",
    [OBJECT_CQ] = "res_cq",       [OBJECT_MR] = "res_mr",
    [OBJECT_SRQ] = "res_srq",     [OBJECT_QP] = "res_qp",
    [OBJECT_CM_ID] = "res_cm_id",
};

static void emit_objects(const struct process_group *group, unsigned known,
                         struct batch *batch) {
  for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
    if (known & OBJECT_BIT(kind))
      batch_add_gauge(batch, group->instance, object_series[kind],
                      (double)group->usage.objects[kind]);
  if (known & OBJECT_BIT(OBJECT_MR))
    batch_add_gauge(batch, group->instance, "registered_bytes",
                    (double)group->usage.registered_bytes);
}

static void emit_traffic(const struct process_group *group,
                         struct batch *batch) {
  if (group->known_traffic & TRAFFIC_SET_BITS)
    batch_add_gauge(batch, group->instance, "counted_qps",
                    (double)group->counted_qps);
  for (const struct traffic_series *row = traffic_series; row->name != NULL;
       row++) {
    const uint64_t *values = &group->totals.values[row->first];
    bool is_pair = sample_types[row->type].values == 2;
    unsigned bits = (is_pair ? 3U : 1U) << row->first;
    batch->time =
        bits & TRAFFIC_SOLE_BITS ? group->sole_time : group->sets_time;
    if ((group->known_traffic & bits) == bits)
      batch_add_counts(batch, row->type, group->instance, row->name, values[0],
                       is_pair ? values[1] : 0);
  }
}

static void emit_qps(const struct scanned_port *port,
                     const struct process_group *group, uint64_t qps,
                     void *batch) {
  batch_add_gauge(batch, port->instance, group->qps_name, (double)qps);
}

void process_series_emit(struct process_groups *groups,
                         const struct scan_result *result,
                         const struct processes_options *options,
                         struct batch *batch) {
  for (const struct process_group *group = NULL;
       (group = process_groups_next(groups, group)) != NULL;) {
    batch->time = result->time;
    emit_objects(group, result->known, batch);
    emit_traffic(group, batch);
  }
  batch->time = result->time;
  for (size_t i = 0;
       (result->known & OBJECT_BIT(OBJECT_QP)) && i < result->port_count; i++) {
    const struct scanned_port *port = &result->ports[i];
    if (options->per_port)
      process_groups_on_port(groups, result, port, emit_qps, batch);
    if (port->has_set_count)
      batch_add_gauge(batch, port->instance, "counter_sets", port->set_count);
  }
  batch->time = 0;
}
