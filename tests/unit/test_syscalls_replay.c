/* Events in an order that no kernel would give, as a damaged trace can. The
 * sanitizers watch the references between threads, tables and files. */
#include "unit.h"

#include "base/util.h"
#include "syscalls/trace/replay.h"

#include <string.h>

static const char *const texts[] = {
    NULL, "", "x", "/a/", "socket:[1]", "/dev/infiniband/uverbs0"};

/* Few values, so that IDs and descriptors meet. */
static const int64_t values[] = {0,
                                 1,
                                 2,
                                 3,
                                 1,
                                 2,
                                 3,
                                 4,
                                 -1,
                                 -9,
                                 1030,
                                 LINUX_CLONE_FILES,
                                 LINUX_CLONE_THREAD,
                                 LINUX_O_CLOEXEC,
                                 INT64_MAX,
                                 INT64_MIN};

static struct trace_event random_event(uint64_t *seed,
                                       const struct trace_event *previous) {
  struct trace_event event = {
      .type = next_random(seed) % (TRACE_LOSS + 1),
      .time = previous->time + 1,
      .call = &call_types[next_random(seed) % call_type_count],
      .text = texts[next_random(seed) % COUNT_OF(texts)],
  };
  for (enum trace_field field = 0; field < TRACE_FIELDS; field++)
    if (next_random(seed) % 4 != 0)
      trace_event_set(&event, field,
                      values[next_random(seed) % COUNT_OF(values)]);

  if (previous->type == TRACE_ENTRY && next_random(seed) % 4 != 0) {
    event.type = TRACE_UNNAMED_RETURN;
    trace_event_set(&event, FIELD_CONTEXT_TID,
                    previous->fields[FIELD_CONTEXT_TID]);
  }
  return event;
}

TEST(any_order_of_events_gives_sound_records_and_leaks_nothing) {
  unsigned records[FD_CALL_DUMP + 1] = {0};
  for (uint64_t run = 0; run < 100; run++) {
    uint64_t seed = run;
    struct replay replay = {0};
    struct trace_event event = {0};
    for (int i = 0; i < 3000; i++) {
      struct fd_call call;
      event = random_event(&seed, &event);
      int status = replay_event(&replay, &event, &call);
      assert_in_range(status, 0, 1);
      if (status == 0)
        continue;
      records[call.kind]++;
      assert_true(call.start <= call.end && call.end == event.time);
      assert_true(call.file.since <= call.start);
      assert_in_range(strlen(call.process_name), 1, TASK_NAME_SIZE - 1);
      assert_true(strlen(call.file.name) < 100);
      assert_true(!call.has_bytes || call.result >= 0);
    }
    replay_free(&replay);
  }
  assert_true(records[CALL_OPEN] && records[CALL_CLOSE] && records[CALL_READ] &&
              records[CALL_WRITE] && records[FD_CALL_DUMP]);
}

TEST(threads_that_end_leave_nothing_behind) {
  struct replay replay = {0};
  struct fd_call call;
  for (int child = 2; child < 1000; child++) {
    struct trace_event event = {.type = TRACE_FORK};
    trace_event_set(&event, FIELD_CPU, 0);
    trace_event_set(&event, FIELD_FROM_TID, 1);
    trace_event_set(&event, FIELD_TID, child);
    replay_event(&replay, &event, &call);
    event.type = TRACE_EXIT;
    replay_event(&replay, &event, &call);
    event.type = TRACE_SWITCH; /* to finish its exit */
    replay_event(&replay, &event, &call);
  }
  assert_int_equal(key_map_count(&replay.tasks.threads), 1);
  assert_int_equal(key_map_count(&replay.tasks.processes), 1);
  replay_free(&replay);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(
          any_order_of_events_gives_sound_records_and_leaks_nothing),
      cmocka_unit_test(threads_that_end_leave_nothing_behind),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
