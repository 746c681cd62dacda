#include "processes/holdings.h"

#include "kernel/sysfs.h"

#include <stdlib.h>
#include <string.h>

/* An implicit on-demand MR spans all addresses, and pins none of them. */
#define LONGEST_REAL_MR (UINT64_C(1) << 57)

void holdings_clear(struct holdings *holdings) {
  owners_clear(&holdings->owners);
  holdings->kernel = holdings->unowned = (struct usage){0};
  holdings->known = ALL_OBJECT_BITS;
  holdings->share_count = holdings->device_count = 0;
}

/* Where the owner of the object's context is noted; NULL if it has none. */
static int *context_owner(const struct holdings *holdings,
                          const struct objects *lists,
                          const struct object *object) {
  const struct object *pd = objects_find(&lists[OBJECT_PD], object->pd);
  const struct object *context =
      objects_find(&lists[OBJECT_CTX], (pd != NULL ? pd : object)->ctx);
  return context != NULL
             ? &holdings->context_owners[context - lists[OBJECT_CTX].items]
             : NULL;
}

/* The kernel names only the thread that made an object, and that may be long
 * gone. Any live thread that made something in the same context stands in. */
static void find_context_owners(struct holdings *holdings,
                                const struct objects *lists) {
  for (size_t i = 0; i < lists[OBJECT_CTX].count; i++)
    holdings->context_owners[i] = OWNER_UNKNOWN;
  for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
    for (size_t i = 0; i < lists[kind].count; i++) {
      const struct object *object = &lists[kind].items[i];
      int owner = owners_find(&holdings->owners, object->thread);
      int *noted = context_owner(holdings, lists, object);
      if (noted != NULL && *noted < 0 && owner != OWNER_UNKNOWN)
        *noted = owner;
    }
}

static int owner_of(struct holdings *holdings, const struct objects *lists,
                    const struct object *object) {
  int owner = owners_find(&holdings->owners, object->thread);
  const int *noted = owner < 0 ? context_owner(holdings, lists, object) : NULL;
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
static void add_share(struct holdings *holdings, size_t first, unsigned port,
                      unsigned owner) {
  for (size_t i = holdings->share_count; i-- > first;)
    if (holdings->shares[i].owner == owner &&
        holdings->shares[i].port == port) {
      holdings->shares[i].qps++;
      return;
    }
  if (array_reserve(&holdings->shares, &holdings->share_capacity,
                    holdings->share_count + 1,
                    sizeof(*holdings->shares)) != 0) {
    holdings->known = 0;
    return;
  }
  holdings->shares[holdings->share_count++] =
      (struct port_share){port, owner, 1};
}

void holdings_add(struct holdings *holdings, const struct device *device,
                  const struct objects lists[OBJECT_KINDS]) {
  if (array_reserve(&holdings->context_owners, &holdings->context_capacity,
                    lists[OBJECT_CTX].count, sizeof(int)) != 0 ||
      array_reserve(&holdings->devices, &holdings->device_capacity,
                    holdings->device_count + 1,
                    sizeof(*holdings->devices)) != 0) {
    holdings->known = 0;
    return;
  }
  find_context_owners(holdings, lists);

  /* A new QP has no port yet, but on such a device it can get no other. */
  bool has_one_port = !sysfs_has(device->nodes[0].path, "ports/2");
  struct held_device *held = &holdings->devices[holdings->device_count++];
  text_copy(held->name, sizeof(held->name), device->name);
  held->first_share = holdings->share_count;
  for (size_t kind = 0; kind < OBJECT_KINDS; kind++)
    for (size_t i = 0; i < lists[kind].count; i++) {
      const struct object *object = &lists[kind].items[i];
      int owner = owner_of(holdings, lists, object);
      if (owner == OWNER_ENDED || !is_selected(device, object->port))
        continue;
      struct usage *usage = object->is_kernel ? &holdings->kernel
                            : owner < 0       ? &holdings->unowned
                                        : &holdings->owners.items[owner].usage;
      usage->objects[kind]++;
      if (object->bytes <= LONGEST_REAL_MR)
        usage->registered_bytes += object->bytes;
      if (kind == OBJECT_QP && owner >= 0)
        add_share(holdings, held->first_share, has_one_port ? 1 : object->port,
                  (unsigned)owner);
    }
  held->end_share = holdings->share_count;
  if (holdings->owners.failed)
    holdings->known = 0;
}

const struct held_device *holdings_device(const struct holdings *holdings,
                                          const char *name) {
  for (size_t i = 0; i < holdings->device_count; i++)
    if (strcmp(holdings->devices[i].name, name) == 0)
      return &holdings->devices[i];
  return NULL;
}

void holdings_free(struct holdings *holdings) {
  free(holdings->devices);
  owners_free(&holdings->owners);
  free(holdings->shares);
  free(holdings->context_owners);
}
