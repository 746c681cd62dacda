#include "kernel/task.h"

#include "base/units.h"
#include "kernel/sysfs.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

/* Cgroup v1 has a line for each of a dozen controllers. */
#define CGROUP_TEXT_SIZE 16384

static int read_file(const char *root, uint32_t task, const char *name,
                     char *text, size_t size) {
  char file[32];
  text_format(file, sizeof(file), "%u/%s", task, name);
  return sysfs_read(root, file, text, size);
}

int task_process(const char *root, uint32_t thread, uint32_t *process) {
  /* The name before it has its line breaks escaped, so it cannot forge this. */
  static const char label[] = "\nTgid:";
  char text[512] = "\n";
  int status = read_file(root, thread, "status", text + 1, sizeof(text) - 1);
  if (status != 0)
    return status;
  const char *number = strstr(text, label);
  if (number == NULL)
    return -EBADMSG;
  number += strlen(label);
  number += strspn(number, " \t");
  uint64_t id;
  if (!units_parse_scaled(&number, 1, &id) || id == 0 || id > INT32_MAX)
    return -EBADMSG;
  *process = (uint32_t)id;
  return 0;
}

int task_name(const char *root, uint32_t process, char name[TASK_NAME_SIZE]) {
  return read_file(root, process, "comm", name, TASK_NAME_SIZE);
}

int task_job(const char *root, uint32_t process, char id[JOB_ID_SIZE]) {
  char text[CGROUP_TEXT_SIZE];
  int status = read_file(root, process, "cgroup", text, sizeof(text));
  if (status == 0)
    cgroup_job(text, id);
  return status;
}

bool task_has_ended(uint32_t thread) {
  return sched_getscheduler((pid_t)thread) < 0 && errno == ESRCH;
}
