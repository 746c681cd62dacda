#include "cli/top/view.h"

#include "base/units.h"
#include "cli/top/screen.h"

#include <curses.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define HEADING_ROW 1
#define END_ROW (LINES - 2) /* the first that is not ours */
#define ESCAPE 27

#define STATE_WIDTH 9 /* "1.60 Tb/s" */
#define SIDE_WIDTH 2
#define BITS_WIDTH 9
#define PACKETS_WIDTH 9
#define NOTES_BESIDE_FROM                                                      \
  140 /* columns; below it, notes get rows of their own */
#define NOTES_INDENT 2

/* The columns of the table, all in row 0. */
struct layout {
  struct field label, state, side, bar, bits, packets, history, notes;
  bool notes_beside;
};

static struct field after(struct field field, int width) {
  return (struct field){0, field.column + field.width + 1, width};
}

static struct field in_row(struct field field, int row) {
  field.row = row < END_ROW ? row : LINES;
  return field;
}

static struct layout lay_out(const struct board *board) {
  size_t longest = strlen("PORT");
  for (size_t i = 0; i < board->count; i++)
    longest = MAX_OF(longest, strlen(board->ports[i].label));

  struct layout layout = {.label = {0, 0, MIN_OF((int)longest + 1, COLS / 4)},
                          .notes_beside = COLS >= NOTES_BESIDE_FROM};
  layout.state = after(layout.label, STATE_WIDTH);
  layout.side = after(layout.state, SIDE_WIDTH);
  int end = layout.notes_beside ? COLS * 2 / 3 : COLS;
  int spare =
      end - after(layout.side, 0).column - BITS_WIDTH - PACKETS_WIDTH - 4;
  layout.bar = after(layout.side, MAX_OF(spare / 2, 0));
  layout.bits = after(layout.bar, BITS_WIDTH);
  layout.packets = after(layout.bits, PACKETS_WIDTH + 1);
  layout.history =
      after(layout.packets, MIN_OF(spare - layout.bar.width, BOARD_HISTORY));
  layout.notes = (struct field){0, NOTES_INDENT, COLS};
  if (layout.notes_beside)
    layout.notes.column = after(layout.history, 0).column + 1;
  return layout;
}

static void draw_heading(const struct layout *layout) {
  const struct {
    struct field field;
    const char *text;
  } titles[] = {
      {layout->label, "PORT"},
      {layout->state, "LINK"},
      {layout->bar, "LOAD"},
      {layout->bits, "   BITS/S"},
      {layout->packets, " PACKETS/S"},
      {layout->history, "HISTORY"},
      {layout->notes, layout->notes_beside ? "RISING ERRORS, PROCESSES" : ""},
  };
  screen_print((struct field){HEADING_ROW, 0, COLS}, STYLE_INVERSE, "%*s", COLS,
               "");
  for (size_t i = 0; i < COUNT_OF(titles); i++)
    screen_print(in_row(titles[i].field, HEADING_ROW), STYLE_INVERSE, "%s",
                 titles[i].text);
}

static const char *readable(char text[UNITS_SIZE], double value,
                            const char *unit) {
  return isnan(value) ? "-" : units_si(text, value, unit);
}

static void draw_state(struct field field, const struct board_port *port) {
  static const char *const names[] = {"NOP",   "DOWN",   "INIT",
                                      "ARMED", "ACTIVE", "DEFERRED"};
  size_t known = COUNT_OF(names);
  if (port->is_stalled)
    screen_print(field, STYLE_BAD, "STALLED");
  else if (port->state >= 0 && port->state < (double)known)
    screen_print(field,
                 port->state == STATE_ACTIVE ? STYLE_GOOD
                 : port->state == STATE_DOWN ? STYLE_BAD
                                             : STYLE_DOUBTFUL,
                 "%s", names[(size_t)port->state]);
  else
    screen_print(field, STYLE_DOUBTFUL, "UNKNOWN");
}

static void draw_traffic(const struct layout *layout, int row,
                         const struct board_port *port, double link_rate) {
  size_t shown =
      MIN_OF(port->history_length, (size_t)MAX_OF(layout->history.width, 0));
  double top = 0;
  for (size_t i = 0; i < shown; i++)
    top = fmax(top, fmaxf(port->history[0][i], port->history[1][i]));

  for (int side = 0; side < 2; side++, row++) {
    enum style style = side == 0 ? STYLE_RX : STYLE_TX;
    char text[UNITS_SIZE];
    screen_print(in_row(layout->side, row), style, side == 0 ? "rx" : "tx");
    screen_bar(in_row(layout->bar, row), style, port->bits[side] / link_rate);
    screen_print(in_row(layout->bits, row), STYLE_PLAIN, "%*s", BITS_WIDTH,
                 readable(text, round(port->bits[side]), "b/s"));
    screen_print(in_row(layout->packets, row), STYLE_PLAIN, "%*s",
                 layout->packets.width,
                 readable(text, port->packets[side], ""));
    screen_sparkline(in_row(layout->history, row), style, port->history[side],
                     shown, top);
  }
}

/* The notes on a port. Each is empty if there is nothing to say. */
struct notes {
  char errors[512], processes[512];
};

static void write_notes(struct notes *notes, const struct board_port *port) {
  notes->errors[0] = notes->processes[0] = '\0';
  for (size_t i = 0; i < port->counter_count; i++) {
    const struct counter *counter = &port->counters[i];
    size_t used = strlen(notes->errors);
    if (counter->rise > 0)
      text_format(
          notes->errors + used, sizeof(notes->errors) - used, "%s%s +%" PRIu64,
          used > 0 ? ", " : "rising: ", counter->sample.name, counter->rise);
  }
  for (int i = 0; i < MIN_OF(port->process_count, BOARD_PROCESSES + 1); i++) {
    size_t used = strlen(notes->processes);
    char *out = notes->processes + used;
    size_t room = sizeof(notes->processes) - used;
    if (i == BOARD_PROCESSES)
      text_format(out, room, " and %d more", port->process_count - i);
    else
      text_format(out, room, "%s%s[%" PRIu32 "] %" PRIu64 " QP%s",
                  i > 0 ? ", " : "", port->processes[i].name,
                  port->processes[i].pid, port->processes[i].qps,
                  port->processes[i].qps == 1 ? "" : "s");
  }
}

static int height_of(const struct layout *layout, const struct notes *notes) {
  return 2 + (layout->notes_beside
                  ? 0
                  : (notes->errors[0] != '\0') + (notes->processes[0] != '\0'));
}

/* Returns the row after the port. */
static int draw_port(const struct layout *layout, int row,
                     const struct board_port *port, bool is_selected) {
  /* The rate of a link that is down is a placeholder. */
  double link_rate =
      port->state > STATE_DOWN && port->link_rate > 0 ? port->link_rate : NAN;
  char text[UNITS_SIZE];
  screen_print(in_row(layout->label, row),
               is_selected ? STYLE_INVERSE : STYLE_STRONG, "%s", port->label);
  draw_state(in_row(layout->state, row), port);
  if (!isnan(link_rate))
    screen_print(in_row(layout->state, row + 1), STYLE_FAINT, "%s",
                 units_si(text, link_rate, "b/s"));
  draw_traffic(layout, row, port, link_rate);

  struct notes notes;
  write_notes(&notes, port);
  int end = row + height_of(layout, &notes);
  screen_print(in_row(layout->notes, layout->notes_beside ? row : row + 2),
               STYLE_BAD, "%s", notes.errors);
  screen_print(in_row(layout->notes, end - 1), STYLE_PLAIN, "%s",
               notes.processes);
  return end;
}

/* The first port of a page that ends with the port `last`. */
static size_t page_ending_at(const struct layout *layout,
                             const struct board *board, size_t last) {
  int room = END_ROW - HEADING_ROW - 1;
  for (size_t i = last + 1; i-- > 0;) {
    struct notes notes;
    write_notes(&notes, &board->ports[i]);
    room -= height_of(layout, &notes);
    if (room < 0)
      return MIN_OF(i + 1, last);
  }
  return 0;
}

static void draw_table(struct view *view, const struct board *board,
                       const struct layout *layout) {
  size_t earliest = page_ending_at(layout, board, view->selected);
  size_t latest = page_ending_at(layout, board, board->count - 1);
  view->first_port = MIN_OF(view->first_port, MIN_OF(view->selected, latest));
  view->first_port = MAX_OF(view->first_port, earliest);
  int row = HEADING_ROW + 1;
  for (size_t i = view->first_port; i < board->count && row + 1 < END_ROW; i++)
    row = draw_port(layout, row, &board->ports[i], i == view->selected);
}

static void draw_line(int row, enum style style, const char *name,
                      const char *value, const char *rate) {
  static const int numbers_width = 34;
  struct field names = {row, 0, MIN_OF(COLS - numbers_width, 64)};
  screen_print(in_row(names, row), style, "%-*s", MAX_OF(names.width, 0), name);
  screen_print(in_row((struct field){0, MAX_OF(names.width, 0), COLS}, row),
               style, " %20s %12s", value, rate);
}

static void draw_counter(int row, const struct counter *counter,
                         unsigned side) {
  const struct sample *sample = &counter->sample;
  const struct type_info *type = &sample_types[sample->type];
  char name[2 * NAME_SIZE], value[32], rate[UNITS_SIZE];
  text_format(name, sizeof(name), "%s-%s%s", type->name, sample->name,
              type->values == 1 ? ""
              : side == 0       ? " rx"
                                : " tx");
  if (type->is_gauge)
    text_format(value, sizeof(value), "%.15g", sample->gauge);
  else
    text_format(value, sizeof(value), "%" PRIu64, sample->counts[side]);
  draw_line(row,
            counter->rise > 0          ? STYLE_BAD
            : counter->rates[side] > 0 ? STYLE_STRONG
                                       : STYLE_PLAIN,
            name, value,
            type->is_gauge ? "" : readable(rate, counter->rates[side], ""));
}

static unsigned lines_of(const struct view *view, const struct sample *sample) {
  const struct type_info *type = &sample_types[sample->type];
  bool is_zero =
      !type->is_gauge && (sample->counts[0] | sample->counts[1]) == 0;
  return view->hides_zeros && is_zero ? 0 : type->values;
}

static void draw_counters(struct view *view, const struct board_port *port,
                          int heading_row) {
  size_t total = 0, room = (size_t)MAX_OF(END_ROW - heading_row - 1, 1);
  for (size_t i = 0; i < port->counter_count; i++)
    total += lines_of(view, &port->counters[i].sample);
  view->first_line = MIN_OF(view->first_line, total - MIN_OF(room, total));

  char title[64];
  text_format(title, sizeof(title), "SERIES %zu-%zu of %zu",
              MIN_OF(view->first_line + 1, total),
              MIN_OF(view->first_line + room, total), total);
  draw_line(heading_row, STYLE_INVERSE, title, "VALUE", "PER SECOND");
  for (size_t i = 0, line = 0; i < port->counter_count; i++)
    for (unsigned side = 0; side < lines_of(view, &port->counters[i].sample);
         side++, line++)
      if (line >= view->first_line && line < view->first_line + room)
        draw_counter(heading_row + 1 + (int)(line - view->first_line),
                     &port->counters[i], side);
}

static void select_port(struct view *view, const struct board *board,
                        size_t index) {
  view->selected = MIN_OF(index, board->count - 1);
  text_copy(view->device, sizeof(view->device),
            board->ports[view->selected].device);
  view->number = board->ports[view->selected].number;
}

/* Returns false if there is no port to select. */
static bool follow_selection(struct view *view, const struct board *board) {
  for (size_t i = 0; i < board->count; i++)
    if (board->ports[i].number == view->number &&
        strcmp(board->ports[i].device, view->device) == 0) {
      view->selected = i;
      return true;
    }
  view->shows_counters = false;
  if (board->count > 0)
    select_port(view, board, view->selected);
  return board->count > 0;
}

void view_draw(struct view *view, const struct board *board) {
  struct layout layout = lay_out(board);
  draw_heading(&layout);
  if (!follow_selection(view, board)) {
    screen_print((struct field){HEADING_ROW + 2, 0, COLS}, STYLE_PLAIN,
                 board->rounds > 0
                     ? "No RDMA port. One that appears will show here."
                     : "Reading the devices...");
  } else if (view->shows_counters) {
    const struct board_port *port = &board->ports[view->selected];
    draw_counters(view, port,
                  draw_port(&layout, HEADING_ROW + 1, port, false) + 1);
  } else {
    draw_table(view, board, &layout);
  }
}

/* The caller cuts a position past the end back. */
static size_t moved(size_t position, int key, size_t page) {
  switch (key) {
  case KEY_UP:
  case 'k':
    return position - MIN_OF(position, 1);
  case KEY_DOWN:
  case 'j':
    return position + 1;
  case KEY_PPAGE:
    return position - MIN_OF(position, page);
  case KEY_NPAGE:
  case ' ':
    return position + page;
  case KEY_HOME:
  case 'g':
    return 0;
  case KEY_END:
  case 'G':
    return INT32_MAX;
  default:
    return position;
  }
}

void view_take_key(struct view *view, const struct board *board, int key) {
  if (!follow_selection(view, board))
    return;
  bool is_enter = key == '\n' || key == '\r' || key == KEY_ENTER;
  size_t page = (size_t)MAX_OF(LINES - 10, 2);
  if (is_enter || key == ESCAPE) {
    view->shows_counters = is_enter && !view->shows_counters;
    view->first_line = 0;
  } else if (view->shows_counters) {
    view->hides_zeros ^= key == 'z';
    view->first_line = moved(view->first_line, key, page);
  } else {
    select_port(view, board, moved(view->selected, key, page / 2));
  }
}

const char *view_keys(const struct view *view) {
  return !view->shows_counters ? "Up/Down select  Enter counters"
         : view->hides_zeros   ? "Up/Down scroll  z show zeros  Esc back"
                               : "Up/Down scroll  z hide zeros  Esc back";
}
