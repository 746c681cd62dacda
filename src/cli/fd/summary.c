/* --summary: a table by process and kind. */
#include "base/clock.h"
#include "base/name.h"
#include "base/util.h"
#include "cli/fd/durations.h"
#include "cli/fd/output.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The state is a map from this to struct summary_row. */
struct summary_key {
  char process[TASK_NAME_SIZE];
  int pid; /* 0 without --by-pid */
  int kind;
};

struct summary_row {
  uint64_t errors, time, bytes;
  struct fd_durations durations;
};

static bool summary_wanted(const struct fd_options *options) {
  return options->summary;
}

static bool summary_add(void *state, const struct fd_job *job,
                        const struct fd_call *call) {
  if (call->kind == FD_CALL_DUMP)
    return true;
  struct summary_key key = {.pid = job->options.by_pid ? call->pid : 0,
                            .kind = (int)call->kind};
  text_copy(key.process, sizeof(key.process), call->process_name);
  struct summary_row *row =
      key_map_obtain(state, &key, sizeof(key), sizeof(*row));
  if (row == NULL ||
      !fd_durations_add(&row->durations, call->end - call->start))
    return fd_out_of_memory();
  row->errors += call_failed(call->result);
  row->time += call->end - call->start;
  row->bytes += fd_call_bytes(call);
  return true;
}

static int compare_keys(const void *left, const void *right) {
  const struct summary_key *a = left, *b = right;
  int order = strcmp(a->process, b->process);
  if (order == 0)
    order = (a->pid > b->pid) - (a->pid < b->pid);
  return order != 0 ? order : a->kind - b->kind;
}

static void print_row(struct summary_key key, const struct summary_row *row,
                      bool by_pid) {
  name_make_printable(key.process);
  printf("%-15s ", key.process);
  if (by_pid)
    printf("%7d ", key.pid);

  char bytes[24] = "-";
  if (call_moves_bytes(key.kind))
    text_format(bytes, sizeof(bytes), "%" PRIu64, row->bytes);
  struct histogram durations;
  fd_durations_expand(&row->durations, &durations);
  printf("%-5s %9" PRIu64 " %7" PRIu64 " %12s %11.6f %10.1f %10.1f %10.1f "
         "%10.1f\n",
         call_kind_names[key.kind], durations.count, row->errors, bytes,
         (double)row->time / SECOND,
         histogram_percentile(&durations, 50) / MICROSECOND,
         histogram_percentile(&durations, 90) / MICROSECOND,
         histogram_percentile(&durations, 99) / MICROSECOND,
         (double)durations.max / MICROSECOND);
}

static bool summary_finish(void *state, const struct fd_job *job) {
  struct summary_key *keys = calloc(key_map_count(state) + 1, sizeof(*keys));
  if (keys == NULL)
    return fd_out_of_memory();
  size_t count = 0;
  for (void *row = key_map_first(state); row != NULL; row = key_map_next(row))
    memcpy(&keys[count++], key_map_key(row), sizeof(*keys));
  qsort(keys, count, sizeof(*keys), compare_keys);

  bool by_pid = job->options.by_pid;
  printf("%-15s %s%-5s %9s %7s %12s %11s %10s %10s %10s %10s\n", "PROCESS",
         by_pid ? "    PID " : "", "KIND", "CALLS", "ERRORS", "BYTES", "TIME_S",
         "P50_US", "P90_US", "P99_US", "MAX_US");
  for (size_t i = 0; i < count; i++)
    print_row(keys[i], key_map_find(state, &keys[i], sizeof(*keys)), by_pid);
  free(keys);
  return true;
}

static void summary_close(void *state) {
  for (struct summary_row *row = key_map_first(state); row != NULL;
       row = key_map_next(row))
    fd_durations_free(&row->durations);
  key_map_free(state);
}

const struct fd_output fd_summary = {
    .state_size = sizeof(struct key_map),
    .is_wanted = summary_wanted,
    .add = summary_add,
    .finish = summary_finish,
    .close = summary_close,
};
