/* --json: fd_events_<session>.json. It holds only numbers, and is written as
 * the calls come. */
#include "base/util.h"
#include "cli/fd/output.h"
#include "cli/fd/result.h"

#include <inttypes.h>

struct fd_events_state {
  struct fd_result file;
  bool has_any;
};

static bool events_wanted(const struct fd_options *options) {
  return options->json_folder != NULL;
}

static bool events_open(void *state, const struct fd_job *job) {
  struct fd_events_state *events = state;
  char name[PATH_MAX];
  text_format(name, sizeof(name), "fd_events_%s.json", job->folder.session);
  if (!fd_result_make_folder(job->options.json_folder) ||
      !fd_result_open(&events->file, job->options.json_folder, name))
    return false;
  fputc('[', events->file.stream);
  return true;
}

static void print_outcome(FILE *stream, const struct fd_call *call) {
  if (call->is_transfer)
    fprintf(stream, ", \"fd_in\": %d, \"fd_out\": %d", call->source.fd,
            call->file.fd);
  if (call_failed(call->result))
    fprintf(stream, ", \"errno\": %" PRId64, -call->result);
  if (call->has_bytes && (call->kind == CALL_READ || call->is_transfer))
    fprintf(stream, ", \"read\": %" PRId64, call->result);
  if (call->has_bytes && call->kind == CALL_WRITE)
    fprintf(stream, ", \"write\": %" PRId64, call->result);
}

static bool events_add(void *state, const struct fd_job *job,
                       const struct fd_call *call) {
  struct fd_events_state *events = state;
  FILE *stream = events->file.stream;
  (void)job;
  if (call->kind == FD_CALL_DUMP)
    return true;

  fprintf(stream,
          "%s\n{\"ts_start\": %" PRIu64 ", \"duration\": %" PRIu64
          ", \"tid\": %d, \"pid\": %d, \"category\": %d, \"fd\": ",
          events->has_any ? "," : "", call->start, call->end - call->start,
          call->tid, call->pid, (int)call->kind + 1);
  events->has_any = true;
  if (call->kind == CALL_OPEN && call->file.fd == FD_NONE)
    fputs("null", stream);
  else
    fprintf(stream, "%d", call->file.fd);
  print_outcome(stream, call);
  fputc('}', stream);
  return fd_result_check(&events->file);
}

static bool events_finish(void *state, const struct fd_job *job) {
  struct fd_events_state *events = state;
  (void)job;
  fputs("\n]\n", events->file.stream);
  return fd_result_commit(&events->file);
}

static void events_close(void *state) {
  struct fd_events_state *events = state;
  fd_result_discard(&events->file);
}

const struct fd_output fd_events = {
    .state_size = sizeof(struct fd_events_state),
    .is_wanted = events_wanted,
    .open = events_open,
    .add = events_add,
    .finish = events_finish,
    .close = events_close,
};
