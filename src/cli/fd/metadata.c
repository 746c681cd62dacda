/* --json: metadata.json, with the processes, threads and descriptors of the
 * selected calls. What a descriptor has stood for grows with the trace, so it
 * waits in a scratch file, in one chain of records for each descriptor. */
#include "base/log.h"
#include "base/name.h"
#include "cli/fd/output.h"
#include "cli/fd/result.h"

#include <errno.h>
#include <inttypes.h>
#include <json-c/json_object.h>
#include <string.h>
#include <unistd.h>

#define END_OF_CHAIN (-1)

struct metadata_record {
  off_t next;
  uint64_t since;
  enum fd_type type;
  unsigned name_length;
  char name[PATH_MAX]; /* only its length is stored */
};

struct metadata_chain {
  off_t first, last;
  uint64_t since; /* of the last record; 0 while there is none */
};

struct metadata_process {
  char name[TASK_NAME_SIZE];
  struct key_map threads; /* names, by ID */
  struct key_map chains;  /* by descriptor */
};

struct fd_metadata_state {
  struct fd_result file, scratch;
  off_t scratch_size;
  struct key_map processes;
};

static int id_of(const void *value) { return *(const int *)key_map_key(value); }

static bool metadata_wanted(const struct fd_options *options) {
  return options->json_folder != NULL;
}

static bool metadata_open(void *state, const struct fd_job *job) {
  struct fd_metadata_state *metadata = state;
  const char *folder = job->options.json_folder;
  return fd_result_make_folder(folder) &&
         fd_result_open(&metadata->file, folder, "metadata.json") &&
         fd_result_open(&metadata->scratch, folder, "metadata.json");
}

static bool store(struct fd_metadata_state *metadata, const void *data,
                  size_t size, off_t offset) {
  errno = ENOSPC; /* for a short write */
  if (pwrite(fileno(metadata->scratch.stream), data, size, offset) ==
      (ssize_t)size)
    return true;
  log_error("cannot write %s: %s", metadata->file.path, error_text(errno));
  return false;
}

static bool add_use(struct fd_metadata_state *metadata,
                    const struct fd_job *job, struct metadata_process *process,
                    const struct fd_use *use) {
  if (use->since == 0 || !fd_options_select_file(&job->options, use->name))
    return true;
  struct metadata_chain *chain = key_map_obtain(
      &process->chains, &use->fd, sizeof(use->fd), sizeof(*chain));
  if (chain == NULL)
    return fd_out_of_memory();
  /* An older one is a slow call, whose descriptor has since been reused. */
  if (use->since <= chain->since)
    return true;

  struct metadata_record record = {
      .next = END_OF_CHAIN, .since = use->since, .type = use->type};
  text_copy(record.name, sizeof(record.name), use->name);
  record.name_length = (unsigned)strlen(record.name);
  size_t size = offsetof(struct metadata_record, name) + record.name_length;
  off_t offset = metadata->scratch_size;
  metadata->scratch_size += (off_t)size;

  if (chain->since == 0)
    chain->first = offset;
  else if (!store(metadata, &offset, sizeof(offset), chain->last))
    return false;
  chain->last = offset;
  chain->since = use->since;
  return store(metadata, &record, size, offset);
}

static bool metadata_add(void *state, const struct fd_job *job,
                         const struct fd_call *call) {
  struct fd_metadata_state *metadata = state;
  struct metadata_process *process = key_map_obtain(
      &metadata->processes, &call->pid, sizeof(call->pid), sizeof(*process));
  char *thread = process != NULL
                     ? key_map_obtain(&process->threads, &call->tid,
                                      sizeof(call->tid), TASK_NAME_SIZE)
                     : NULL;
  if (thread == NULL)
    return fd_out_of_memory();
  text_copy(process->name, TASK_NAME_SIZE, call->process_name);
  text_copy(thread, TASK_NAME_SIZE, call->thread_name);
  return add_use(metadata, job, process, &call->file) &&
         (!call->is_transfer || add_use(metadata, job, process, &call->source));
}

/* json-c escapes the controls below 0x20, but passes on the others, and bytes
 * that are not UTF-8. Those become U+FFFD. */
static bool print_text(FILE *stream, const char *text) {
  char clean[3 * PATH_MAX], *end = clean;
  while (*text != '\0') {
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = name_character_length(text);
    if (length == 0 || bytes[0] == 0x7f ||
        (bytes[0] == 0xc2 && bytes[1] < 0xa0))
      end = stpcpy(end, "\xef\xbf\xbd");
    else
      end = mempcpy(end, text, length);
    text += MAX_OF(length, 1);
  }

  json_object *string = json_object_new_string_len(clean, (int)(end - clean));
  /* json-c leaves out the part for which it finds no memory. */
  errno = 0;
  const char *quoted = string != NULL
                           ? json_object_to_json_string_ext(
                                 string, JSON_C_TO_STRING_NOSLASHESCAPE)
                           : NULL;
  bool is_whole = quoted != NULL && errno != ENOMEM;
  if (is_whole)
    fputs(quoted, stream);
  json_object_put(string);
  return is_whole || fd_out_of_memory();
}

static bool print_chain(struct fd_metadata_state *metadata,
                        const struct metadata_chain *chain) {
  FILE *stream = metadata->file.stream;
  struct metadata_record record;
  for (off_t at = chain->first; at != END_OF_CHAIN; at = record.next) {
    errno = EIO;
    if (pread(fileno(metadata->scratch.stream), &record, sizeof(record), at) <
        (ssize_t)offsetof(struct metadata_record, name)) {
      log_error("cannot read %s: %s", metadata->scratch.draft,
                error_text(errno));
      return false;
    }
    record.name[MIN_OF(record.name_length, PATH_MAX - 1)] = '\0';
    fprintf(stream, "%s\"%" PRIu64 "\": {\"filename\": ",
            at != chain->first ? ",\n        " : "", record.since);
    if (!print_text(stream, record.name))
      return false;
    fprintf(stream, ", \"fdtype\": %d}", (int)record.type);
  }
  return true;
}

static void print_id(FILE *stream, const struct key_map *map, const void *value,
                     int indent) {
  fprintf(stream, "%s\n%*s\"%d\": {", value != key_map_first(map) ? "," : "",
          indent, "", id_of(value));
}

static bool print_process(struct fd_metadata_state *metadata,
                          const struct metadata_process *process) {
  FILE *stream = metadata->file.stream;
  fputs("\n    \"pname\": ", stream);
  if (!print_text(stream, process->name))
    return false;

  fputs(",\n    \"threads\": {", stream);
  for (const char *name = key_map_first(&process->threads); name != NULL;
       name = key_map_next(name)) {
    print_id(stream, &process->threads, name, 6);
    fputs("\"pname\": ", stream);
    if (!print_text(stream, name))
      return false;
    fputc('}', stream);
  }

  fputs("},\n    \"fds\": {", stream);
  for (const struct metadata_chain *chain = key_map_first(&process->chains);
       chain != NULL; chain = key_map_next(chain)) {
    print_id(stream, &process->chains, chain, 6);
    if (!print_chain(metadata, chain))
      return false;
    fputc('}', stream);
  }
  fputs("}}", stream);
  return true;
}

static bool metadata_finish(void *state, const struct fd_job *job) {
  struct fd_metadata_state *metadata = state;
  FILE *stream = metadata->file.stream;
  (void)job;
  fputc('{', stream);
  for (const struct metadata_process *process =
           key_map_first(&metadata->processes);
       process != NULL; process = key_map_next(process)) {
    print_id(stream, &metadata->processes, process, 2);
    if (!print_process(metadata, process))
      return false;
  }
  fputs("\n}\n", stream);
  return fd_result_commit(&metadata->file);
}

static void metadata_close(void *state) {
  struct fd_metadata_state *metadata = state;
  for (struct metadata_process *process = key_map_first(&metadata->processes);
       process != NULL; process = key_map_next(process)) {
    key_map_free(&process->threads);
    key_map_free(&process->chains);
  }
  key_map_free(&metadata->processes);
  fd_result_discard(&metadata->file);
  fd_result_discard(&metadata->scratch);
}

const struct fd_output fd_metadata = {
    .state_size = sizeof(struct fd_metadata_state),
    .is_wanted = metadata_wanted,
    .open = metadata_open,
    .add = metadata_add,
    .finish = metadata_finish,
    .close = metadata_close,
};
