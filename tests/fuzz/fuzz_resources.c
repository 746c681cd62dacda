/* Netlink's dumps of QPs and other objects. */
#include "fuzz.h"
#include "kernel/restrack.h"

static int take(const struct object *object, bool resumed, void *left) {
  (void)object, (void)resumed;
  /* Each object takes at least an attribute's header. */
  CHECK(*(size_t *)left >= MNL_ATTR_HDRLEN);
  *(size_t *)left -= MNL_ATTR_HDRLEN;
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  for (unsigned kind = 0; kind < OBJECT_KINDS; kind++) {
    size_t left = size;
    struct object_sink sink = {(enum object_kind)kind, take, &left};
    CHECK(netlink_parse(data, size, 1, restrack_parse, &sink) <= 1);
  }
  return 0;
}
