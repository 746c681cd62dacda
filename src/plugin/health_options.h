/* Level and <Expect> in the configuration. */
#ifndef PLUGIN_HEALTH_OPTIONS_H
#define PLUGIN_HEALTH_OPTIONS_H

#include "health/options.h"
#include "plugin/option.h"

key_reader option_level; /* struct levels; sets one of them */

/* Adds one block. Returns 0, or -1 after logging the mistake. */
int option_expect(const oconfig_item_t *block,
                  struct expectations *expectations);

/* The configured levels, for a block. Complete once it is started. */
const struct levels *plugin_levels(void);

#endif
