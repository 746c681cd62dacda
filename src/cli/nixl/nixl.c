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

#define PATIENCE (5 * SECOND)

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
    "      --json                 print one JSON object a line\n"
    "      --with-agent           add the ring's file name to each event; "
    "without\n"
    "                             --json, a directory's events always have it\n"
    "      --summary              print totals and percentiles, not events\n"
    "  -i, --interval TIME        time between reads, 1ms to 60s (default "
    "20ms)\n"
    "  -h, --help                 print this text\n\n"
    "Examples:\n"
    "  rdmastat nixl /dev/shm/nixl\n"
    "  rdmastat nixl /dev/shm/nixl --peek --once --summary\n"
    "  rdmastat nixl --telemetry_path /dev/shm/nixl/prefill --json\n";

struct job {
  const char *path;
  bool peek, once, summary;
  uint64_t interval;
  struct nixl_style style;

  bool is_one_file;
  bool has_failed;
  unsigned roles_told; /* a bit for each ring_role */
  struct census census;
  struct warnings warnings;
  struct nixl_totals totals;
};

static void set_path(struct job *job, const char *path) {
  if (job->path != NULL)
    command_usage_error("needs one path, not both '%s' and '%s'", job->path,
                        path);
  job->path = path;
}

static void parse_arguments(struct job *job, int argc, char **argv) {
  enum { PATH = 256, PEEK, ONCE, JSON, WITH_AGENT, SUMMARY };
  static const struct option options[] = {
      {"telemetry_path", required_argument, NULL, PATH},
      {"peek", no_argument, NULL, PEEK},
      {"once", no_argument, NULL, ONCE},
      {"json", no_argument, NULL, JSON},
      {"with-agent", no_argument, NULL, WITH_AGENT},
      {"summary", no_argument, NULL, SUMMARY},
      {"interval", required_argument, NULL, 'i'},
      {0},
  };
  for (int option;
       (option = command_next_option(argc, argv, "i:", options)) != -1;) {
    job->peek |= option == PEEK;
    job->once |= option == ONCE;
    job->summary |= option == SUMMARY;
    job->style.json |= option == JSON;
    job->style.with_agent |= option == WITH_AGENT;
    if (option == PATH)
      set_path(job, optarg);
    if (option == 'i')
      job->interval =
          command_time("--interval", optarg, SECOND, MILLISECOND, 60 * SECOND);
  }
  for (; optind < argc; optind++)
    set_path(job, argv[optind]);
  if (job->path == NULL)
    command_usage_error("needs the path of a ring, or of a directory of rings");
}

static void tell_of_role(struct job *job, const struct source *source) {
  static const char *const reasons[] = {
      [ROLE_ASKED_TO_WATCH] = "--peek was given",
      [ROLE_SECOND_READER] = "another reader holds the ring",
      [ROLE_WITHOUT_PERMISSION] = "it cannot be opened for writing",
  };
  enum ring_role role = source->ring.role;
  if (role != ROLE_CONSUMER && !(job->roles_told & 1U << role))
    log_notice("only watching %s, not consuming its events: %s.", source->path,
               reasons[role]);
  job->roles_told |= 1U << role;
}

static void on_news(void *context, struct source *source,
                    enum source_news news) {
  struct job *job = context;
  fflush(stdout); /* so that messages appear in their place */
  warnings_hear(&job->warnings, source, news);
  tally_hear(&job->totals.tally, news);
  if (news == NEWS_OPENED || news == NEWS_GAVE_WAY)
    tell_of_role(job, source);
  if (news == NEWS_OPENED) {
    job->totals.rings += source->user == NULL;
    source->user = job; /* marks it as counted */
    nixl_print_ring(&job->style, source);
  }
  if (news == NEWS_RESET)
    log_notice("the producer of %s has restarted.", source->path);
  if (news == NEWS_PROBLEM && job->is_one_file && job->totals.rings == 0)
    job->has_failed |= !ring_problem_is_early(&source->problem);
}

static bool goes_on(const struct job *job) {
  return !job->has_failed && !terminal_interrupted() && !ferror(stdout);
}

static bool on_slots(void *context, struct source *source,
                     const struct slots *slots) {
  struct job *job = context;
  job->totals.events += slots->count;
  if (job->summary) {
    tally_add(&job->totals.tally, &job->totals.latencies, slots);
  } else if (!nixl_print_events(&job->style, source, slots)) {
    log_error("out of memory");
    job->has_failed = true;
  }
  return goes_on(job);
}

static bool on_drained(void *context, const struct census *census) {
  struct job *job = context;
  job->census = *census;
  fflush(stdout);
  return goes_on(job);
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

static void follow(struct job *job, struct follower *follower) {
  terminal_catch_interrupts();
  uint64_t due = follower_step(follower);
  if (!job->is_one_file && job->census.rings == 0 && goes_on(job))
    log_notice("no readable ring in %s%s", job->path,
               job->once ? "." : " yet; waiting for one.");
  while (!job->once && goes_on(job)) {
    /* After Ctrl-C, one more step takes what came during the sleep. */
    clock_sleep_until(due);
    due = follower_step(follower);
  }
}

static int run(int argc, char **argv) {
  struct job job = {.interval = 20 * MILLISECOND, .warnings.subject = ""};
  parse_arguments(&job, argc, argv);
  char folder[PATH_MAX], *folders[] = {folder};
  const char *name;
  if (!split_path(job.path, folder, &name))
    return EXIT_FAILURE;
  job.is_one_file = name != NULL;
  job.style.with_agent |= !job.is_one_file && !job.style.json;

  const struct text_list directories = {.items = folders, .count = 1};
  struct follower *follower = follower_create(&(struct follower_options){
      .subject = "",
      .directories = &directories,
      .only_name = name,
      .interval = job.interval,
      .reader = {.mode = job.peek ? RING_PEEK : RING_YIELD,
                 .patience = job.once ? 0 : PATIENCE,
                 .context = &job,
                 .on_news = on_news,
                 .on_slots = on_slots},
      .on_drained = on_drained});
  if (follower == NULL) {
    log_error("out of memory");
    return EXIT_FAILURE;
  }
  follow(&job, follower);
  follower_destroy(follower);

  if (job.has_failed || (job.totals.rings == 0 && job.census.unreadable > 0))
    return EXIT_FAILURE;
  if (job.summary && !nixl_print_summary(&job.style, &job.totals)) {
    log_error("out of memory");
    return EXIT_FAILURE;
  }
  nixl_print_total(&job.style, &job.totals);
  return EXIT_SUCCESS;
}

const struct command command_nixl = {
    "nixl", "follow the telemetry of NIXL agents", help, run};
