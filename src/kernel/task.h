/* What /proc, mounted at `root`, tells of threads and processes. The calls
 * allocate nothing, and return 0 or a negative errno. */
#ifndef KERNEL_TASK_H
#define KERNEL_TASK_H

#include "kernel/cgroup.h"

#include <stdint.h>

/* Holds a process's name, with its terminator. */
#define TASK_NAME_SIZE 16

/* The id of the process that a thread belongs to. */
int task_process(const char *root, uint32_t thread, uint32_t *process);

/* The name may hold any byte: make it printable before printing. */
int task_name(const char *root, uint32_t process, char name[TASK_NAME_SIZE]);

/* As cgroup_job. Being in no job is no error. */
int task_job(const char *root, uint32_t process, char id[JOB_ID_SIZE]);

/* Asks the kernel itself, to tell a thread that has ended from one that /proc
 * hides. */
bool task_has_ended(uint32_t thread);

#endif
