/* A device's objects of one kind, each exactly once, even while they change.
 *
 * The kernel resumes a dump by position. When objects go between two datagrams,
 * as many others are silently skipped: a process that exits would lower the
 * count of one that stays. But ids ascend, so whatever was skipped lies in the
 * gap between the ids of two datagrams, and another dump can fill it in. */
#ifndef PROCESSES_OBJECTS_H
#define PROCESSES_OBJECTS_H

#include "kernel/restrack.h"

#include <stddef.h>

/* Of one kind on one device. Each takes 32 bytes, twice. */
#define OBJECT_LIMIT (4U << 20)

/* Ids from `first` to `last` that a dump may have skipped. */
struct id_gaps {
  struct id_gap {
    uint32_t first, last;
  } * items; /* ascending */
  size_t count, capacity;
};

/* All zero is an empty list. Its memory is reused. */
struct objects {
  struct object *items; /* ascending by id */
  size_t count, capacity;

  struct object *earlier; /* what the dumps before the latest one gave */
  size_t earlier_count, earlier_capacity;
  struct id_gaps open, latest, spare;
};

/* `counts` must hold the device's latest restrack_count, and is kept so.
 * Returns 0 or a negative errno, with the list empty: -EAGAIN if the objects
 * changed too fast, -E2BIG past the limit. */
int objects_list(struct objects *objects, struct netlink *netlink,
                 uint32_t device, enum object_kind kind,
                 uint64_t counts[OBJECT_KINDS]);

/* NULL if there is none. */
const struct object *objects_find(const struct objects *objects, uint32_t id);

void objects_free(struct objects *objects);

#endif
