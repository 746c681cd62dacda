#include "syscalls/call_totals.h"

#include "base/clock.h"
#include "base/util.h"

#define INSTANCE_PREFIX "syscalls-"

#define SERIES_OF(kind)                                                        \
  {                                                                            \
    kind "_calls", kind "_errors", kind "_time_ns", kind "_bytes",             \
        kind "_p50_us", kind "_p99_us", kind "_max_us"                         \
  }

static const struct call_series {
  const char *calls, *errors, *time, *bytes, *p50, *p99, *max;
} series[CALL_KINDS] = {
    [CALL_OPEN] = SERIES_OF("open"),   [CALL_CLOSE] = SERIES_OF("close"),
    [CALL_READ] = SERIES_OF("read"),   [CALL_WRITE] = SERIES_OF("write"),
    [CALL_VERBS] = SERIES_OF("verbs"), [CALL_CM] = SERIES_OF("cm"),
};

void call_totals_add(struct kind_totals *totals, uint64_t duration, bool failed,
                     uint64_t bytes) {
  totals->calls++;
  totals->errors += failed;
  totals->time += duration;
  totals->bytes += bytes;
  histogram_add(&totals->durations, duration);
}

void call_totals_instance(char instance[NAME_SIZE], const char *process) {
  size_t length = sizeof(INSTANCE_PREFIX) - 1;
  text_copy(instance, NAME_SIZE, INSTANCE_PREFIX);
  name_clean(instance + length, NAME_SIZE - length, process);
}

void call_totals_report(struct call_totals *totals, const char *instance,
                        struct batch *batch) {
  for (enum call_kind kind = 0; kind < CALL_KINDS; kind++) {
    const struct call_series *names = &series[kind];
    struct kind_totals *sums = &totals->kinds[kind];
    batch_add_derive(batch, instance, names->calls, sums->calls);
    batch_add_derive(batch, instance, names->errors, sums->errors);
    batch_add_derive(batch, instance, names->time, sums->time);
    if (call_moves_bytes(kind))
      batch_add_derive(batch, instance, names->bytes, sums->bytes);

    struct histogram *durations = &sums->durations;
    if (durations->count == 0)
      continue;
    batch_add_gauge(batch, instance, names->p50,
                    histogram_percentile(durations, 50) / MICROSECOND);
    batch_add_gauge(batch, instance, names->p99,
                    histogram_percentile(durations, 99) / MICROSECOND);
    batch_add_gauge(batch, instance, names->max,
                    (double)durations->max / MICROSECOND);
    histogram_clear(durations);
  }
}
