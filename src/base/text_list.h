/* A list of strings that owns them. */
#ifndef BASE_TEXT_LIST_H
#define BASE_TEXT_LIST_H

#include <stdbool.h>
#include <stddef.h>

/* All zero is an empty list. */
struct text_list {
  char **items;
  size_t count;
  size_t capacity;
};

/* Adds a copy. Returns 0 or -ENOMEM. */
int text_list_add(struct text_list *list, const char *text);

bool text_list_has(const struct text_list *list, const char *text);

void text_list_free(struct text_list *list);

#endif
