/* What `rdmastat nixl` writes. With JSON, standard output holds nothing else,
 * and the lines for people go to standard error. */
#ifndef CLI_NIXL_PRINT_H
#define CLI_NIXL_PRINT_H

#include "nixl/totals.h"

struct nixl_style {
  bool json;
  bool with_agent;      /* each event names its ring's file */
  bool with_time;       /* in text; JSON always has it */
  bool transfers;       /* in place of events; in a summary, their sizes */
  uint64_t slower_than; /* 0 for every transfer */
};

struct nixl_summary {
  uint64_t rings; /* that were ever opened */
  uint64_t events;
  uint64_t earlier_events; /* in the summaries before this one */
  struct nixl_totals totals;
  struct nixl_latencies latencies;
};

/* Version, capacity and backlog of a ring that has just been opened. */
void nixl_print_ring(const struct nixl_style *style,
                     const struct ring_file *file);

/* `wall` is the time of the drain, as from clock_wall. */
void nixl_print_events(const struct nixl_style *style,
                       const struct ring_file *file,
                       const struct ring_entries *entries, uint64_t wall);

/* The whole transfer that the file is at. */
void nixl_print_transfer(const struct nixl_style *style,
                         const struct ring_file *file, uint64_t wall);

/* `period` is the time that the summary covers, or 0 for the whole run. */
void nixl_print_summary(const struct nixl_style *style,
                        const struct nixl_summary *summary, uint64_t period);

void nixl_print_total(const struct nixl_style *style,
                      const struct nixl_summary *summary);

#endif
