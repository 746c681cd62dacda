#include "processes/scan_result.h"

#include "kernel/sysfs.h"

#include <stdlib.h>
#include <string.h>

/* An implicit on-demand MR spans all addresses, and pins none of them. */
#define LONGEST_REAL_MR (UINT64_C(1) << 57)

void scan_result_clear(struct scan_result *result) {
  owners_clear(&result->owners);
  result->kernel = result->unowned = (struct object_counts){0};
  result->known = ALL_OBJECT_BITS;
  result->share_count = result->device_count = 0;
}

/* Where the owner of the object's context is noted; NULL if it has none. */
static int *context_owner(const struct scan_result *result,
                          const struct objects *lists,
                          const struct object *object) {
  const struct object *pd = objects_find(&lists[OBJECT_PD], object->pd);
  const struct object *context =
      objects_find(&lists[OBJECT_CTX], (pd != NULL ? pd : object)->ctx);
  return context != NULL
             ? &result->context_owners[context - lists[OBJECT_CTX].items]
             : NULL;
}

/* The kernel names only the thread that made an object, and that may be long
 * gone. Any live thread that made something in the same context stands in. */
static void find_context_owners(struct scan_result *result,
                                const struct objects *lists) {
  for (size_t i = 0; i < lists[OBJECT_CTX].count; i++)
    result->context_owners[i] = OWNER_UNKNOWN;
  for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
    for (size_t i = 0; i < lists[kind].count; i++) {
      const struct object *object = &lists[kind].items[i];
      int owner = owners_find(&result->owners, object->thread);
      int *noted = context_owner(result, lists, object);
      if (noted != NULL && *noted < 0 && owner != OWNER_UNKNOWN)
        *noted = owner;
    }
}

static int owner_of(struct scan_result *result, const struct objects *lists,
                    const struct object *object) {
  int owner = owners_find(&result->owners, object->thread);
  const int *noted = owner < 0 ? context_owner(result, lists, object) : NULL;
  return noted != NULL ? *noted : owner;
}

static bool is_selected(const struct device *device, uint32_t port) {
  if (port == 0 || patterns_empty(&device->options->ports))
    return true;
  for (size_t i = 1; i < device->node_count; i++)
    if (device->nodes[i].port == port)
      return true;
  return false;
}

/* The shares of this device begin at `first`. */
static void add_share(struct scan_result *result, size_t first, unsigned port,
                      unsigned owner) {
  for (size_t i = result->share_count; i-- > first;)
    if (result->shares[i].owner == owner && result->shares[i].port == port) {
      result->shares[i].qps++;
      return;
    }
  if (array_reserve(&result->shares, &result->share_capacity,
                    result->share_count + 1, sizeof(*result->shares)) != 0) {
    result->known = 0;
    return;
  }
  result->shares[result->share_count++] = (struct port_qps){port, owner, 1};
}

void scan_result_add(struct scan_result *result, const struct device *device,
                     const struct objects lists[OBJECT_KINDS]) {
  if (array_reserve(&result->context_owners, &result->context_capacity,
                    lists[OBJECT_CTX].count, sizeof(int)) != 0 ||
      array_reserve(&result->devices, &result->device_capacity,
                    result->device_count + 1, sizeof(*result->devices)) != 0) {
    result->known = 0;
    return;
  }
  find_context_owners(result, lists);

  /* A new QP has no port yet, but on such a device it can get no other. */
  bool has_one_port = !sysfs_has(device->nodes[0].path, "ports/2");
  struct held_device *held = &result->devices[result->device_count++];
  text_copy(held->name, sizeof(held->name), device->name);
  held->first_share = result->share_count;
  for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
    for (size_t i = 0; i < lists[kind].count; i++) {
      const struct object *object = &lists[kind].items[i];
      int owner = owner_of(result, lists, object);
      if (owner == OWNER_ENDED || !is_selected(device, object->port))
        continue;
      struct object_counts *usage = object->is_kernel ? &result->kernel
                                    : owner < 0
                                        ? &result->unowned
                                        : &result->owners.items[owner].usage;
      usage->objects[kind]++;
      if (object->bytes <= LONGEST_REAL_MR)
        usage->registered_bytes += object->bytes;
      if (kind == OBJECT_QP && owner >= 0)
        add_share(result, held->first_share, has_one_port ? 1 : object->port,
                  (unsigned)owner);
    }
  held->end_share = result->share_count;
  if (result->owners.failed)
    result->known = 0;
}

const struct held_device *scan_result_device(const struct scan_result *result,
                                             const char *name) {
  for (size_t i = 0; i < result->device_count; i++)
    if (strcmp(result->devices[i].name, name) == 0)
      return &result->devices[i];
  return NULL;
}

void scan_result_free(struct scan_result *result) {
  free(result->devices);
  owners_free(&result->owners);
  free(result->shares);
  free(result->context_owners);
}
