/* What `rdmastat fabric` has found, and the two ways to print it. */
#ifndef CLI_FABRIC_REPORT_H
#define CLI_FABRIC_REPORT_H

#include "fabric/findings.h"
#include "fabric/session.h"

/* One end of a cable, on a switch. */
struct report_end {
  const struct subnet_switch *owner;
  const struct switch_port *port;
};

struct report_link {
  struct report_end ends[2]; /* the second is all NULL unless it is a switch */
  /* Leaving and entering the first end, in bits per second; else NAN. */
  double tx, rx;
  double load; /* the busier direction's share of the rate; else NAN */
  enum severity severity; /* a note for errors that did not rise too fast */
  uint64_t errors;        /* of both ends, since they were last cleared */

  uint64_t first_words[2], first_time; /* of the first sweep, or 0 */
};

struct fabric_report {
  const struct session *session;
  bool is_topology; /* only the cables were looked for */
  uint64_t interval;
  struct report_link *links; /* by switch and port */
  size_t count;
  /* Into `links`; the worst and the busiest first. */
  struct report_link **bad, **busiest;
  size_t bad_count, busiest_count;
};

/* Lists the links, after discovery or the first sweep. Returns 0 or -ENOMEM. */
int fabric_report_begin(struct fabric_report *report);

/* After the second sweep was judged. Keeps at most `busiest` busy links. */
void fabric_report_finish(struct fabric_report *report, size_t busiest);

void fabric_report_free(struct fabric_report *report);

/* The total of an error counter, or 0 if it was not read. */
uint64_t fabric_report_errors(const struct switch_port *port,
                              enum mad_counter counter);

const char *fabric_report_state(const struct switch_port *port);

void fabric_print_text(const struct fabric_report *report);
void fabric_print_json(const struct fabric_report *report);

#endif
