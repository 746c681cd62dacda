#include "syscalls/call_totals.h"

#include "base/clock.h"
#include "base/util.h"

#define INSTANCE_PREFIX "syscalls-"

/* NULL for a series that does not exist. */
struct call_series {
  const char *calls, *errors, *time, *p99, *max, *p50, *bytes;
};

#define COMMON_SERIES(stem)                                                    \
  stem "_calls", stem "_errors", stem "_time_ns", stem "_p99_us", stem "_max_us"
#define OF_KIND(kind) COMMON_SERIES(kind), kind "_p50_us"
#define OF_VERB(verb) COMMON_SERIES("verbs_" verb), NULL, NULL

static const struct call_series kind_series[CALL_KINDS] = {
    [CALL_OPEN] = {OF_KIND("open"), NULL},
    [CALL_CLOSE] = {OF_KIND("close"), NULL},
    [CALL_READ] = {OF_KIND("read"), "read_bytes"},
    [CALL_WRITE] = {OF_KIND("write"), "write_bytes"},
    [CALL_VERBS] = {OF_KIND("verbs"), NULL},
    [CALL_CM] = {OF_KIND("cm"), NULL},
};

static const struct call_series verb_series[VERBS] = {
    [VERB_REG_MR] = {OF_VERB("reg_mr")},
    [VERB_DEREG_MR] = {OF_VERB("dereg_mr")},
    [VERB_CREATE_QP] = {OF_VERB("create_qp")},
    [VERB_MODIFY_QP] = {OF_VERB("modify_qp")},
    [VERB_DESTROY_QP] = {OF_VERB("destroy_qp")},
    [VERB_CREATE_CQ] = {OF_VERB("create_cq")},
    [VERB_CREATE_AH] = {OF_VERB("create_ah")},
    [VERB_DRIVER] = {OF_VERB("driver")},
    [VERB_OTHER] = {OF_VERB("other")},
};

void call_totals_add(struct kind_totals *totals, uint64_t duration, bool failed,
                     uint64_t bytes) {
  totals->calls++;
  totals->errors += failed;
  totals->time += duration;
  totals->bytes += bytes;
  histogram_add(&totals->durations, duration);
}

void call_totals_merge(struct kind_totals *into,
                       const struct kind_totals *from) {
  into->calls += from->calls;
  into->errors += from->errors;
  into->time += from->time;
  into->bytes += from->bytes;
  histogram_merge(&into->durations, &from->durations);
}

void call_totals_instance(char instance[NAME_SIZE], const char *process) {
  size_t length = sizeof(INSTANCE_PREFIX) - 1;
  text_copy(instance, NAME_SIZE, INSTANCE_PREFIX);
  name_clean(instance + length, NAME_SIZE - length, process);
}

static void report(struct kind_totals *sums, const struct call_series *names,
                   const char *instance, struct batch *batch) {
  batch_add_derive(batch, instance, names->calls, sums->calls);
  batch_add_derive(batch, instance, names->errors, sums->errors);
  batch_add_derive(batch, instance, names->time, sums->time);
  if (names->bytes != NULL)
    batch_add_derive(batch, instance, names->bytes, sums->bytes);

  struct histogram *durations = &sums->durations;
  if (durations->count == 0)
    return;
  if (names->p50 != NULL)
    batch_add_gauge(batch, instance, names->p50,
                    histogram_percentile(durations, 50) / MICROSECOND);
  batch_add_gauge(batch, instance, names->p99,
                  histogram_percentile(durations, 99) / MICROSECOND);
  batch_add_gauge(batch, instance, names->max,
                  (double)durations->max / MICROSECOND);
  histogram_clear(durations);
}

void call_totals_report(struct call_totals *totals, unsigned kinds,
                        const char *instance, struct batch *batch) {
  for (enum call_kind kind = 0; kind < CALL_KINDS; kind++)
    if (kinds & CALL_BIT(kind))
      report(&totals->kinds[kind], &kind_series[kind], instance, batch);
}

void verb_totals_report(struct verb_totals *totals, const char *instance,
                        struct batch *batch) {
  for (enum verb verb = 0; verb < VERBS; verb++)
    report(&totals->verbs[verb], &verb_series[verb], instance, batch);
}
