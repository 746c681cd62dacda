/* What the fuzz targets share. */
#ifndef FUZZ_H
#define FUZZ_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define CHECK(condition) ((condition) ? (void)0 : abort())

/* The input as text that is allocated to fit, so that reading past it is seen.
 */
static inline char *fuzz_text(const uint8_t *data, size_t size) {
  char *text = strndup((const char *)data, size);
  CHECK(text != NULL);
  return text;
}

#endif
