#include "record/history.h"

#include <stdlib.h>
#include <string.h>

bool history_resize(struct history *history, size_t capacity) {
  struct history resized = *history;
  resized.capacity = capacity;
  resized.items = calloc(capacity, history->item_size);
  if (resized.items == NULL)
    return false;
  for (uint64_t i = history->first; i < history->end; i++)
    memcpy(history_at(&resized, i), history_at(history, i), history->item_size);
  free(history->items);
  *history = resized;
  return true;
}

void history_free(struct history *history) {
  free(history->items);
  *history = (struct history){.item_size = history->item_size};
}
