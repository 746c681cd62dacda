#include "syscalls/trace/module/messages.h"

#include "base/util.h"

#define NO_MEMORY "there is not enough memory"

/* babeltrace tells of a loss before the packet whose count reveals it. */
struct stream_loss {
  int64_t events, packets;
};

static void fail(struct trace_messages *messages, const char *cause) {
  messages->status = TRACE_FAILED;
  messages->failure = cause;
}

static void pass(struct trace_messages *messages,
                 const struct trace_event *event) {
  if (!messages->request->on_event(messages->request->context, event))
    messages->status = TRACE_STOPPED;
}

static void begin_stream(struct trace_messages *messages,
                         const bt_stream *stream) {
  if (bt_stream_class_borrow_default_clock_class_const(
          bt_stream_borrow_class_const(stream)) == NULL)
    fail(messages, "its events have no times");

  const bt_value *host = bt_trace_borrow_environment_entry_value_by_name_const(
      bt_stream_borrow_trace_const(stream), "hostname");
  if (host != NULL && bt_value_is_string(host))
    text_copy(messages->request->host, TRACE_HOST_SIZE,
              bt_value_string_get(host));
}

static void handle_event(struct trace_messages *messages,
                         const bt_message *message) {
  struct trace_event event;
  int64_t time;
  if (bt_clock_snapshot_get_ns_from_origin(
          bt_message_event_borrow_default_clock_snapshot_const(message),
          &time) != BT_CLOCK_SNAPSHOT_GET_NS_FROM_ORIGIN_STATUS_OK ||
      time < 0) {
    fail(messages, "it is damaged: the time of an event is out of range");
  } else if (!decoder_decode(&messages->decoder,
                             bt_message_event_borrow_event_const(message),
                             &event)) {
    fail(messages, NO_MEMORY);
  } else {
    event.time = messages->time = (uint64_t)time;
    pass(messages, &event);
  }
}

static void add_loss(struct trace_messages *messages, const bt_stream *stream,
                     uint64_t events, uint64_t packets) {
  uintptr_t key = (uintptr_t)stream;
  struct stream_loss *loss =
      key_map_obtain(&messages->losses, &key, sizeof(key), sizeof(*loss));
  if (loss == NULL) {
    fail(messages, NO_MEMORY);
    return;
  }
  loss->events += (int64_t)MIN_OF(events, UINT32_MAX);
  loss->packets += (int64_t)MIN_OF(packets, UINT32_MAX);
}

static void mark_loss(struct trace_messages *messages, const bt_packet *packet,
                      bool is_end) {
  uintptr_t key = (uintptr_t)bt_packet_borrow_stream_const(packet);
  struct stream_loss *loss = key_map_find(&messages->losses, &key, sizeof(key));
  if (loss == NULL)
    return;

  struct trace_event event = {.type = TRACE_LOSS, .time = messages->time};
  decoder_add_cpu(packet, &event);
  trace_event_set(&event, FIELD_LOST_EVENTS, loss->events);
  trace_event_set(&event, FIELD_LOST_PACKETS, loss->packets);
  *loss = (struct stream_loss){0};
  if (is_end)
    key_map_remove(&messages->losses, loss);
  pass(messages, &event);
}

void messages_handle(struct trace_messages *messages,
                     const bt_message *message) {
  if (messages->status != TRACE_READ)
    return;

  uint64_t count;
  switch (bt_message_get_type(message)) {
  case BT_MESSAGE_TYPE_EVENT:
    handle_event(messages, message);
    break;
  case BT_MESSAGE_TYPE_STREAM_BEGINNING:
    begin_stream(messages,
                 bt_message_stream_beginning_borrow_stream_const(message));
    break;
  case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
    /* A loss in a stream's first packet has no count: it is at least one. */
    if (!bt_message_discarded_events_get_count(message, &count))
      count = 1;
    add_loss(messages, bt_message_discarded_events_borrow_stream_const(message),
             count, 0);
    break;
  case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
    if (!bt_message_discarded_packets_get_count(message, &count))
      count = 1;
    add_loss(messages,
             bt_message_discarded_packets_borrow_stream_const(message), 0,
             count);
    break;
  case BT_MESSAGE_TYPE_PACKET_BEGINNING:
    mark_loss(messages,
              bt_message_packet_beginning_borrow_packet_const(message), false);
    break;
  case BT_MESSAGE_TYPE_PACKET_END:
    mark_loss(messages, bt_message_packet_end_borrow_packet_const(message),
              true);
    break;
  default:
    break;
  }
}

void messages_free(struct trace_messages *messages) {
  decoder_free(&messages->decoder);
  key_map_free(&messages->losses);
}
