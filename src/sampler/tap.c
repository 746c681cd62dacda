#include "sampler/tap.h"

#include "base/clock.h"
#include "base/units.h"
#include "devices/device.h"
#include "devices/reader.h"
#include "kernel/sysfs.h"

#include <stdlib.h>
#include <string.h>

#define USUAL_LIFESPAN_MS 10
#define LONGEST_LIFESPAN_MS 10000
/* The cache ages in jiffies, which are this long at most. */
#define JIFFY (10 * MILLISECOND)
/* A file that fails every other read would otherwise flood the log. */
#define QUIET_TIME (60 * SECOND)

/* A reading that one or more columns add up. */
struct source {
  struct reading *reading;
  enum counter_set_id set;
  struct edge edge;
  enum motion motion;
  struct step step;
};

struct term {
  size_t column, source;
  unsigned scale;
  bool not_if_saturated;
};

struct tap {
  const struct device *device;
  struct node *port;
  unsigned sets;
  uint64_t cache_lag;
  uint64_t quiet_until;
  unsigned failures_told; /* SET_BITs whose recovery is to be logged */
  struct source *sources;
  size_t source_count, source_capacity;
  struct term *terms;
  size_t term_count, term_capacity;
  struct poll poll;
  size_t column_count;
  struct column columns[];
};

static const struct {
  const char *name;
  enum sample_type type;
  unsigned side;
} traffic[] = {
    {"rx_bytes", TYPE_IF_OCTETS, 0},
    {"tx_bytes", TYPE_IF_OCTETS, 1},
    {"rx_pkts", TYPE_IF_PACKETS, 0},
    {"tx_pkts", TYPE_IF_PACKETS, 1},
};

unsigned tap_sets(const char *const *names, size_t count) {
  unsigned sets = SET_BIT(SET_PMA) | SET_BIT(SET_PMA_EXT) | SET_BIT(SET_HW);
  for (size_t i = 0; i < count; i++)
    if (text_starts_with(names[i], "cm_"))
      sets |= SET_BIT(SET_CM);
  return sets;
}

static enum counter_set_id set_of(const struct node *port,
                                  const struct reading *reading) {
  unsigned id = 0;
  while (id + 1 < SET_COUNT && readings_find_source(&port->sets[id].readings,
                                                    reading->source) != reading)
    id++;
  return (enum counter_set_id)id;
}

static bool add_term(struct tap *tap, struct term term,
                     struct reading *reading) {
  if (array_reserve(&tap->sources, &tap->source_capacity, tap->source_count + 1,
                    sizeof(*tap->sources)) != 0 ||
      array_reserve(&tap->terms, &tap->term_capacity, tap->term_count + 1,
                    sizeof(*tap->terms)) != 0)
    return false;
  while (term.source < tap->source_count &&
         tap->sources[term.source].reading != reading)
    term.source++;
  if (term.source == tap->source_count)
    tap->sources[tap->source_count++] =
        (struct source){.reading = reading, .set = set_of(tap->port, reading)};
  tap->terms[tap->term_count++] = term;
  tap->sets |= SET_BIT(tap->sources[term.source].set);
  tap->columns[term.column].exists = true;
  tap->columns[term.column].is_level = reading->kind == READING_LEVEL;
  reading->needed = true;
  return true;
}

static const struct series *find_series(const struct plan *plan,
                                        const struct node *port,
                                        const char *name, unsigned *side) {
  enum sample_type type = TYPE_TOTAL_EVENTS;
  *side = 0;
  for (size_t i = 0; i < COUNT_OF(traffic); i++)
    if (strcmp(name, traffic[i].name) == 0) {
      type = traffic[i].type;
      *side = traffic[i].side;
    }
  for (size_t i = 0; i < plan->count; i++) {
    const struct series *series = &plan->series[i];
    if (series->node == port && series->recipe.type == type &&
        (type != TYPE_TOTAL_EVENTS || strcmp(series->recipe.name, name) == 0))
      return series;
  }
  return NULL;
}

static bool add_column(struct tap *tap, const struct plan *plan, size_t column,
                       const char *name) {
  unsigned side;
  const struct series *series = find_series(plan, tap->port, name, &side);
  if (series == NULL) {
    struct reading *reading = node_find(tap->port, name);
    if (reading == NULL)
      reading = readings_find_source(&tap->port->sets[SET_HW].readings, name);
    return reading == NULL ||
           add_term(tap, (struct term){.column = column, .scale = 1}, reading);
  }
  struct term term = {column, 0, series->recipe.scale,
                      series->recipe.not_if_saturated};
  size_t first = series->first + side * series->counts[0];
  for (size_t i = 0; i < series->counts[side]; i++)
    if (!add_term(tap, term, plan->terms[first + i]))
      return false;
  return true;
}

struct tap *tap_create(const struct plan *plan, struct node *port,
                       const char *const *names, size_t count) {
  struct tap *tap = calloc(1, sizeof(*tap) + count * sizeof(struct column));
  if (tap == NULL)
    return NULL;
  tap->device = plan->device;
  tap->port = port;
  tap->poll.columns = tap->columns;
  tap->column_count = count;
  for (size_t i = 0; i < count; i++)
    if (!add_column(tap, plan, i, names[i])) {
      tap_destroy(tap);
      return NULL;
    }
  return tap;
}

void tap_read_lifespan(struct tap *tap) {
  const char *folder = tap->port->sets[SET_HW].readings.folder;
  if (!(tap->sets & SET_BIT(SET_HW)) || folder == NULL)
    return;
  char text[32];
  uint64_t lifespan = USUAL_LIFESPAN_MS;
  int status = sysfs_read(folder, "lifespan", text, sizeof(text));
  if (status == 0 ? !units_parse_count(text, &lifespan)
                  : !sysfs_is_absent(status))
    lifespan = LONGEST_LIFESPAN_MS;
  tap->cache_lag = MIN_OF(lifespan, LONGEST_LIFESPAN_MS) * MILLISECOND + JIFFY;
}

const struct poll *tap_last_poll(const struct tap *tap) { return &tap->poll; }

static void observe(struct source *source, const struct stamps *stamps) {
  struct reading *reading = source->reading;
  reading->known = reading->work.fresh;
  reading->value = reading->work.raw;
  reading->work.fresh = false;
  source->motion = MOTION_UNKNOWN;
  source->step.amount = 0;
  if (!reading->known || reading->kind == READING_LEVEL)
    return;
  reading->known = counter_state_update(&reading->counter, reading->work.raw,
                                        reading->kind == READING_WRAPS);
  reading->value = reading->counter.total;
  if (reading->known)
    source->motion =
        edge_update(&source->edge, reading->value, stamps, &source->step);
}

/* One request fetches all hw counters; the other sets go file by file. */
static void read_set(struct tap *tap, enum counter_set_id id,
                     struct read_context *context) {
  struct stamps stamps = {.start = context->now, .end = context->now};
  if (id == SET_HW) {
    reader_hw.read(context);
    stamps.end = clock_now();
    if (!tap->device->has_netlink || context->set->work.netlink.failures > 0)
      tap->poll.stamps.lag = stamps.lag = tap->cache_lag;
  }
  for (size_t i = 0; i < tap->source_count; i++) {
    if (tap->sources[i].set != id)
      continue;
    if (id != SET_HW) {
      char text[SYSFS_TEXT_SIZE];
      stamps.start = stamps.end;
      read_context_read_file(context, tap->sources[i].reading, text);
      stamps.end = clock_now();
    }
    observe(&tap->sources[i], &stamps);
  }
  tap->poll.stamps.end = stamps.end;
}

static void log_news(struct tap *tap, enum counter_set_id id,
                     struct read_context *context) {
  if (!(tap->failures_told & SET_BIT(id)))
    context->recovered.count = 0;
  else if (context->recovered.count > 0)
    tap->failures_told &= ~SET_BIT(id);
  if (context->now < tap->quiet_until) {
    context->failed.count = 0;
  } else if (context->failed.count > 0) {
    tap->failures_told |= SET_BIT(id);
    tap->quiet_until = context->now + QUIET_TIME;
  }
  read_context_log(context, "sampled counters");
}

static void add_up(struct tap *tap) {
  for (size_t i = 0; i < tap->column_count; i++) {
    struct column *column = &tap->columns[i];
    column->known = column->exists;
    column->value = 0;
    column->motion = MOTION_STILL;
    column->step = (struct step){0};
  }
  for (size_t i = 0; i < tap->term_count; i++) {
    const struct term *term = &tap->terms[i];
    const struct source *source = &tap->sources[term->source];
    struct column *column = &tap->columns[term->column];
    column->known &=
        source->reading->known &&
        !(term->not_if_saturated && reading_saturated(source->reading));
    column->value += source->reading->value * term->scale;
    if (column->motion != MOTION_MOVED && source->motion != MOTION_STILL)
      column->motion = source->motion;
    step_add(&column->step, &source->step, term->scale);
  }
}

enum tap_status tap_poll(struct tap *tap, struct sockets *sockets) {
  enum tap_status status = TAP_READ;
  uint64_t start = clock_now();
  tap->poll.stamps = (struct stamps){.start = start, .end = start};
  for (unsigned sets = tap->sets; sets != 0; sets &= sets - 1) {
    enum counter_set_id id = (enum counter_set_id)__builtin_ctz(sets);
    struct read_context context = {.device = tap->device,
                                   .node = tap->port,
                                   .set = &tap->port->sets[id],
                                   .sockets = sockets,
                                   .now = tap->poll.stamps.end};
    read_set(tap, id, &context);
    if (context.failed.count > 0 && !device_is_current(tap->device))
      return TAP_OUTDATED;
    if (context.failed.count + context.recovered.count > 0)
      log_news(tap, id, &context);
    if (context.wants_scan)
      status = TAP_WANTS_SCAN;
  }
  add_up(tap);
  return status;
}

void tap_destroy(struct tap *tap) {
  if (tap == NULL)
    return;
  free(tap->sources);
  free(tap->terms);
  free(tap);
}
