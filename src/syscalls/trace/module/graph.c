/* The module trace.so: babeltrace's CTF reader, its muxer, and our sink. */
#include "base/module.h"
#include "base/util.h"
#include "syscalls/trace/module/messages.h"

#include <string.h>

/* Every member is a reference of ours, or NULL. */
struct trace_graph {
  const bt_plugin *ctf, *utils;
  bt_value *parameters;
  bt_graph *graph;
};

static const bt_plugin *find_plugin(const char *name) {
  const bt_plugin *plugin = NULL;
  /* Not from a folder that the environment names, nor from the user's home. */
  bt_plugin_find(name, BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin);
  return plugin;
}

/* Returns the class of the CTF reader, or NULL. */
static const bt_component_class_source *
prepare(struct trace_graph *graph, const struct trace_folder *folder) {
  bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);
  bt_value *inputs;
  graph->parameters = bt_value_map_create();
  if (graph->parameters == NULL ||
      bt_value_map_insert_empty_array_entry(graph->parameters, "inputs",
                                            &inputs) != 0 ||
      (graph->ctf = find_plugin("ctf")) == NULL)
    return NULL;
  for (size_t i = 0; i < folder->parts.count; i++)
    if (bt_value_array_append_string_element(inputs, folder->parts.items[i]) !=
        0)
      return NULL;
  return bt_plugin_borrow_source_component_class_by_name_const(graph->ctf,
                                                               "fs");
}

static void release(struct trace_graph *graph) {
  bt_current_thread_clear_error();
  bt_graph_put_ref(graph->graph);
  bt_value_put_ref(graph->parameters);
  bt_plugin_put_ref(graph->utils);
  bt_plugin_put_ref(graph->ctf);
}

static bt_graph_simple_sink_component_consume_func_status
consume(bt_message_iterator *iterator, void *context) {
  struct trace_messages *messages = context;
  bt_message_array_const batch;
  uint64_t count;
  bt_message_iterator_next_status status =
      bt_message_iterator_next(iterator, &batch, &count);
  if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END)
    return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
  if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
    return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;

  for (uint64_t i = 0; i < count; i++) {
    messages_handle(messages, batch[i]);
    bt_message_put_ref(batch[i]);
  }
  if (messages->status == TRACE_READ)
    return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
  bt_current_thread_clear_error();
  return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
}

/* The muxer makes a new input each time that one is connected. */
static bool connect_all(bt_graph *graph, const bt_component_source *source,
                        const bt_component_filter *muxer,
                        const bt_component_sink *sink) {
  uint64_t streams = bt_component_source_get_output_port_count(source);
  for (uint64_t i = 0; i < streams; i++)
    if (bt_graph_connect_ports(
            graph,
            bt_component_source_borrow_output_port_by_index_const(source, i),
            bt_component_filter_borrow_input_port_by_index_const(muxer, i),
            NULL) != 0)
      return false;
  return bt_graph_connect_ports(
             graph,
             bt_component_filter_borrow_output_port_by_index_const(muxer, 0),
             bt_component_sink_borrow_input_port_by_index_const(sink, 0),
             NULL) == 0;
}

/* The version of the protocol between babeltrace's components. */
static uint64_t protocol_of(const struct trace_folder *folder) {
  return folder->is_ctf_2 ? 1 : 0;
}

/* Returns NULL, or what went wrong. */
static const char *run(struct trace_graph *graph,
                       struct trace_messages *messages) {
  const bt_component_class_source *reader_class =
      prepare(graph, messages->request->folder);
  const bt_component_class_filter *muxer_class = NULL;
  if (reader_class != NULL && (graph->utils = find_plugin("utils")) != NULL)
    muxer_class = bt_plugin_borrow_filter_component_class_by_name_const(
        graph->utils, "muxer");
  if (muxer_class == NULL || (graph->graph = bt_graph_create(protocol_of(
                                  messages->request->folder))) == NULL)
    return "babeltrace2's plugins ctf and utils did not load";

  const bt_component_source *source;
  const bt_component_filter *muxer;
  const bt_component_sink *sink;
  if (bt_graph_add_source_component(graph->graph, reader_class, "reader",
                                    graph->parameters, BT_LOGGING_LEVEL_NONE,
                                    &source) != 0 ||
      bt_graph_add_filter_component(graph->graph, muxer_class, "muxer", NULL,
                                    BT_LOGGING_LEVEL_NONE, &muxer) != 0 ||
      bt_graph_add_simple_sink_component(graph->graph, "rdmastat", NULL,
                                         consume, NULL, messages, &sink) != 0 ||
      !connect_all(graph->graph, source, muxer, sink) ||
      bt_graph_run(graph->graph) != BT_GRAPH_RUN_STATUS_OK)
    return "it is truncated or damaged";
  return messages->failure;
}

/* The first cause is the deepest; the rest say who passed it on. */
static void describe(const struct trace_folder *folder, const char *failure,
                     char *text, size_t size) {
  const bt_error *error = bt_current_thread_take_error();
  const char *cause =
      error != NULL && bt_error_get_cause_count(error) > 0
          ? bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0))
          : NULL;
  /* The threads and descriptors of one session say nothing about another's. */
  if (cause != NULL && text_starts_with(cause, "Multiple traces"))
    text_format(
        text, size,
        "it holds %zu traces that are not of one session. Name one, such as %s",
        folder->parts.count, folder->parts.items[0]);
  else if (cause != NULL)
    text_format(text, size, "%s (babeltrace2: %s)", failure, cause);
  else
    text_copy(text, size, failure);
  if (error != NULL)
    bt_error_release(error);
}

static enum trace_status graph_read(const struct trace_request *request,
                                    char *error, size_t error_size) {
  if (protocol_of(request->folder) > bt_get_maximal_mip_version()) {
    text_format(
        error, error_size,
        "it is in CTF 2, as from LTTng 2.15. That needs babeltrace 2.1 or "
        "later, and this is %u.%u. Or record with: lttng create "
        "--trace-format=ctf-1.8",
        bt_version_get_major(), bt_version_get_minor());
    return TRACE_FAILED;
  }

  struct trace_graph graph = {0};
  struct trace_messages messages = {.request = request};
  const char *failure = run(&graph, &messages);
  if (failure != NULL)
    describe(request->folder, failure, error, error_size);
  release(&graph);
  messages_free(&messages);
  return failure != NULL ? TRACE_FAILED : messages.status;
}

static const bt_value *entry(const bt_value *map, const char *key,
                             bt_value_type type) {
  const bt_value *value = map != NULL && bt_value_is_map(map)
                              ? bt_value_map_borrow_entry_value_const(map, key)
                              : NULL;
  return value != NULL && bt_value_get_type(value) == type ? value : NULL;
}

static bool span_of_streams(const bt_value *traces, uint64_t *begin,
                            uint64_t *end) {
  if (!bt_value_is_array(traces) || bt_value_array_is_empty(traces))
    return false;
  const bt_value *streams =
      entry(bt_value_array_borrow_element_by_index_const(traces, 0),
            "stream-infos", BT_VALUE_TYPE_ARRAY);

  *begin = UINT64_MAX;
  *end = 0;
  for (uint64_t i = 0; streams && i < bt_value_array_get_length(streams); i++) {
    const bt_value *range =
        entry(bt_value_array_borrow_element_by_index_const(streams, i),
              "range-ns", BT_VALUE_TYPE_MAP);
    const bt_value *low = entry(range, "begin", BT_VALUE_TYPE_SIGNED_INTEGER);
    const bt_value *high = entry(range, "end", BT_VALUE_TYPE_SIGNED_INTEGER);
    if (low == NULL || high == NULL)
      continue;
    *begin = MIN_OF(*begin, (uint64_t)bt_value_integer_signed_get(low));
    *end = MAX_OF(*end, (uint64_t)bt_value_integer_signed_get(high));
  }
  return *begin < *end;
}

static bool graph_span(const struct trace_folder *folder, uint64_t *begin,
                       uint64_t *end) {
  struct trace_graph graph = {0};
  const bt_component_class_source *class = prepare(&graph, folder);
  bt_query_executor *query =
      class != NULL
          ? bt_query_executor_create(
                bt_component_class_source_as_component_class_const(class),
                "babeltrace.trace-infos", graph.parameters)
          : NULL;
  const bt_value *traces = NULL;
  bool found = query != NULL && bt_query_executor_query(query, &traces) == 0 &&
               span_of_streams(traces, begin, end);
  bt_value_put_ref(traces);
  bt_query_executor_put_ref(query);
  release(&graph);
  return found;
}

MODULE_EXPORT const struct trace_module rdma_trace_module = {
    .release = RDMA_RELEASE,
    .read = graph_read,
    .span = graph_span,
};
