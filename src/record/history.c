#include "record/history.h"

#include <string.h>
#include <sys/mman.h>

static void unmap(const struct history *history) {
  if (history->items != NULL)
    munmap(history->items, history->capacity * history->item_size);
}

bool history_resize(struct history *history, size_t capacity) {
  struct history resized = *history;
  resized.capacity = capacity;
  /* Megabytes that were given back to malloc would stay in each thread's arena.
   */
  resized.items =
      mmap(NULL, capacity * history->item_size, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (resized.items == MAP_FAILED)
    return false;
  for (uint64_t i = history->first; i < history->end; i++)
    memcpy(history_at(&resized, i), history_at(history, i), history->item_size);
  unmap(history);
  *history = resized;
  return true;
}

void history_free(struct history *history) {
  unmap(history);
  *history = (struct history){.item_size = history->item_size};
}
