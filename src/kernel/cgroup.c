#include "kernel/cgroup.h"

#include "base/util.h"

#include <string.h>

#define LONGEST_JOB_NUMBER 20
#define SLUID_DIGITS 13
#define UID_DIGITS 32

/* One folder of a path. The text goes on after it. */
struct cgroup_folder {
  const char *text;
  size_t length;
};

static bool holds(struct cgroup_folder part, const char *word) {
  return memmem(part.text, part.length, word, strlen(word)) != NULL;
}

static void copy_id(char id[JOB_ID_SIZE], const char *text, size_t length) {
  for (size_t i = 0; i < length; i++)
    id[i] = (char)(text[i] == '-' ? '_' : text[i]);
  id[length] = '\0';
}

/* The id in a folder named job_<number>, or s<13 digits of Crockford's base 32>
 * as from Slurm 26.05. Its text is NULL for any other folder. */
static struct cgroup_folder slurm_id(struct cgroup_folder part) {
  size_t prefix = strlen("job_");
  if (text_starts_with(part.text, "job_") && part.length > prefix &&
      part.length - prefix <= LONGEST_JOB_NUMBER &&
      strspn(part.text + prefix, "0123456789") == part.length - prefix)
    return (struct cgroup_folder){part.text + prefix, part.length - prefix};
  if (part.length == 1 + SLUID_DIGITS && *part.text == 's' &&
      strspn(part.text + 1, "0123456789ABCDEFGHJKMNPQRSTVWXYZ") == SLUID_DIGITS)
    return part;
  return (struct cgroup_folder){0};
}

/* v1: /slurm/uid_1000/job_7/step_0
 * v2: /system.slice/slurmstepd.scope/job_7/step_0/user/task_0
 * From another cgroup namespace, ".." may stand for the folders above job_7. */
static bool slurm_job(struct cgroup_folder part, bool below_slurm,
                      char id[JOB_ID_SIZE]) {
  struct cgroup_folder job = slurm_id(part);
  if (job.text == NULL ||
      !(below_slurm || text_starts_with(part.text + part.length, "/step_")))
    return false;
  copy_id(id, job.text, job.length);
  return true;
}

/* cgroupfs: /kubepods/burstable/pod<UID>/<container>
 * systemd:  .../kubepods-burstable-pod<UID with '_'>.slice/<container>.scope
 * A static pod's UID has no dashes. */
static void kubernetes_pod(struct cgroup_folder part, char id[JOB_ID_SIZE]) {
  const char *word = text_starts_with(part.text, "pod")
                         ? part.text
                         : memmem(part.text, part.length, "-pod", 4);
  if (word == NULL)
    return;
  const char *uid = word + (*word == '-') + strlen("pod");
  size_t length = strspn(uid, "0123456789abcdef-_"), digits = 0;
  for (size_t i = 0; i < length; i++)
    digits += uid[i] != '-' && uid[i] != '_';
  if (digits == UID_DIGITS && length < JOB_ID_SIZE &&
      (uid + length == part.text + part.length ||
       text_starts_with(uid + length, ".slice")))
    copy_id(id, uid, length);
}

bool cgroup_job(const char *text, char id[JOB_ID_SIZE]) {
  bool below_slurm = false;
  *id = '\0';
  for (text += strcspn(text, "/\n"); *text != '\0';
       text += strcspn(text, "/\n")) {
    if (*text++ == '\n') {
      below_slurm = false;
      continue;
    }
    struct cgroup_folder part = {text, strcspn(text, "/\n")};
    if (slurm_job(part, below_slurm, id))
      return true;
    if (*id == '\0')
      kubernetes_pod(part, id);
    below_slurm |= holds(part, "slurm");
  }
  return *id != '\0';
}
