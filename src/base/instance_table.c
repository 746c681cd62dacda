#include "base/instance_table.h"

#include "base/name.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct instance_entry {
  UT_hash_handle hh; /* `tbl` is NULL while the entry is free */
  struct instance_entry *next_free;
  size_t index;
  char name[NAME_SIZE];
  max_align_t value[];
};

struct instance_table {
  struct instance_entry *head, *first_free;
  size_t limit, entry_size;
  size_t touched; /* entries beyond these have cost no memory yet */
  max_align_t entries[];
};

static struct instance_entry *entry_at(const struct instance_table *table,
                                       size_t index) {
  return (void *)((char *)table->entries + index * table->entry_size);
}

static struct instance_entry *entry_of(const void *value) {
  return (void *)((char *)value - offsetof(struct instance_entry, value));
}

static bool hash_entry(struct instance_table *table,
                       struct instance_entry *entry, size_t key_size) {
  HASH_ADD(hh, table->head, name, key_size, entry);
  return entry->hh.tbl != NULL;
}

struct instance_table *instance_table_create(size_t limit, size_t value_size) {
  size_t alignment = _Alignof(max_align_t);
  size_t entry_size = sizeof(struct instance_entry) +
                      (value_size + alignment - 1) / alignment * alignment;
  struct instance_table *table =
      calloc(1, sizeof(*table) + (limit + 1) * entry_size);
  if (table == NULL)
    return NULL;
  table->limit = limit;
  table->entry_size = entry_size;
  /* uthash frees its buckets with the last entry. So the head is a spare entry
   * that never leaves, with a key that no name has: one zero byte. */
  if (hash_entry(table, entry_at(table, limit), 1))
    return table;
  free(table);
  return NULL;
}

void instance_table_destroy(struct instance_table *table) {
  if (table != NULL)
    HASH_CLEAR(hh, table->head);
  free(table);
}

void *instance_table_find(const struct instance_table *table,
                          const char *name) {
  struct instance_entry *entry;
  HASH_FIND_STR(table->head, name, entry);
  return entry != NULL ? entry->value : NULL;
}

void *instance_table_obtain(struct instance_table *table, const char *name) {
  void *found = instance_table_find(table, name);
  size_t length = strlen(name);
  if (found != NULL || instance_table_is_full(table) || length >= NAME_SIZE)
    return found;

  if (table->first_free == NULL) {
    table->first_free = entry_at(table, table->touched);
    table->first_free->index = table->touched++;
  }
  struct instance_entry *entry = table->first_free;
  memcpy(entry->name, name, length + 1);
  if (!hash_entry(table, entry, length))
    return NULL;
  table->first_free = entry->next_free;
  return memset(entry->value, 0, table->entry_size - sizeof(*entry));
}

void instance_table_remove(struct instance_table *table, void *value) {
  struct instance_entry *entry = entry_of(value);
  HASH_DEL(table->head, entry);
  entry->hh.tbl = NULL;
  entry->next_free = table->first_free;
  table->first_free = entry;
}

size_t instance_table_count(const struct instance_table *table) {
  return HASH_COUNT(table->head) - 1;
}

bool instance_table_is_full(const struct instance_table *table) {
  return instance_table_count(table) == table->limit;
}

void *instance_table_next(const struct instance_table *table,
                          const void *value) {
  struct instance_entry *next =
      (value != NULL ? entry_of(value) : table->head)->hh.next;
  return next != NULL ? next->value : NULL;
}

void *instance_table_oldest(const struct instance_table *table,
                            bool (*may_leave)(const void *value)) {
  void *value = instance_table_next(table, NULL);
  while (value != NULL && !may_leave(value))
    value = instance_table_next(table, value);
  return value;
}

const char *instance_table_name(const void *value) {
  return entry_of(value)->name;
}

size_t instance_table_index(const void *value) {
  return entry_of(value)->index;
}

void *instance_table_at(const struct instance_table *table, size_t index) {
  if (index >= table->touched || entry_at(table, index)->hh.tbl == NULL)
    return NULL;
  return entry_at(table, index)->value;
}
