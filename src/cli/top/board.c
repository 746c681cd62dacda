#include "cli/top/board.h"

#include "base/util.h"
#include "series/plan.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Errors of the link, which no event covers. */
static const char *const link_errors[] = {
    "symbol_error",
    "link_error_recovery",
    "port_*_errors",
    "local_link_integrity_errors",
    "excessive_buffer_overrun_errors",
    "VL15_dropped",
    "hw_rx_icrc_encapsulated",
    "eth_*rx_crc_errors*",
    "eth_rx_fcs_err_frames",
};

static bool is_error(const struct sample *sample) {
  /* Congestion control at work is normal on a busy fabric. */
  if (sample->type == TYPE_TOTAL_EVENTS)
    return !text_starts_with(sample->name, "cnp_") &&
           !text_starts_with(sample->name, "ecn_");
  for (size_t i = 0; i < COUNT_OF(link_errors); i++)
    if (fnmatch(link_errors[i], sample->name, 0) == 0)
      return true;
  return false;
}

/* It is nearly always at `hint`. */
static const struct counter *find_counter(const struct board_port *port,
                                          enum sample_type type,
                                          const char *name, size_t hint) {
  for (size_t i = 0; i < port->counter_count; i++) {
    const struct counter *counter =
        &port->counters[(hint + i) % port->counter_count];
    if (counter->sample.type == type && strcmp(counter->sample.name, name) == 0)
      return counter;
  }
  return NULL;
}

static struct counter follow(const struct counter *old,
                             const struct sample *sample) {
  struct counter counter = {
      *sample, {NAN, NAN}, .is_error = old ? old->is_error : is_error(sample)};
  if (old == NULL || sample_types[sample->type].is_gauge ||
      sample->time <= old->sample.time ||
      sample->counts[0] < old->sample.counts[0] ||
      sample->counts[1] < old->sample.counts[1])
    return counter;

  for (size_t side = 0; side < 2; side++)
    counter.rates[side] =
        (double)(sample->counts[side] - old->sample.counts[side]) * SECOND /
        (double)(sample->time - old->sample.time);
  uint64_t rise = sample->counts[0] - old->sample.counts[0];
  counter.rose_at = rise > 0 ? sample->time : old->rose_at;
  if (counter.is_error && sample->time - counter.rose_at < BOARD_ERROR_MEMORY)
    counter.rise = old->rise + rise;
  return counter;
}

static void update_counters(struct board *board, struct board_port *port,
                            const struct sample *samples, size_t count) {
  if (array_reserve(&board->spare, &board->spare_capacity, count,
                    sizeof(*board->spare)) != 0) {
    port->counter_count = 0;
    return;
  }
  struct counter *counters = board->spare;
  size_t capacity = board->spare_capacity;
  for (size_t i = 0; i < count; i++)
    counters[i] = follow(
        find_counter(port, samples[i].type, samples[i].name, i), &samples[i]);
  board->spare = port->counters;
  board->spare_capacity = port->counter_capacity;
  port->counters = counters;
  port->counter_capacity = capacity;
  port->counter_count = count;
}

static double gauge_of(const struct board_port *port, const char *name) {
  const struct counter *counter = find_counter(port, TYPE_GAUGE, name, 0);
  return counter != NULL ? counter->sample.gauge : NAN;
}

static void update_rates(struct board_port *port, bool counts_bytes) {
  const struct counter *bytes = find_counter(port, TYPE_IF_OCTETS, "total", 0);
  const struct counter *packets =
      find_counter(port, TYPE_IF_PACKETS, "total", 0);
  port->state = gauge_of(port, "state");
  port->link_rate = gauge_of(port, "rate_bits_per_second");
  port->history_length = MIN_OF(port->history_length + 1, BOARD_HISTORY);
  for (size_t side = 0; side < 2; side++) {
    port->bits[side] = bytes != NULL ? 8 * bytes->rates[side] : NAN;
    port->packets[side] = packets != NULL ? packets->rates[side] : NAN;
    float *history = port->history[side];
    memmove(history + 1, history, (BOARD_HISTORY - 1) * sizeof(*history));
    history[0] = (float)(counts_bytes ? port->bits : port->packets)[side];
  }
}

static bool counts_bytes(const struct plan *plan, const struct node *node) {
  for (size_t i = 0; plan != NULL && i < plan->count; i++)
    if (plan->series[i].node == node &&
        plan->series[i].recipe.type == TYPE_IF_OCTETS)
      return true;
  return false;
}

/* Moves the port to `at`, where it is new if it has no place from there on. */
static struct board_port *place(struct board *board, size_t at,
                                const struct device *device, unsigned number) {
  size_t found = at;
  while (found < board->count &&
         !(board->ports[found].number == number &&
           board->ports[found].inode == device->inode &&
           strcmp(board->ports[found].device, device->name) == 0))
    found++;
  if (found == board->count) {
    if (array_reserve(&board->ports, &board->capacity, board->count + 1,
                      sizeof(*board->ports)) != 0)
      return NULL;
    struct board_port *port = &board->ports[board->count++];
    *port = (struct board_port){.number = number, .inode = device->inode};
    text_copy(port->device, sizeof(port->device), device->name);
    text_format(port->label, sizeof(port->label), "%s:%u", device->name,
                number);
    name_make_printable(port->label);
  }
  struct board_port other = board->ports[at];
  board->ports[at] = board->ports[found];
  board->ports[found] = other;
  return &board->ports[at];
}

/* Returns the place after the device's ports. */
static size_t update_device(struct board *board, size_t at,
                            const struct device_entry *entry,
                            struct processes *processes) {
  struct batch *batch = &board->batch;
  batch_clear(batch);
  if (entry->plan != NULL) /* with no tolerance, each sample has its own time */
    plan_emit(entry->plan, batch, 0, 0);

  size_t first, end = 0;
  for (size_t n = 0; n < entry->device->node_count; n++) {
    const struct node *node = &entry->device->nodes[n];
    for (first = end; end < batch->count && strcmp(batch->samples[end].instance,
                                                   node->instance) == 0;)
      end++;
    struct board_port *port =
        node->is_port ? place(board, at, entry->device, node->port) : NULL;
    if (port == NULL)
      continue;
    at++;
    port->is_stalled = entry->stalled_since != 0;
    update_counters(board, port, end > first ? &batch->samples[first] : NULL,
                    end - first);
    update_rates(port, counts_bytes(entry->plan, node));
    port->process_count =
        processes != NULL
            ? processes_on_port(processes, port->device, port->number,
                                port->processes, BOARD_PROCESSES)
            : -1;
  }
  return at;
}

static void keep_first(struct board *board, size_t count) {
  while (board->count > count)
    free(board->ports[--board->count].counters);
}

void board_update(struct board *board, const struct inventory *inventory,
                  struct processes *processes) {
  size_t count = 0;
  for (size_t i = 0; i < inventory_status(inventory).count; i++)
    if (inventory_at(inventory, i)->device != NULL)
      count =
          update_device(board, count, inventory_at(inventory, i), processes);
  keep_first(board, count);
  board->rounds++;
}

void board_free(struct board *board) {
  keep_first(board, 0);
  free(board->ports);
  free(board->spare);
  batch_free(&board->batch);
  *board = (struct board){0};
}
