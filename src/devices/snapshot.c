#include "devices/snapshot.h"

#include "base/util.h"

#include <string.h>

struct reading *bank_find(const struct bank *bank, const char *name) {
  for (size_t i = 0; i < bank->readings.count; i++)
    if (strcmp(bank->readings.items[i].name, name) == 0)
      return &bank->readings.items[i];
  return NULL;
}

struct reading *node_find(const struct node *node, const char *name) {
  struct reading *reading = NULL;
  for (size_t id = 0; reading == NULL && id < BANK_COUNT; id++)
    reading = bank_find(&node->banks[id], name);
  return reading;
}

bool bank_value(const struct bank *bank, const char *name, uint64_t *value) {
  const struct reading *reading = bank_find(bank, name);
  if (reading == NULL || !reading->known)
    return false;
  *value = reading->value;
  return true;
}

bool node_lacks_counter_folders(const struct node *node) {
  static const enum bank_id ids[] = {BANK_PMA, BANK_HW, BANK_CM};
  for (size_t i = 0; i < COUNT_OF(ids); i++) {
    const struct bank *bank = &node->banks[ids[i]];
    if (!bank->surveyed || bank->readings.folder != NULL)
      return false;
  }
  return node->is_port;
}
