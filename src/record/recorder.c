#include "record/recorder.h"

#include "base/clock.h"
#include "base/thread.h"
#include "base/util.h"
#include "record/discovery.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define QUEUE_SIZE ((size_t)512 * 1024)
#define WRITE_PERIOD (50 * MILLISECOND)

#define STOP_TIME (500 * MILLISECOND)

const char *const record_usual_columns[RECORD_USUAL_COLUMNS] = {
    "tx_bytes", "rx_bytes", "tx_pkts", "rx_pkts", "rx_drops",
    /* EFA's */
    "send_bytes", "send_wrs", "recv_bytes", "recv_wrs", "rdma_write_bytes",
    "rdma_write_wrs", "rdma_write_wr_err", "rdma_write_recv_bytes",
    "rdma_read_bytes", "rdma_read_wrs", "rdma_read_wr_err",
    "rdma_read_resp_bytes", "retrans_bytes", "retrans_pkts",
    "retrans_timeout_events", "unresponsive_remote_events",
    "impaired_remote_conn_events"};

struct recorder {
  struct recording recording;
  size_t row_size;
  struct sampler *sampler;
  struct discovery *discovery;
  _Atomic(struct recorded_port *) ports;

  pthread_mutex_t lock; /* of what follows, and of the ports' totals */
  pthread_cond_t has_rows, has_room;
  char *filling; /* one of the queues; the writer has the other */
  size_t used;
  unsigned port_count;
  uint64_t first;
  bool is_over;

  /* The writer's own. */
  uint64_t rows;
  bool lacked_memory;
  struct record_file file;
  _Alignas(struct record_row) char queues[2][QUEUE_SIZE];
};

static struct recorded_port *create_port(struct recorder *recorder,
                                         const struct device *device,
                                         const struct node *node,
                                         const struct port_poll *poll) {
  size_t columns = recorder->recording.column_count;
  struct recorded_port *port = calloc(1, sizeof(*port));
  struct meter *meters = calloc(columns, sizeof(*meters));
  if (port == NULL || meters == NULL) {
    free(port);
    free(meters);
    return NULL;
  }
  text_copy(port->device, sizeof(port->device), device->name);
  port->number = node->port;
  port->id = ++recorder->port_count;
  port->meters = meters;
  port->recorder = recorder;
  for (size_t i = 0; i < columns; i++) {
    port->exists |= (uint64_t)poll->columns[i].exists << i;
    port->levels |= (uint64_t)poll->columns[i].is_level << i;
  }
  return port;
}

static bool open_port(void *context, const struct device *device,
                      const struct node *node, const struct port_poll *poll,
                      void **result) {
  struct recorder *recorder = context;
  pthread_mutex_lock(&recorder->lock);
  _Atomic(struct recorded_port *) *link = &recorder->ports;
  struct recorded_port *port;
  while ((port = *link) != NULL && (port->number != node->port ||
                                    strcmp(port->device, device->name) != 0))
    link = &port->next;
  if (port == NULL)
    *link = port = create_port(recorder, device, node, poll);
  pthread_mutex_unlock(&recorder->lock);
  *result = port;
  return port != NULL;
}

static void close_port(void *port) { (void)port; }

static void queue_row(struct recorder *recorder, struct recorded_port *port,
                      const struct port_poll *poll) {
  struct record_row *row = (void *)(recorder->filling + recorder->used);
  *row = (struct record_row){port, poll->times.start, poll->times.end, 0};
  for (size_t i = 0; i < recorder->recording.column_count; i++) {
    const struct sampled_column *column = &poll->columns[i];
    if (!column->known)
      continue;
    row->known |= UINT64_C(1) << i;
    row->values[i] = column->value;
    meter_add(&port->meters[i], row->end, column->motion, &column->step);
  }
  if (port->polls++ == 0)
    port->first = row->start;
  port->last = row->start;
  port->query_time += row->end - row->start;

  bool was_low = recorder->used < QUEUE_SIZE / 2;
  recorder->used += recorder->row_size;
  if (was_low && recorder->used >= QUEUE_SIZE / 2)
    pthread_cond_signal(&recorder->has_rows);
}

static bool is_past_end(const struct recorder *recorder, uint64_t time) {
  return recorder->recording.duration != 0 && recorder->first != 0 &&
         time >= recorder->first + recorder->recording.duration;
}

/* An output that cannot keep up delays polls, which shows as overruns. */
static void take_poll(void *context, const struct port_poll *poll) {
  struct recorded_port *port = context;
  struct recorder *recorder = port->recorder;
  pthread_mutex_lock(&recorder->lock);
  while (!recorder->is_over && recorder->used + recorder->row_size > QUEUE_SIZE)
    pthread_cond_wait(&recorder->has_room, &recorder->lock);
  if (recorder->first == 0)
    recorder->first = poll->times.start;
  if (!recorder->is_over && !is_past_end(recorder, poll->times.start))
    queue_row(recorder, port, poll);
  pthread_mutex_unlock(&recorder->lock);
}

static void free_recorder(struct recorder *recorder) {
  for (struct recorded_port *port = recorder->ports, *next; port != NULL;
       port = next) {
    next = port->next;
    free(port->meters);
    free(port->format_state);
    free(port);
  }
  pthread_cond_destroy(&recorder->has_rows);
  pthread_cond_destroy(&recorder->has_room);
  pthread_mutex_destroy(&recorder->lock);
  free(recorder);
}

int recorder_start(const struct recording *recording,
                   struct recorder **result) {
  struct recorder *recorder = calloc(1, sizeof(*recorder));
  if (recorder == NULL)
    return -ENOMEM;
  recorder->recording = *recording;
  recorder->row_size =
      sizeof(struct record_row) + recording->column_count * sizeof(uint64_t);
  recorder->filling = recorder->queues[0];
  pthread_mutex_init(&recorder->lock, NULL);
  thread_cond_init(&recorder->has_rows);
  thread_cond_init(&recorder->has_room);

  struct sampler_options options = {

      .columns = recording->columns,
      .column_count = recording->column_count,
      .interval = recording->interval,
      .sets = PORT_SAMPLER_SETS,
      .listeners = {{recorder, open_port, take_poll, close_port}},
      .listener_count = 1};
  for (size_t i = 0; i < recording->column_count; i++)
    if (text_starts_with(recording->columns[i], "cm_"))
      options.sets |= SET_BIT(SET_CM);
  int status = sampler_start(&options, &recorder->sampler);
  if (status == 0)
    status = discovery_start(recording->devices, options.sets,
                             recorder->sampler, &recorder->discovery);
  if (status == 0)
    *result = recorder;
  else
    recorder_destroy(recorder);
  return status;
}

bool recorder_wait_until_ready(struct recorder *recorder, uint64_t deadline) {
  return discovery_wait_until_ready(recorder->discovery, deadline) &&
         sampler_wait_until_ready(recorder->sampler, deadline);
}

struct recorded_port *recorder_ports(struct recorder *recorder) {
  return recorder->ports;
}

int recorder_open(struct recorder *recorder, const char *path) {
  int status = record_file_open(&recorder->file, path);
  if (status == 0)
    recorder->recording.format->begin(&recorder->file, &recorder->recording);
  return status;
}

/* Call it with the lock, which it releases. */
static void write_queue(struct recorder *recorder,
                        struct recorder_progress *progress) {
  const char *queue = recorder->filling;
  size_t used = recorder->used;
  recorder->filling = recorder->queues[queue == recorder->queues[0]];
  recorder->used = 0;
  progress->first = recorder->first;
  progress->end = clock_now();
  if (is_past_end(recorder, progress->end))
    progress->end = recorder->first + recorder->recording.duration;
  pthread_cond_broadcast(&recorder->has_room);
  pthread_mutex_unlock(&recorder->lock);

  const struct recording *recording = &recorder->recording;
  for (size_t at = 0; at < used; at += recorder->row_size)
    recorder->lacked_memory |= !recording->format->row(
        &recorder->file, recording, (const void *)(queue + at));
  record_file_flush(&recorder->file);
  progress->rows = recorder->rows += used / recorder->row_size;
}

bool recorder_write(struct recorder *recorder,
                    struct recorder_progress *progress) {
  pthread_mutex_lock(&recorder->lock);
  if (recorder->used < QUEUE_SIZE / 2)
    thread_cond_wait_until(&recorder->has_rows, &recorder->lock,
                           clock_now() + WRITE_PERIOD);
  bool is_over = is_past_end(recorder, clock_now());
  write_queue(recorder, progress);
  return !is_over && recorder->file.error == 0 && !recorder->lacked_memory;
}

static void end_polls(struct recorder *recorder) {
  recorder->is_over = true;
  pthread_cond_broadcast(&recorder->has_room);
}

int recorder_finish(struct recorder *recorder,
                    struct recorder_progress *progress) {
  pthread_mutex_lock(&recorder->lock);
  end_polls(recorder);
  write_queue(recorder, progress);

  const struct record_format *format = recorder->recording.format;
  for (struct recorded_port *port = recorder->ports;
       port != NULL && format->end_port != NULL; port = port->next)
    format->end_port(&recorder->file, &recorder->recording, port);
  int status = record_file_close(&recorder->file, format->ending);
  return status == 0 && recorder->lacked_memory ? -ENOMEM : status;
}

bool recorder_destroy(struct recorder *recorder) {
  pthread_mutex_lock(&recorder->lock);
  end_polls(recorder);
  pthread_mutex_unlock(&recorder->lock);
  uint64_t deadline = clock_now() + STOP_TIME;
  if ((recorder->discovery != NULL &&
       !discovery_stop(recorder->discovery, deadline)) ||
      (recorder->sampler != NULL && !sampler_stop(recorder->sampler, deadline)))
    return false;
  free_recorder(recorder);
  return true;
}
