/* rdmastat nixl: follows a NIXL telemetry ring, or a directory of them. */
#include "base/clock.h"
#include "cli/common/command.h"
#include "cli/common/terminal.h"
#include "cli/nixl/print.h"
#include "nixl/follower.h"
#include "nixl/warnings.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define STARTUP_TIMEOUT (5 * SECOND)

static const char help[] =
    "Usage: rdmastat nixl [OPTION...] PATH\n\n"
    "Follows a NIXL telemetry ring, or every ring in a directory, and prints "
    "each\n"
    "event. Ctrl-C ends it with a total. The events are consumed, unless "
    "another\n"
    "reader such as collectd holds the ring's lock: then they are only "
    "watched.\n\n"
    "Options:\n"
    "      --telemetry_path PATH  the same as PATH\n"
    "      --peek                 only watch, and leave the events in the "
    "ring\n"
    "      --once                 stop at the end of the backlog\n"
    "      --newer-formats        also read a later version in a known layout\n"
    "      --json                 print one JSON object a line\n"
    "      --with-agent           add the ring's file name to each event; "
    "without\n"
    "                             --json, a directory's events always have it\n"
    "      --time                 begin each line with the time of its drain, "
    "in UTC;\n"
    "                             JSON always has it\n"
    "      --transfers            print one line for each transfer, not its "
    "events\n"
    "      --slower-than TIME     the same, but only those that took longer\n"
    "      --summary              print totals and percentiles, not events\n"
    "      --every TIME           with --summary, print one for each such "
    "period\n"
    "  -i, --interval TIME        time between reads, 1ms to 60s (default "
    "20ms)\n"
    "  -h, --help                 print this text\n\n"
    "Examples:\n"
    "  rdmastat nixl /dev/shm/nixl\n"
    "  rdmastat nixl /dev/shm/nixl --peek --once --summary\n"
    "  rdmastat nixl /dev/shm/nixl --time --transfers --slower-than 50ms\n"
    "  rdmastat nixl /dev/shm/nixl --summary --every 1s\n"
    "  rdmastat nixl --telemetry_path /dev/shm/nixl/prefill --json\n";

struct nixl_session {
  const char *path;
  bool peek, once, newer_formats, summarises;
  uint64_t interval, every;
  struct nixl_style style;

  bool is_one_file;
  bool has_failed;
  unsigned roles_logged; /* a bit for each ring_role */
  struct ring_counts counts;
  struct nixl_warnings warnings;
  struct nixl_summary summary;
  uint64_t summary_since;
};

static void set_path(struct nixl_session *session, const char *path) {
  if (session->path != NULL)
    command_usage_error("needs one path, not both '%s' and '%s'", session->path,
                        path);
  session->path = path;
}

static void parse_arguments(struct nixl_session *session, int argc,
                            char **argv) {
  enum {
    PATH = 256,
    PEEK,
    ONCE,
    NEWER_FORMATS,
    JSON,
    WITH_AGENT,
    TIME,
    TRANSFERS,
    SLOWER_THAN,
    SUMMARY,
    EVERY
  };
  static const struct option options[] = {
      {"telemetry_path", required_argument, NULL, PATH},
      {"peek", no_argument, NULL, PEEK},
      {"once", no_argument, NULL, ONCE},
      {"newer-formats", no_argument, NULL, NEWER_FORMATS},
      {"json", no_argument, NULL, JSON},
      {"with-agent", no_argument, NULL, WITH_AGENT},
      {"time", no_argument, NULL, TIME},
      {"transfers", no_argument, NULL, TRANSFERS},
      {"slower-than", required_argument, NULL, SLOWER_THAN},
      {"summary", no_argument, NULL, SUMMARY},
      {"every", required_argument, NULL, EVERY},
      {"interval", required_argument, NULL, 'i'},
      {0},
  };
  for (int option;
       (option = command_next_option(argc, argv, "i:", options)) != -1;) {
    session->peek |= option == PEEK;
    session->once |= option == ONCE;
    session->newer_formats |= option == NEWER_FORMATS;
    session->summarises |= option == SUMMARY;
    session->style.json |= option == JSON;
    session->style.with_agent |= option == WITH_AGENT;
    session->style.with_time |= option == TIME;
    session->style.transfers |= option == TRANSFERS || option == SLOWER_THAN;
    if (option == SLOWER_THAN)
      session->style.slower_than = MAX_OF(
          1, command_time("--slower-than", optarg, SECOND, 0, 3600 * SECOND));
    if (option == EVERY)
      session->every = command_time("--every", optarg, SECOND, 10 * MILLISECOND,
                                    86400 * SECOND);
    if (option == PATH)
      set_path(session, optarg);
    if (option == 'i')
      session->interval =
          command_time("--interval", optarg, SECOND, MILLISECOND, 60 * SECOND);
  }
  for (; optind < argc; optind++)
    set_path(session, argv[optind]);
  if (session->path == NULL)
    command_usage_error("needs the path of a ring, or of a directory of rings");
  if (session->every != 0 && !session->summarises)
    command_usage_error("--every needs --summary");
}

static void log_role(struct nixl_session *session,
                     const struct ring_file *file) {
  static const char *const reasons[] = {
      [ROLE_ASKED_TO_WATCH] = "--peek was given",
      [ROLE_SECOND_READER] = "another reader holds the ring",
      [ROLE_WITHOUT_PERMISSION] = "it cannot be opened for writing",
  };
  enum ring_role role = file->ring.role;
  if (role != ROLE_CONSUMER && !(session->roles_logged & 1U << role))
    log_notice("only watching %s, not consuming its events: %s.", file->path,
               reasons[role]);
  session->roles_logged |= 1U << role;
}

static void on_change(void *context, struct ring_file *file,
                      enum ring_change change) {
  struct nixl_session *session = context;
  command_flush(); /* so that messages appear in their place */
  warnings_log(&session->warnings, file, change);
  totals_count_change(&session->summary.totals, change);
  if (change == CHANGE_OPENED || change == CHANGE_GAVE_WAY)
    log_role(session, file);
  if (change == CHANGE_OPENED) {
    session->summary.rings += file->user == NULL;
    file->user = session; /* marks it as counted */
    nixl_print_ring(&session->style, file);
  }
  if (change == CHANGE_RESET)
    log_notice("the producer of %s has restarted.", file->path);
  if (change == CHANGE_PROBLEM && session->is_one_file &&
      session->summary.rings == 0)
    session->has_failed |= !ring_problem_is_early(&file->problem);
}

static bool goes_on(const struct nixl_session *session) {
  return !session->has_failed && !terminal_interrupted() &&
         command_output_works();
}

static void join_transfers(struct nixl_session *session, struct ring_file *file,
                           const struct ring_entries *entries, uint64_t wall) {
  struct transfer_totals *totals = &session->summary.totals.transfers;
  uint64_t limit = session->style.slower_than;
  for (size_t i = 0; i < entries->count; i++) {
    enum transfer_state state = transfer_join(&file->transfer, entries, i);
    bool is_slow = limit != 0 && transfer_is_slower(&file->transfer, limit);
    totals->slow += state == TRANSFER_TIMED && is_slow;
    if (state != TRANSFER_WHOLE || (limit != 0 && !is_slow))
      continue;
    if (session->summarises)
      totals_add_transfer(totals, &file->transfer);
    else
      nixl_print_transfer(&session->style, file, wall);
  }
}

static bool on_entries(void *context, struct ring_file *file,
                       const struct ring_entries *entries) {
  struct nixl_session *session = context;
  session->summary.events += entries->count;
  if (session->summarises)
    totals_add(&session->summary.totals, &session->summary.latencies, entries);
  if (session->style.transfers)
    join_transfers(session, file, entries, clock_wall());
  else if (!session->summarises)
    nixl_print_events(&session->style, file, entries, clock_wall());
  return goes_on(session);
}

static bool on_drained(void *context, const struct ring_counts *counts) {
  struct nixl_session *session = context;
  session->counts = *counts;
  command_flush();
  return goes_on(session);
}

/* Sets the directory to follow, and for one ring its name. */
static bool split_path(const char *path, char folder[PATH_MAX],
                       const char **name) {
  struct stat status;
  if (stat(path, &status) != 0 ||
      (!S_ISDIR(status.st_mode) && lstat(path, &status) != 0) ||
      access(path, R_OK) != 0) {
    log_error("cannot read %s: %s", path, error_text(errno));
    return false;
  }
  if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)) {
    log_error("%s is %s", path,
              S_ISLNK(status.st_mode)
                  ? "a symlink, which is not followed: name the ring itself"
                  : "neither a regular file nor a directory");
    return false;
  }
  text_copy(folder, PATH_MAX, path);
  *name = NULL;
  if (S_ISREG(status.st_mode)) {
    const char *slash = strrchr(path, '/');
    *name = slash != NULL ? slash + 1 : path;
    if (slash != NULL)
      folder[*name - path] = '\0';
    else
      text_copy(folder, PATH_MAX, ".");
  }
  for (size_t end = strlen(folder); end > 1 && folder[end - 1] == '/'; end--)
    folder[end - 1] = '\0';
  return true;
}

static void end_summary(struct nixl_session *session) {
  struct nixl_summary *summary = &session->summary;
  uint64_t now = clock_now();
  nixl_print_summary(&session->style, summary,
                     session->every != 0 ? now - session->summary_since : 0);
  command_flush();
  *summary = (struct nixl_summary){.rings = summary->rings,
                                   .earlier_events = summary->earlier_events +
                                                     summary->events};
  session->summary_since = now;
}

static void follow(struct nixl_session *session, struct follower *follower) {
  terminal_catch_interrupts();
  session->summary_since = clock_now();
  uint64_t next_summary = session->every != 0
                              ? session->summary_since + session->every
                              : UINT64_MAX;
  uint64_t due = follower_step(follower);
  if (!session->is_one_file && session->counts.rings == 0 && goes_on(session))
    log_notice("no readable ring in %s%s", session->path,
               session->once ? "." : " yet; waiting for one.");
  while (!session->once && goes_on(session)) {
    /* After Ctrl-C, one more step takes what came during the sleep. */
    clock_sleep_until(MIN_OF(due, next_summary));
    due = follower_step(follower);
    uint64_t now = clock_now();
    if (session->every != 0 && now >= next_summary && goes_on(session)) {
      end_summary(session);
      next_summary =
          now + session->every - (now - next_summary) % session->every;
    }
  }
}

static int run(int argc, char **argv) {
  struct nixl_session session = {.interval = 20 * MILLISECOND,
                                 .warnings.subject = ""};
  parse_arguments(&session, argc, argv);
  char folder[PATH_MAX], *folders[] = {folder};
  const char *name;
  if (!split_path(session.path, folder, &name))
    return EXIT_FAILURE;
  session.is_one_file = name != NULL;
  session.style.with_agent |=
      session.style.transfers || (!session.is_one_file && !session.style.json);

  const struct text_list directories = {.items = folders, .count = 1};
  struct follower *follower = follower_create(&(struct follower_options){
      .subject = "",
      .directories = &directories,
      .only_name = name,
      .interval = session.interval,
      .listener = {.mode = session.peek ? RING_PEEK : RING_YIELD,
                   .startup_timeout = session.once ? 0 : STARTUP_TIMEOUT,
                   .newer_formats = session.newer_formats,
                   .idle_timeout = session.once ? 1 : FOLLOWER_IDLE_TIMEOUT,
                   .context = &session,
                   .on_change = on_change,
                   .on_entries = on_entries},
      .on_drained = on_drained});
  if (follower == NULL) {
    log_error("out of memory");
    return EXIT_FAILURE;
  }
  follow(&session, follower);
  follower_destroy(follower);

  if (session.has_failed ||
      (session.summary.rings == 0 && session.counts.unreadable > 0))
    return EXIT_FAILURE;
  if (session.summarises)
    end_summary(&session);
  nixl_print_total(&session.style, &session.summary);
  return EXIT_SUCCESS;
}

const struct command command_nixl = {
    "nixl", "follow the telemetry of NIXL agents", help, run};
