#include "cli/fd/options.h"

#include "base/clock.h"
#include "base/units.h"
#include "cli/common/command.h"
#include "cli/fd/errno.h"
#include "syscalls/call_totals.h"

#include <limits.h>
#include <string.h>

#define ALL_KINDS ((2U << FD_CALL_DUMP) - 1)
#define PUTVAL_COMMAND                                                         \
  "rdmastat fd --putval TRACE | socat - UNIX-CONNECT:/run/collectd-unixsock"

const char fd_options_help[] =
    "Usage: rdmastat fd [OPTION...] TRACE\n\n"
    "Lists the descriptor calls in an LTTng kernel trace: end time, duration "
    "in\nseconds, process, thread, call, result or error, and file. TRACE is "
    "the\nsession's folder, or kernel/ beneath it. Its snapshots and rotations "
    "are read\nas one trace.\n\n"
    "Selection, for every output:\n"
    "  -p, --prefix TEXT      files whose names begin with TEXT\n"
    "  -t, --type KIND,...    open, close, read, write, verbs, cm, dump or "
    "all\n"
    "      --pid PID,...      these processes\n"
    "      --tid TID          one thread\n"
    "      --pname NAME       processes of this name\n"
    "  -d, --duration TIME    at least this long; needs ns, us, ms or s\n"
    "  -e, --errname NAME     failed with this error, such as ENOENT\n"
    "      --failed           failed with any error\n"
    "      --syscall NAME     one call, such as openat or sys_read\n"
    "      --start SECONDS    entered at or after this Unix time\n"
    "      --end SECONDS      returned at or before this Unix time\n\n"
    "The list:\n"
    "      --unixtime         Unix times, in place of local times of day\n"
    "      --no-color         failures are not red\n"
    "  -q, --quiet            no list\n"
    "      --progress         show progress even off a terminal\n\n"
    "In place of the list:\n"
    "      --summary          calls, errors, bytes and percentiles by name "
    "and kind\n"
    "      --by-pid           with --summary: keep processes of one name "
    "apart\n"
    "      --putval           the plugin's series for each second, as PUTVAL "
    "lines\n"
    "      --hostname NAME    with --putval: the host (default: the trace's)\n"
    "      --limit N          with --putval: at most N names "
    "(default 50)\n\n"
    "Files:\n"
    "      --json DIR         fd_events_<session>.json and metadata.json\n"
    "      --localfile DIR    mean latencies in us: avg_r_latency, "
    "avg_w_latency\n"
    "      --pidlatencies PID,...\n"
    "                         with --localfile: <pid>_r_latency, "
    "<pid>_w_latency\n\n"
    "Examples:\n"
    "  rdmastat fd --summary job-trace\n"
    "  rdmastat fd -t verbs,cm -d 10ms job-trace\n"
    "  rdmastat fd -p /checkpoints -t write --pname python3 job-trace\n"
    "  rdmastat fd -e enoent --start 1798170063.5 --unixtime job-trace\n"
    "  rdmastat fd -q --json out --localfile out --pidlatencies 230,233 "
    "job-trace\n"
    "  rdmastat fd --putval job-trace | socat - "
    "UNIX-CONNECT:/run/collectd-unixsock\n";

enum {
  OPTION_TID = 256,
  OPTION_PID,
  OPTION_PNAME,
  OPTION_FAILED,
  OPTION_SYSCALL,
  OPTION_START,
  OPTION_END,
  OPTION_UNIXTIME,
  OPTION_NO_COLOR,
  OPTION_PROGRESS,
  OPTION_SUMMARY,
  OPTION_BY_PID,
  OPTION_PUTVAL,
  OPTION_HOSTNAME,
  OPTION_LIMIT,
  OPTION_JSON,
  OPTION_LOCALFILE,
  OPTION_PIDLATENCIES,
  OPTION_GRAPHITE,
  OPTION_MONGO,
};

static const struct option long_options[] = {
    {"prefix", required_argument, NULL, 'p'},
    {"type", required_argument, NULL, 't'},
    {"duration", required_argument, NULL, 'd'},
    {"errname", required_argument, NULL, 'e'},
    {"quiet", no_argument, NULL, 'q'},
    {"tid", required_argument, NULL, OPTION_TID},
    {"pid", required_argument, NULL, OPTION_PID},
    {"pname", required_argument, NULL, OPTION_PNAME},
    {"failed", no_argument, NULL, OPTION_FAILED},
    {"syscall", required_argument, NULL, OPTION_SYSCALL},
    {"start", required_argument, NULL, OPTION_START},
    {"end", required_argument, NULL, OPTION_END},
    {"unixtime", no_argument, NULL, OPTION_UNIXTIME},
    {"no-color", no_argument, NULL, OPTION_NO_COLOR},
    {"progress", no_argument, NULL, OPTION_PROGRESS},
    {"summary", no_argument, NULL, OPTION_SUMMARY},
    {"by-pid", no_argument, NULL, OPTION_BY_PID},
    {"putval", no_argument, NULL, OPTION_PUTVAL},
    {"hostname", required_argument, NULL, OPTION_HOSTNAME},
    {"limit", required_argument, NULL, OPTION_LIMIT},
    {"json", required_argument, NULL, OPTION_JSON},
    {"localfile", required_argument, NULL, OPTION_LOCALFILE},
    {"pidlatencies", required_argument, NULL, OPTION_PIDLATENCIES},
    /* What users of the script fd-info.py will type. */
    {"json-latencies", required_argument, NULL, OPTION_JSON},
    {"graphite", optional_argument, NULL, OPTION_GRAPHITE},
    {"mongo", optional_argument, NULL, OPTION_MONGO},
    {0},
};

static unsigned parse_kind(const char *word) {
  for (unsigned kind = 0; kind < CALL_KINDS; kind++)
    if (strcasecmp(word, call_kind_names[kind]) == 0)
      return 1U << kind;
  if (strcasecmp(word, "dump") == 0)
    return 1U << FD_CALL_DUMP;
  if (strcasecmp(word, "all") == 0)
    return ALL_KINDS;
  command_usage_error("--type has no kind '%s'. Choose from: open, close, "
                      "read, write, verbs, cm, dump, all",
                      word);
}

static void add_pids(struct fd_pids *pids, const char *name, char *text) {
  while (text != NULL) {
    if (pids->count == FD_MAX_PIDS)
      command_usage_error("%s takes at most %d IDs", name, FD_MAX_PIDS);
    pids->items[pids->count++] =
        (int)command_count(name, strsep(&text, ","), 1, INT_MAX);
  }
}

static uint64_t parse_duration(const char *text) {
  uint64_t time;
  if (!units_parse_time(text, 0, &time))
    command_usage_error("--duration needs a number and a unit (ns, us, ms or "
                        "s), such as 10ms, not '%s'",
                        text);
  return time;
}

static uint64_t parse_unix_time(const char *name, const char *text) {
  const char *rest = text;
  uint64_t time;
  if (!units_parse_scaled(&rest, SECOND, &time) || *rest != '\0')
    command_usage_error("%s needs Unix seconds, such as 1798170063.5, not '%s'",
                        name, text);
  return time;
}

/* "pread" also means pread64, and "sendfile" sendfile64. */
static bool is_call(const char *wanted, const char *name) {
  const char *rest = name + strlen(wanted);
  return text_starts_with(name, wanted) &&
         (*rest == '\0' || strcmp(rest, "64") == 0);
}

static const char *parse_call(const char *text) {
  const char *name = text_starts_with(text, "sys_") ? text + 4 : text;
  for (size_t i = 0; i < call_type_count; i++) {
    struct call_rule rule = call_types[i].rule;
    if (is_call(name, call_types[i].name) &&
        (rule.kind != CALL_UNCOUNTED || call_needs_device(rule)))
      return name;
  }
  command_usage_error("--syscall needs a call that opens, closes, reads or "
                      "writes, or ioctl, not '%s'",
                      text);
}

static void parse_option(struct fd_options *options, int option, char *text) {
  switch (option) {
  case 'p':
    options->prefix = text;
    break;
  case 't':
    while (text != NULL)
      options->kinds |= parse_kind(strsep(&text, ","));
    break;
  case 'd':
    options->min_duration = parse_duration(text);
    break;
  case 'e':
    if ((options->error = fd_errno_named(text)) == 0)
      command_usage_error(
          "--errname needs an error's name, such as ENOENT, not '%s'", text);
    break;
  case 'q':
    options->quiet = true;
    break;
  case OPTION_TID:
    options->tid = (int)command_count("--tid", text, 1, INT_MAX);
    break;
  case OPTION_PNAME:
    options->process = text;
    break;
  case OPTION_FAILED:
    options->failed = true;
    break;
  case OPTION_SYSCALL:
    options->call = parse_call(text);
    break;
  case OPTION_START:
    options->start = parse_unix_time("--start", text);
    break;
  case OPTION_END:
    options->end = parse_unix_time("--end", text);
    break;
  case OPTION_UNIXTIME:
    options->unix_time = true;
    break;
  case OPTION_NO_COLOR:
    options->no_colour = true;
    break;
  case OPTION_PROGRESS:
    options->progress = true;
    break;
  case OPTION_SUMMARY:
    options->summary = true;
    break;
  case OPTION_BY_PID:
    options->by_pid = true;
    break;
  case OPTION_PUTVAL:
    options->putval = true;
    break;
  case OPTION_HOSTNAME:
    options->host = text;
    break;
  case OPTION_LIMIT:
    options->limit =
        (unsigned)command_count("--limit", text, 1, CALL_TOTALS_MAX_LIMIT);
    break;
  case OPTION_JSON:
    options->json_folder = text;
    break;
  case OPTION_LOCALFILE:
    options->latency_folder = text;
    break;
  case OPTION_PIDLATENCIES:
    add_pids(&options->latency_pids, "--pidlatencies", text);
    break;
  case OPTION_PID:
    add_pids(&options->pids, "--pid", text);
    break;
  case OPTION_GRAPHITE:
    command_usage_error("in place of --graphite, load unixsock and "
                        "write_graphite in collectd, and run: " PUTVAL_COMMAND);
  case OPTION_MONGO:
    command_usage_error(
        "in place of --mongo, write a document for each call with --json DIR, "
        "and run: mongoimport --jsonArray --file DIR/fd_events_*.json. For "
        "series, load unixsock and write_mongodb in collectd, and "
        "run: " PUTVAL_COMMAND);
  }
}

static void check_combination(const struct fd_options *options) {
  if (options->start > options->end)
    command_usage_error("--start is after --end");
  if (options->summary && options->putval)
    command_usage_error("--summary and --putval cannot share the output");
  if (options->by_pid && !options->summary)
    command_usage_error("--by-pid needs --summary");
  if ((options->host != NULL || options->limit != 0) && !options->putval)
    command_usage_error("--hostname and --limit need --putval");
  if (options->latency_pids.count > 0 && options->latency_folder == NULL)
    command_usage_error("--pidlatencies needs --localfile");
}

void fd_options_parse(struct fd_options *options, int argc, char **argv) {
  *options = (struct fd_options){.end = UINT64_MAX};
  for (int option; (option = command_next_option(argc, argv, "p:t:d:e:q",
                                                 long_options)) != -1;)
    parse_option(options, option, optarg);
  if (argc - optind != 1)
    command_usage_error("name one trace's folder");
  options->trace = argv[optind];
  check_combination(options);

  if (options->kinds == 0)
    options->kinds = ALL_KINDS;
  if (options->limit == 0)
    options->limit = CALL_TOTALS_DEFAULT_LIMIT;
}

bool fd_options_select_file(const struct fd_options *options,
                            const char *name) {
  return options->prefix == NULL || text_starts_with(name, options->prefix);
}

/* The kernel cuts a name, so a longer one means what is left of it. */
static bool is_process(const char *wanted, const char *name) {
  return strncmp(wanted, name, TASK_NAME_SIZE - 1) == 0;
}

static bool has_pid(const struct fd_pids *pids, int pid) {
  for (size_t i = 0; i < pids->count; i++)
    if (pids->items[i] == pid)
      return true;
  return false;
}

bool fd_options_select(const struct fd_options *options,
                       const struct fd_call *call) {
  return (options->kinds >> call->kind & 1) &&
         (options->tid == 0 || call->tid == options->tid) &&
         (options->pids.count == 0 || has_pid(&options->pids, call->pid)) &&
         (options->error == 0 || call->result == -options->error) &&
         (!options->failed || call_failed(call->result)) &&
         call->end - call->start >= options->min_duration &&
         call->start >= options->start && call->end <= options->end &&
         (options->call == NULL || is_call(options->call, call->name)) &&
         (options->process == NULL ||
          is_process(options->process, call->process_name)) &&
         (fd_options_select_file(options, call->file.name) ||
          (call->is_transfer &&
           fd_options_select_file(options, call->source.name)));
}
