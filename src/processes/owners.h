/* The processes that one scan meets, and what each of them holds. */
#ifndef PROCESSES_OWNERS_H
#define PROCESSES_OWNERS_H

#include "kernel/restrack.h"
#include "kernel/task.h"
#include "processes/options.h"

#include <stddef.h>

struct object_counts {
  uint64_t objects[OBJECT_KINDS];
  uint64_t registered_bytes;
};

/* A key tells which instance a process belongs to: its safe name, its job or
 * its id. These two stand for what is in none. */
#define KEY_SIZE JOB_ID_SIZE
#define KEY_OF_OTHERS ""
#define KEY_OF_KERNEL "-"

struct owner {
  uint32_t pid;
  char name[TASK_NAME_SIZE];
  char job[JOB_ID_SIZE]; /* empty if it is in none, or none was asked for */
  char key[KEY_SIZE];
  struct object_counts usage;
};

/* What owners_find gives instead of an index. */
enum {
  OWNER_UNKNOWN = -1, /* there is no thread id, or /proc hides the thread */
  OWNER_ENDED = -2,   /* the thread has ended since the kernel named it */
  OWNER_KERNEL = -3,  /* only from scan_result_owner */
};

/* Set the first two fields, and zero the rest. Its memory is reused. */
struct owners {
  const char *proc_root;
  enum process_grouping grouping;

  struct owner *items;
  size_t count;
  bool failed;      /* memory or descriptors ran out: the sums are of no use */
  int hidden_error; /* why a live thread could not be looked up, or 0 */

  size_t capacity;
  struct known_thread {
    uint32_t id;
    int owner;
  } * threads; /* ascending */
  size_t thread_count, thread_capacity;
};

/* Forgets everything: ids are reused, and processes change name and job. */
void owners_clear(struct owners *owners);

/* The index of a thread's process. Reads /proc the first time. */
int owners_find(struct owners *owners, uint32_t thread);

/* Takes an index or any of the values above. Lasts until the next look-up. */
const char *owners_key(const struct owners *owners, int owner);

void owners_free(struct owners *owners);

#endif
