/* Races with the producer, each stopped at the instruction that matters. */
#include "nixl_producer.h"
#include "nixl_scratch.h"

#include "nixl/cursor.h"
#include "nixl/guard.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

static struct producer producer;
static struct ring ring;
static struct ring_cursor cursor;
static struct ring_entries entries;
static uint64_t next_value;

static void begin(uint64_t capacity, enum ring_mode mode) {
  producer_start(&producer, scratch_path("ring"), 4, capacity);
  assert_int_equal(
      ring_open(&ring, AT_FDCWD, scratch_path("ring"), mode, false).obstacle,
      OBSTACLE_NONE);
  cursor_start(&cursor, &ring);
}

static int end(void **state) {
  ring_close(&ring);
  producer_stop(&producer);
  return scratch_remove(state);
}

static void produce(unsigned count) {
  while (count-- > 0)
    assert_true(producer_write(&producer, 0, ++next_value));
}

static size_t take_all(void) {
  size_t count = 0;
  while (cursor_take(&cursor, &ring, &entries))
    count += entries.count;
  return count;
}

static void pass_through(unsigned count) {
  produce(count);
  assert_int_equal(cursor_poll(&cursor, &ring), 0);
  assert_int_equal(take_all(), count);
  *producer.read_pos = *producer.write_pos; /* as a watcher's consumer would */
}

static void reset(void) { *producer.write_pos = *producer.read_pos = 0; }

TEST(half_a_reset_shows_no_old_entry) {
  begin(64, RING_DRAIN);
  uint64_t *positions[] = {producer.write_pos, producer.read_pos};
  for (unsigned first = 0; first < 2; first++) {
    pass_through(10);
    *positions[first] = 0;
    unsigned found = cursor_poll(&cursor, &ring);
    assert_true(found & POLL_UNSETTLED);
    assert_int_equal(take_all(), 0);
    *positions[!first] = 0;
    assert_true((found | cursor_poll(&cursor, &ring)) & POLL_RESET);
    assert_int_equal(take_all(), 0);
  }
}

TEST(a_wrap_to_zero_is_believed_at_the_second_look) {
  begin(64, RING_DRAIN);
  pass_through(10);
  produce(54);
  assert_int_equal(cursor_poll(&cursor, &ring), POLL_UNSETTLED);
  assert_int_equal(cursor_poll(&cursor, &ring), 0);
  assert_int_equal(take_all(), 54);
}

TEST(a_reset_during_a_drain_gets_no_stale_read_pos) {
  begin(64, RING_DRAIN);
  for (unsigned start = 0; start <= 10; start += 10) {
    pass_through(start);
    produce(20);
    cursor_poll(&cursor, &ring);
    reset();
    assert_int_equal(take_all(), 0);
    assert_int_equal(*producer.read_pos, 0);
  }
}

TEST(events_that_another_reader_takes_first_are_not_counted) {
  begin(64, RING_DRAIN);
  produce(20);
  cursor_poll(&cursor, &ring);
  *producer.read_pos = 15;
  assert_int_equal(take_all(), 0);
  assert_int_equal(cursor_poll(&cursor, &ring), POLL_OTHER_READER);
  assert_int_equal(take_all(), 5);
}

TEST(a_watcher_tells_a_reset_from_a_wrap) {
  begin(256, RING_PEEK);
  for (unsigned lap = 0; lap < 7; lap++)
    pass_through(100);
  /* The consumer is quicker, and hides the zero in read_pos. */
  reset();
  produce(5);
  *producer.read_pos = 5;
  assert_int_equal(cursor_poll(&cursor, &ring), POLL_RESET);
  assert_int_equal(take_all(), 5);
}

TEST(a_watcher_follows_events_that_are_all_alike) {
  begin(256, RING_PEEK);
  for (unsigned flush = 0; flush < 20; flush++) {
    for (unsigned i = 0; i < 25; i++)
      producer_transfer(&producer, 4096, 80);
    *producer.read_pos = *producer.write_pos;
    assert_int_equal(cursor_poll(&cursor, &ring), 0);
    assert_int_equal(take_all(), 100);
  }
}

/* In a child, since cmocka puts its own SIGBUS handler in place for each test,
 * and the guard is installed only once. Returns the wait status. */
static int run_with_handler(void (*handler)(int), int (*run)(void)) {
  producer_start(&producer, scratch_path("ring"), 4, 4096);
  produce(2000);
  pid_t child = fork();
  if (child == 0) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(SIGBUS, handler);
    ring_open(&ring, AT_FDCWD, scratch_path("ring"), RING_DRAIN, false);
    cursor_start(&cursor, &ring);
    _exit(run());
  }
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  return status;
}

static int read_while_shrinking(void) {
  bool right = cursor_poll(&cursor, &ring) == 0 && cursor.backlog == 2000 &&
               truncate(scratch_path("ring"), 40) == 0 && take_all() == 0 &&
               *producer.read_pos == 0 &&
               truncate(scratch_path("ring"), 0) == 0 &&
               cursor_poll(&cursor, &ring) == POLL_CHANGED;
  return !right;
}

static void touch_producer(void *unused) {
  (void)unused;
  *(volatile uint64_t *)producer.words;
}

static int fault_after_a_guarded_one(void) {
  if (read_while_shrinking() == 0)
    touch_producer(NULL);
  return 1;
}

static int fault_beside_the_guarded_range(void) {
  if (truncate(scratch_path("ring"), 0) == 0)
    guard_run(ring.map, ring.claim.size, touch_producer, NULL);
  return 1;
}

static void exit_with_42(int number) {
  (void)number;
  _exit(42);
}

TEST(a_file_that_shrinks_under_a_read_is_survived) {
  assert_int_equal(run_with_handler(SIG_DFL, read_while_shrinking), 0);
}

TEST(other_faults_go_to_the_previous_handler) {
  assert_int_equal(run_with_handler(exit_with_42, fault_after_a_guarded_one),
                   W_EXITCODE(42, 0));
  producer_stop(&producer);
  assert_int_equal(
      run_with_handler(exit_with_42, fault_beside_the_guarded_range),
      W_EXITCODE(42, 0));
}

TEST(other_faults_are_fatal_without_a_previous_handler) {
  int status = run_with_handler(SIG_DFL, fault_after_a_guarded_one);
  assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS);
}

#define RING_TEST(test)                                                        \
  cmocka_unit_test_setup_teardown(test, scratch_create, end)

int main(void) {
  const struct CMUnitTest tests[] = {
      /* These come before any test installs the guard in this process. */
      RING_TEST(a_file_that_shrinks_under_a_read_is_survived),
      RING_TEST(other_faults_go_to_the_previous_handler),
      RING_TEST(other_faults_are_fatal_without_a_previous_handler),

      RING_TEST(half_a_reset_shows_no_old_entry),
      RING_TEST(a_wrap_to_zero_is_believed_at_the_second_look),
      RING_TEST(a_reset_during_a_drain_gets_no_stale_read_pos),
      RING_TEST(events_that_another_reader_takes_first_are_not_counted),
      RING_TEST(a_watcher_tells_a_reset_from_a_wrap),
      RING_TEST(a_watcher_follows_events_that_are_all_alike),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
