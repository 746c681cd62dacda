/* Drawing with ncurses: text that stays in its field, bars and sparklines. All
 * of it falls back to ASCII where the locale is not UTF-8. */
#ifndef CLI_TOP_SCREEN_H
#define CLI_TOP_SCREEN_H

#include "base/util.h"

enum style {
  STYLE_PLAIN,
  STYLE_STRONG,
  STYLE_FAINT,
  STYLE_INVERSE,
  STYLE_GOOD,
  STYLE_DOUBTFUL,
  STYLE_BAD,
  STYLE_RX,
  STYLE_TX,
  STYLE_COUNT
};

/* Part of a row. Whatever lies outside the screen is left out. */
struct field {
  int row, column, width;
};

/* Takes over the terminal. Returns false if its type is unknown. */
bool screen_open(void);
void screen_close(void);

/* Text that is too long is cut, and ends with a mark. Returns the number of
 * columns that it took. */
int screen_print(struct field field, enum style style, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* A bar that is full at 1, and blank for NAN. */
void screen_bar(struct field field, enum style style, double part);

/* The newest value comes first, and is drawn on the right. `top` is a full
 * cell, and NAN is blank. */
void screen_sparkline(struct field field, enum style style, const float *values,
                      size_t count, double top);

#endif
