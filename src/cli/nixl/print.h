/* What `rdmastat nixl` writes. With JSON, standard output holds nothing else,
 * and the lines for people go to standard error. */
#ifndef CLI_NIXL_PRINT_H
#define CLI_NIXL_PRINT_H

#include "nixl/tally.h"

struct nixl_style {
  bool json;
  bool with_agent; /* each event names its ring's file */
};

struct nixl_totals {
  uint64_t rings; /* that were ever opened */
  uint64_t events;
  struct tally tally;
  struct latencies latencies;
};

/* Version, capacity and backlog of a ring that has just been opened. */
void nixl_print_ring(const struct nixl_style *style,
                     const struct source *source);

/* These two return false without memory. */
bool nixl_print_events(const struct nixl_style *style,
                       const struct source *source, const struct slots *slots);
bool nixl_print_summary(const struct nixl_style *style,
                        const struct nixl_totals *totals);

void nixl_print_total(const struct nixl_style *style,
                      const struct nixl_totals *totals);

#endif
