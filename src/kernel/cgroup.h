/* The Slurm job or Kubernetes pod that a process's cgroups name. */
#ifndef KERNEL_CGROUP_H
#define KERNEL_CGROUP_H

#include <stdbool.h>

/* Holds a pod's UID, with its terminator. */
#define JOB_ID_SIZE 37

/* Takes the text of /proc/PID/cgroup, of cgroup v1 or v2. Gives a job's id
 * or a pod's UID with '_' for '-', so that only A-Za-z0-9_ occur. A job inside
 * a pod counts as the job. Returns false, with `id` empty, if there is neither.
 */
bool cgroup_job(const char *text, char id[JOB_ID_SIZE]);

#endif
