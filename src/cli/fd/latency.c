/* --localfile: the mean latency of reads and of writes, a file for each. */
#include "base/clock.h"
#include "base/log.h"
#include "cli/fd/output.h"
#include "cli/fd/result.h"

#include <errno.h>
#include <unistd.h>

struct latency_mean {
  uint64_t calls, time;
};

struct latency_means {
  struct latency_mean reads, writes;
};

struct fd_latency_state {
  struct latency_means all;
  struct latency_means by_pid[FD_MAX_PIDS]; /* in the order of the option */
};

static bool latency_wanted(const struct fd_options *options) {
  return options->latency_folder != NULL;
}

static bool latency_open(void *state, const struct fd_job *job) {
  (void)state;
  return fd_result_make_folder(job->options.latency_folder);
}

static void count(struct latency_means *means, const struct fd_call *call) {
  struct latency_mean *mean =
      call->kind == CALL_READ ? &means->reads : &means->writes;
  mean->calls++;
  mean->time += call->end - call->start;
}

static bool latency_add(void *state, const struct fd_job *job,
                        const struct fd_call *call) {
  struct fd_latency_state *latency = state;
  if (!call_moves_bytes(call->kind))
    return true;
  count(&latency->all, call);
  for (size_t i = 0; i < job->options.latency_pids.count; i++)
    if (job->options.latency_pids.items[i] == call->pid)
      count(&latency->by_pid[i], call);
  return true;
}

/* A file from an earlier run would pass for this one's. */
static bool remove_stale(const char *folder, const char *name) {
  char path[PATH_MAX];
  if (!text_format(path, sizeof(path), "%s/%s", folder, name) ||
      unlink(path) == 0 || errno == ENOENT)
    return true;
  log_error("cannot remove %s: %s", path, error_text(errno));
  return false;
}

static bool write_mean(const char *folder, const char *owner, char direction,
                       struct latency_mean mean) {
  char name[32];
  text_format(name, sizeof(name), "%s_%c_latency", owner, direction);
  if (mean.calls == 0)
    return remove_stale(folder, name);

  struct fd_result file = {0};
  if (!fd_result_open(&file, folder, name))
    return false;
  fprintf(file.stream, "%.3f\n",
          (double)mean.time / (double)mean.calls / MICROSECOND);
  bool written = fd_result_commit(&file);
  fd_result_discard(&file);
  return written;
}

static bool write_means(const char *folder, const char *owner,
                        const struct latency_means *means) {
  return write_mean(folder, owner, 'r', means->reads) &&
         write_mean(folder, owner, 'w', means->writes);
}

static bool latency_finish(void *state, const struct fd_job *job) {
  const struct fd_latency_state *latency = state;
  const struct fd_options *options = &job->options;
  bool written = write_means(options->latency_folder, "avg", &latency->all);
  for (size_t i = 0; written && i < options->latency_pids.count; i++) {
    char pid[16];
    text_format(pid, sizeof(pid), "%d", options->latency_pids.items[i]);
    written = write_means(options->latency_folder, pid, &latency->by_pid[i]);
  }
  return written;
}

const struct fd_output fd_latency = {
    .state_size = sizeof(struct fd_latency_state),
    .is_wanted = latency_wanted,
    .open = latency_open,
    .add = latency_add,
    .finish = latency_finish,
};
