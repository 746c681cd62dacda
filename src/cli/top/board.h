/* What `rdmastat top` shows: each port's rates, their history, its counters and
 * its processes. Rates that are not known are NAN. */
#ifndef CLI_TOP_BOARD_H
#define CLI_TOP_BOARD_H

#include "base/clock.h"
#include "base/sample.h"
#include "devices/inventory.h"
#include "processes/processes.h"

#define BOARD_HISTORY 120 /* rounds */
#define BOARD_PROCESSES 8
/* An error stays on show this long after it last rose. */
#define BOARD_ERROR_MEMORY (10 * SECOND)

struct counter {
  struct sample sample;
  double rates[2]; /* per second */
  bool is_error;
  uint64_t rise; /* of an error, since it was last quiet for that long */
  uint64_t rose_at;
};

struct board_port {
  char device[NAME_SIZE]; /* as the kernel has it */
  unsigned number;
  char label[NAME_SIZE + 6]; /* printable */
  uint64_t inode;

  bool is_stalled;
  double state, link_rate;
  double bits[2], packets[2];      /* rx and tx, per second */
  float history[2][BOARD_HISTORY]; /* newest first; of packets if no bytes */
  size_t history_length;
  struct counter *counters;
  size_t counter_count, counter_capacity;
  int process_count; /* -1 if not known; may exceed those in the list */
  struct port_process processes[BOARD_PROCESSES];
};

/* All zero is an empty board. */
struct board {
  struct board_port *ports; /* in the inventory's order */
  size_t count, capacity;
  uint64_t rounds;
  struct batch batch;
  struct counter *spare; /* changes places with a port's counters */
  size_t spare_capacity;
};

/* Takes the collector's last round. `processes` may be NULL. Waits for nothing.
 */
void board_update(struct board *board, const struct inventory *inventory,
                  struct processes *processes);

void board_free(struct board *board);

#endif
