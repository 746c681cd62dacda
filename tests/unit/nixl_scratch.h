/* A directory for each test's rings. */
#ifndef NIXL_SCRATCH_H
#define NIXL_SCRATCH_H

#include "base/util.h"
#include "unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#define SCRATCH_TEST(test)                                                     \
  cmocka_unit_test_setup_teardown(test, scratch_create, scratch_remove)

static char scratch[64];

/* Good until the next call. */
static inline const char *scratch_path(const char *name) {
  static char path[128];
  text_format(path, sizeof(path), "%s/%s", scratch, name);
  return path;
}

static inline int scratch_create(void **state) {
  (void)state;
  text_copy(scratch, sizeof(scratch), "/tmp/rdma-nixl-XXXXXX");
  return mkdtemp(scratch) == NULL;
}

static inline int scratch_remove_one(const char *path,
                                     const struct stat *status, int kind,
                                     struct FTW *where) {
  (void)status, (void)kind, (void)where;
  return remove(path);
}

static inline int scratch_remove(void **state) {
  (void)state;
  return nftw(scratch, scratch_remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

#endif
