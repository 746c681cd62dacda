/* Numbers as operators write them in levels and expectations. */
#ifndef HEALTH_QUANTITY_H
#define HEALTH_QUANTITY_H

#include <stdbool.h>

/* Parses a whole text such as "0.5", "400e9", "400G" or "400 Gb/s", in any
 * locale. It may end with one of `units`, which ends with NULL. No sign. */
bool quantity_parse(const char *text, const char *const *units, double *value);

#endif
