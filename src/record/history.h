/* The most recent items of a stream, in fixed memory. Items are numbered from 0
 * on, and each new one replaces the oldest. */
#ifndef RECORD_HISTORY_H
#define RECORD_HISTORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Set `item_size`, zero the rest, and resize it before the first push. */
struct history {
  size_t item_size, capacity;
  uint64_t first, end; /* the numbers of the oldest item, and of the next */
  char *items;
};

/* To no less than it holds. Returns false, unchanged, without memory. */
bool history_resize(struct history *history, size_t capacity);

/* The number must be from `first` up to before `end`. */
static inline void *history_at(const struct history *history, uint64_t number) {
  return history->items + number % history->capacity * history->item_size;
}

static inline bool history_is_full(const struct history *history) {
  return history->end - history->first == history->capacity;
}

/* Gives the place of a new item. */
static inline void *history_push(struct history *history) {
  history->first += history_is_full(history);
  return history_at(history, history->end++);
}

void history_free(struct history *history);

#endif
