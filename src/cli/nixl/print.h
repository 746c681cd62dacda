/* What `rdmastat nixl` writes. With JSON, standard output holds nothing else,
 * and the lines for people go to standard error. */
#ifndef CLI_NIXL_PRINT_H
#define CLI_NIXL_PRINT_H

#include "nixl/totals.h"

struct nixl_style {
  bool json;
  bool with_agent; /* each event names its ring's file */
};

struct nixl_summary {
  uint64_t rings; /* that were ever opened */
  uint64_t events;
  struct nixl_totals totals;
  struct nixl_latencies latencies;
};

/* Version, capacity and backlog of a ring that has just been opened. */
void nixl_print_ring(const struct nixl_style *style,
                     const struct ring_file *file);

void nixl_print_events(const struct nixl_style *style,
                       const struct ring_file *file,
                       const struct ring_entries *entries);
void nixl_print_summary(const struct nixl_style *style,
                        const struct nixl_summary *summary);

void nixl_print_total(const struct nixl_style *style,
                      const struct nixl_summary *summary);

#endif
