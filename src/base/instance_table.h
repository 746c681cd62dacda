/* The limit on instances: at most so many names, each with a value and a small
 * index, both of which stay put until the name is removed. Who leaves, and
 * when, is the caller's rule. Not thread-safe. */
#ifndef BASE_INSTANCE_TABLE_H
#define BASE_INSTANCE_TABLE_H

#include <stdbool.h>
#include <stddef.h>

struct instance_table;

/* Reserves every value now. Later, only a new peak in the count of names can
 * allocate. Returns NULL without memory. */
struct instance_table *instance_table_create(size_t limit, size_t value_size);

/* Frees nothing that the values point to. Takes NULL too. */
void instance_table_destroy(struct instance_table *table);

/* The name's value, or NULL. */
void *instance_table_find(const struct instance_table *table, const char *name);

/* As instance_table_find, but adds a value of zeros for a new name. Returns
 * NULL if the table is full, memory has run out, or the name does not fit
 * NAME_SIZE. */
void *instance_table_obtain(struct instance_table *table, const char *name);

void instance_table_remove(struct instance_table *table, void *value);

size_t instance_table_count(const struct instance_table *table);
bool instance_table_is_full(const struct instance_table *table);

/* The values, oldest first: NULL gives the first, and follows the last. To
 * remove a value on the way, take its successor beforehand. */
void *instance_table_next(const struct instance_table *table,
                          const void *value);

/* For a caller that wants room: the oldest value that may leave, or NULL. */
void *instance_table_oldest(const struct instance_table *table,
                            bool (*may_leave)(const void *value));

const char *instance_table_name(const void *value);

/* Below the limit, and reused after a removal. */
size_t instance_table_index(const void *value);

/* The value with this index, or NULL if there is none. */
void *instance_table_at(const struct instance_table *table, size_t index);

#endif
