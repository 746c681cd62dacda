/* --putval: the series of <Syscalls>, in collectd's plain text protocol. A call
 * belongs to the second in which it returns, and is reported at its end. */
#include "base/clock.h"
#include "base/instance_table.h"
#include "base/util.h"
#include "cli/common/command.h"
#include "cli/fd/output.h"
#include "syscalls/call_totals.h"

#include <inttypes.h>
#include <stdio.h>

/* Of a longer stretch without a call, the middle is left out. */
#define MAX_IDLE_SECONDS 3600

struct fd_putval_state {
  struct instance_table *table; /* of struct call_totals */
  struct call_totals other;
  bool has_other;
  struct batch batch;
  char host[2 * TRACE_HOST_SIZE];
  uint64_t second; /* that is being counted */
};

static bool putval_wanted(const struct fd_options *options) {
  return options->putval;
}

/* As name_clean, but a host keeps its dots and dashes. */
static void set_host(struct fd_putval_state *putval, const struct fd_job *job) {
  const char *host = job->options.host ? job->options.host : job->host;
  host = *host != '\0' ? host : "localhost";
  name_clean(putval->host, sizeof(putval->host), host);
  for (size_t i = 0; putval->host[i] != '\0'; i++)
    if (host[i] == '.' || host[i] == '-')
      putval->host[i] = host[i];
}

static void print(struct fd_putval_state *putval, struct call_totals *totals,
                  uint64_t time) {
  batch_clear(&putval->batch);
  call_totals_report(totals, CALL_ALL_KINDS,
                     totals == &putval->other ? CALL_TOTALS_OTHER
                                              : instance_table_name(totals),
                     &putval->batch);
  for (size_t i = 0; i < putval->batch.count; i++) {
    const struct sample *sample = &putval->batch.samples[i];
    const struct type_info *type = &sample_types[sample->type];
    printf("PUTVAL %s/%s-%s/%s-%s interval=1 %" PRIu64 ":", putval->host,
           type->plugin, sample->instance, type->name, sample->name, time);
    if (type->is_gauge)
      printf("%.3f\n", sample->gauge);
    else
      printf("%" PRIu64 "\n", sample->counts[0]);
  }
}

static void end_second(struct fd_putval_state *putval) {
  putval->second++;
  for (struct call_totals *totals = NULL;
       (totals = instance_table_next(putval->table, totals)) != NULL;)
    print(putval, totals, putval->second);
  if (putval->has_other)
    print(putval, &putval->other, putval->second);
}

static void advance(struct fd_putval_state *putval, uint64_t second) {
  for (unsigned idle = 0; putval->second < second; idle++) {
    if (idle == MAX_IDLE_SECONDS)
      putval->second = second - 1;
    end_second(putval);
  }
}

static struct call_totals *find_totals(struct fd_putval_state *putval,
                                       const char *process) {
  char instance[NAME_SIZE];
  call_totals_instance(instance, process);
  struct call_totals *totals = instance_table_find(putval->table, instance);
  if (totals != NULL)
    return totals;
  if (putval->has_other)
    return &putval->other;

  putval->has_other = instance_table_is_full(putval->table);
  totals = putval->has_other ? &putval->other
                             : instance_table_obtain(putval->table, instance);
  /* Without zeros before it, the first second would have no rate. */
  if (totals != NULL)
    print(putval, totals, putval->second);
  return totals;
}

static bool putval_open(void *state, const struct fd_job *job) {
  struct fd_putval_state *putval = state;
  struct batch *batch = &putval->batch;
  putval->table =
      instance_table_create(job->options.limit, sizeof(struct call_totals));
  /* A batch that had to grow could leave a sample out. */
  return (putval->table != NULL &&
          array_reserve(&batch->samples, &batch->capacity,
                        CALL_TOTALS_MAX_SERIES,
                        sizeof(*batch->samples)) == 0) ||
         fd_out_of_memory();
}

static bool putval_add(void *state, const struct fd_job *job,
                       const struct fd_call *call) {
  struct fd_putval_state *putval = state;
  if (call->kind == FD_CALL_DUMP)
    return true;
  if (putval->host[0] == '\0') {
    set_host(putval, job);
    putval->second = call->end / SECOND;
  }
  advance(putval, call->end / SECOND);

  struct call_totals *totals = find_totals(putval, call->process_name);
  if (totals == NULL)
    return fd_out_of_memory();
  call_totals_add(&totals->kinds[call->kind], call->end - call->start,
                  call_failed(call->result), fd_call_bytes(call));
  return command_output_works();
}

static bool putval_finish(void *state, const struct fd_job *job) {
  (void)job;
  end_second(state);
  return true;
}

static void putval_close(void *state) {
  struct fd_putval_state *putval = state;
  instance_table_destroy(putval->table);
  batch_free(&putval->batch);
}

const struct fd_output fd_putval = {
    .state_size = sizeof(struct fd_putval_state),
    .is_wanted = putval_wanted,
    .open = putval_open,
    .add = putval_add,
    .finish = putval_finish,
    .close = putval_close,
};
