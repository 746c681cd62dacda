#include "base/text_list.h"

#include "base/util.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int text_list_add(struct text_list *list, const char *text) {
  char *copy = strdup(text);
  if (copy == NULL ||
      array_reserve(&list->items, &list->capacity, list->count + 1,
                    sizeof(*list->items)) != 0) {
    free(copy);
    return -ENOMEM;
  }
  list->items[list->count++] = copy;
  return 0;
}

bool text_list_has(const struct text_list *list, const char *text) {
  for (size_t i = 0; i < list->count; i++)
    if (strcmp(list->items[i], text) == 0)
      return true;
  return false;
}

void text_list_free(struct text_list *list) {
  for (size_t i = 0; i < list->count; i++)
    free(list->items[i]);
  free(list->items);
  *list = (struct text_list){0};
}
