/* --json: fd_events_<session>.json. It holds only numbers, and is written as
 * the calls come. */
#include "base/json.h"
#include "base/util.h"
#include "cli/fd/output.h"
#include "cli/fd/result.h"

struct fd_events_state {
  struct fd_result file;
  struct json json;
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
  events->json = json_to_stream(events->file.stream, JSON_SPACED);
  json_begin_array(&events->json, NULL);
  return true;
}

static void print_outcome(struct json *json, const struct fd_call *call) {
  if (call->is_transfer) {
    json_signed(json, "fd_in", call->source.fd);
    json_signed(json, "fd_out", call->file.fd);
  }
  if (call_failed(call->result))
    json_signed(json, "errno", -call->result);
  if (call->has_bytes && (call->kind == CALL_READ || call->is_transfer))
    json_signed(json, "read", call->result);
  if (call->has_bytes && call->kind == CALL_WRITE)
    json_signed(json, "write", call->result);
}

static bool events_add(void *state, const struct fd_job *job,
                       const struct fd_call *call) {
  struct fd_events_state *events = state;
  struct json *json = &events->json;
  (void)job;
  if (call->kind == FD_CALL_DUMP)
    return true;

  json_break(json, 0);
  json_begin_object(json, NULL);
  json_unsigned(json, "ts_start", call->start);
  json_unsigned(json, "duration", call->end - call->start);
  json_signed(json, "tid", call->tid);
  json_signed(json, "pid", call->pid);
  json_unsigned(json, "category", call->kind + 1);
  if (call->kind == CALL_OPEN && call->file.fd == FD_NONE)
    json_null(json, "fd");
  else
    json_signed(json, "fd", call->file.fd);
  print_outcome(json, call);
  json_end_object(json);
  return fd_result_check(&events->file);
}

static bool events_finish(void *state, const struct fd_job *job) {
  struct fd_events_state *events = state;
  (void)job;
  json_break(&events->json, 0);
  json_end_array(&events->json);
  json_end_line(&events->json);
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
