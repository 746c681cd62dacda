#include "sampler/peaks.h"

#include "base/clock.h"
#include "base/thread.h"
#include "base/util.h"
#include "sampler/meter.h"

#include <stdlib.h>
#include <sys/queue.h>

static const char *const columns[] = {"rx_bytes", "tx_bytes", "rx_pkts",
                                      "tx_pkts"};
#define COLUMNS COUNT_OF(columns)

static const struct {
  const char *peak, *p99;
  unsigned scale;
} series[COLUMNS] = {
    {"rx_peak_bits_per_second", "rx_p99_bits_per_second", 8},
    {"tx_peak_bits_per_second", "tx_p99_bits_per_second", 8},
    {"rx_peak_packets_per_second", "rx_p99_packets_per_second", 1},
    {"tx_peak_packets_per_second", "tx_p99_packets_per_second", 1},
};

struct peaks_port {
  TAILQ_ENTRY(peaks_port) link;
  struct peaks *peaks;
  char instance[NAME_SIZE];

  pthread_mutex_t lock; /* of what follows */
  uint64_t since;       /* it was opened, or last reported */
  uint64_t polls;       /* that gave a value */
  uint64_t lag;
  struct meter meters[COLUMNS];
};

struct peaks {

  uint64_t interval;
  pthread_mutex_t lock; /* of the list */
  TAILQ_HEAD(, peaks_port) ports;
};

static bool open_port(void *context, const struct device *device,
                      const struct node *node, const struct port_poll *poll,
                      void **result) {
  struct peaks *peaks = context;
  (void)device;
  bool has_traffic = false;
  for (size_t i = 0; i < COLUMNS; i++)
    has_traffic |= poll->columns[i].exists;
  if (!has_traffic)
    return true;

  struct peaks_port *port = calloc(1, sizeof(*port));
  if (port == NULL)
    return false;
  port->peaks = peaks;
  text_copy(port->instance, sizeof(port->instance), node->instance);
  port->since = clock_now();
  pthread_mutex_init(&port->lock, NULL);
  pthread_mutex_lock(&peaks->lock);
  TAILQ_INSERT_TAIL(&peaks->ports, port, link);
  pthread_mutex_unlock(&peaks->lock);
  *result = port;
  return true;
}

static void take_poll(void *context, const struct port_poll *poll) {
  struct peaks_port *port = context;
  bool has_value = false;
  pthread_mutex_lock(&port->lock);
  for (size_t i = 0; i < COLUMNS; i++) {
    const struct sampled_column *column = &poll->columns[i];
    if (column->known)
      meter_add(&port->meters[i], poll->times.end, column->motion,
                &column->step);
    has_value |= column->known;
  }
  port->polls += has_value;
  port->lag = MAX_OF(port->lag, poll->times.lag);
  pthread_mutex_unlock(&port->lock);
}

static void close_port(void *context) {
  struct peaks_port *port = context;
  pthread_mutex_lock(&port->peaks->lock);
  TAILQ_REMOVE(&port->peaks->ports, port, link);
  pthread_mutex_unlock(&port->peaks->lock);
  pthread_mutex_destroy(&port->lock);
  free(port);
}

struct peaks *peaks_create(uint64_t interval,
                           struct sampler_options *sampling) {
  struct peaks *peaks = calloc(1, sizeof(*peaks));
  if (peaks == NULL)
    return NULL;
  peaks->interval = interval;
  pthread_mutex_init(&peaks->lock, NULL);
  TAILQ_INIT(&peaks->ports);
  sampling->columns = columns;
  sampling->column_count = COLUMNS;
  sampling->listeners[sampling->listener_count++] =
      (struct sampler_listener){peaks, open_port, take_poll, close_port};
  return peaks;
}

static void collect_port(struct peaks_port *port, struct batch *batch) {
  uint64_t now = clock_now(), shortest = 0;
  /* A glimpse says little about a whole interval, so it joins the next one. */
  if (now - port->since < port->peaks->interval / 2)
    return;

  for (size_t i = 0; i < COLUMNS; i++) {
    struct meter_result result;
    if (!meter_take(&port->meters[i], now, &result))
      continue;
    batch_add_gauge(batch, port->instance, series[i].peak,
                    result.peak * series[i].scale);
    batch_add_gauge(batch, port->instance, series[i].p99,
                    result.p99 * series[i].scale);
    if (shortest == 0 || (result.shortest != 0 && result.shortest < shortest))
      shortest = result.shortest;
  }
  if (port->polls > 0) {
    /* The shortest step spans three polls, even if the counter keeps up. */
    double gap = (double)(now - port->since) / (double)port->polls;
    double window = MAX_OF(2 * gap + (double)port->lag, (double)shortest);
    batch_add_gauge(batch, port->instance, "burst_samples_per_second",
                    SECOND / gap);
    batch_add_gauge(batch, port->instance, "burst_window_us",
                    window / MICROSECOND);
  }
  port->since = now;
  port->polls = port->lag = 0;
}

void peaks_collect(struct peaks *peaks, struct batch *batch) {
  batch->time = 0;
  pthread_mutex_lock(&peaks->lock);
  for (struct peaks_port *port = TAILQ_FIRST(&peaks->ports); port != NULL;
       port = TAILQ_NEXT(port, link)) {
    pthread_mutex_lock(&port->lock);
    collect_port(port, batch);
    pthread_mutex_unlock(&port->lock);
  }
  pthread_mutex_unlock(&peaks->lock);
}

void peaks_destroy(struct peaks *peaks) {
  if (peaks != NULL)
    pthread_mutex_destroy(&peaks->lock);
  free(peaks);
}
