#include "devices/listing.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

bool listing_has(const struct device_listing *listing, const char *name) {
  for (size_t i = 0; i < listing->count; i++)
    if (strcmp(listing->items[i].name, name) == 0)
      return true;
  return false;
}

static int compare(const void *a, const void *b) {
  return strverscmp(((const struct listed_device *)a)->name,
                    ((const struct listed_device *)b)->name);
}

void listing_sort(struct device_listing *listing) {
  if (listing->count > 0)
    qsort(listing->items, listing->count, sizeof(*listing->items), compare);
}

struct listed_device *listing_find(const struct device_listing *listing,
                                   const char *name) {
  struct listed_device key = {0};
  if (listing->count == 0 || !text_copy(key.name, sizeof(key.name), name))
    return NULL;
  return bsearch(&key, listing->items, listing->count, sizeof(key), compare);
}
