/* A laid-out host, whose calls fail on request. */
#ifndef FAILING_HOST_H
#define FAILING_HOST_H

#include "failing_calls.h"
#include "nixl_scratch.h"

#include <string.h>
#include <sys/stat.h>

/* Writes a file below the scratch folder, and the folders above it. */
static inline void lay_out(const char *name, const char *text) {
  char path[128];
  text_copy(path, sizeof(path), scratch_path(name));
  for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL;
       *slash = '/') {
    *slash = '\0';
    mkdir(path, 0755);
  }
  FILE *file = fopen(path, "w");
  assert_non_null(file);
  fprintf(file, "%s\n", text);
  fclose(file);
}

#endif
