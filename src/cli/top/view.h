/* The two pages of `rdmastat top`: the table of ports, and one port's counters.
 * They fill all rows but the first and the last two. */
#ifndef CLI_TOP_VIEW_H
#define CLI_TOP_VIEW_H

#include "cli/top/board.h"

/* All zero is the table, with its first port selected. */
struct view {
  bool shows_counters, hides_zeros;
  size_t selected;
  char device[NAME_SIZE]; /* of the selected port, to follow it as others go */
  unsigned number;
  size_t first_port, first_line; /* at the top of each page */
};

/* Takes one of ncurses' keys, and ignores those that mean nothing here. */
void view_take_key(struct view *view, const struct board *board, int key);

void view_draw(struct view *view, const struct board *board);

/* The keys that the current page takes. */
const char *view_keys(const struct view *view);

#endif
