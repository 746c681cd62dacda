/* What a producer wrote is what was drained, and the limits hold. */
#include "nixl_producer.h"
#include "nixl_scratch.h"

#include "base/clock.h"
#include "nixl/follower.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/file.h>

#define RINGS 4

/* Stands for a sequence of events: any that is lost, repeated, changed or out
 * of order gives another digest. */
struct sequence {
  uint64_t count, digest;
};

static struct seen {
  struct sequence drained[RINGS]; /* from the files named "0" to "3" */
  unsigned change[CHANGE_FORGOTTEN + 1];
  struct ring_counts counts;
} seen;

static void extend(struct sequence *sequence, unsigned id, uint64_t value) {
  sequence->count++;
  sequence->digest ^= value + id;
  sequence->digest = next_random(&sequence->digest);
}

static bool on_entries(void *context, struct ring_file *file,
                       const struct ring_entries *entries) {
  (void)context;
  for (size_t i = 0; i < entries->count; i++) {
    struct nixl_event event = format_event(
        entries->format, entries->bytes + i * entries->format->entry_size);
    extend(&seen.drained[file->name[0] - '0'], event.kind, event.value);
  }
  return true;
}

static void on_change(void *context, struct ring_file *file,
                      enum ring_change change) {
  (void)context, (void)file;
  seen.change[change]++;
}

static bool on_drained(void *context, const struct ring_counts *counts) {
  (void)context;
  seen.counts = *counts;
  return true;
}

static struct follower *follow(uint64_t startup_timeout, uint64_t quota,
                               uint64_t idle_timeout) {
  static char *paths[] = {scratch};
  static const struct text_list directories = {.items = paths, .count = 1};
  seen = (struct seen){0};
  return follower_create(&(struct follower_options){
      .subject = "",
      .directories = &directories,
      .interval = 100 * MICROSECOND,
      .listener = {.mode = RING_DRAIN,
                   .startup_timeout = startup_timeout,
                   .quota = quota,
                   .idle_timeout = idle_timeout,
                   .on_change = on_change,
                   .on_entries = on_entries},
      .on_drained = on_drained});
}

#define STEP_UNTIL(follower, condition)                                        \
  for (uint64_t deadline = clock_now() + 60 * SECOND; !(condition);            \
       follower_step(follower))                                                \
  assert_true(clock_now() < deadline)

static bool write_random(struct producer *producer, struct sequence *written,
                         uint64_t *seed) {
  unsigned id = next_random(seed) % 20;
  uint64_t value = next_random(seed);
  bool kept = producer_write(producer, id, value);
  if (kept)
    extend(written, id, value);
  return kept;
}

static void start_random(struct producer *producer, unsigned ring,
                         uint64_t *seed) {
  const char name[] = {(char)('0' + ring), '\0'};
  uint64_t version = 3 + next_random(seed) % 4;
  producer_start(producer, scratch_path(name), version,
                 2U << next_random(seed) % 12);
}

TEST(flushes_and_restarts_in_any_order_lose_and_repeat_nothing) {
  uint64_t seed = 2018;
  struct producer producers[RINGS];
  struct sequence written[RINGS] = {{0}};
  for (unsigned ring = 0; ring < RINGS; ring++)
    start_random(&producers[ring], ring, &seed);
  struct follower *follower = follow(SECOND, 1500, MICROSECOND);

  for (unsigned turn = 0; turn < 3000; turn++) {
    unsigned ring = next_random(&seed) % RINGS;
    struct producer *producer = &producers[ring];
    uint64_t action = next_random(&seed) % 10;
    if (action == 0) {
      /* A restart discards unread events, through no fault of ours. */
      STEP_UNTIL(follower, seen.drained[ring].count >= written[ring].count);
      producer_stop(producer);
      start_random(producer, ring, &seed);
    } else if (action < 4) {
      follower_step(follower);
    } else {
      for (uint64_t i = next_random(&seed) % (producer->mask + 3); i > 0; i--)
        write_random(producer, &written[ring], &seed);
    }
  }
  for (unsigned ring = 0; ring < RINGS; ring++) {
    STEP_UNTIL(follower, seen.drained[ring].count >= written[ring].count);
    assert_true(written[ring].count > 10000);
    assert_memory_equal(&seen.drained[ring], &written[ring], sizeof(*written));
    producer_stop(&producers[ring]);
  }
  assert_int_equal(seen.change[CHANGE_OTHER_READER], 0);
  follower_destroy(follower);
}

#define RACED_EVENTS 300000

struct race {
  struct producer producer;
  struct sequence written;
};

static void *write_flat_out(void *argument) {
  struct race *race = argument;
  for (uint64_t seed = 2323; race->written.count < RACED_EVENTS;)
    if (!write_random(&race->producer, &race->written, &seed))
      sched_yield();
  return NULL;
}

TEST(a_producer_that_writes_during_the_drain_loses_nothing) {
  struct race race = {0};
  producer_start(&race.producer, scratch_path("0"), 6, 4096);
  struct follower *follower = follow(SECOND, 0, 0);
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, write_flat_out, &race), 0);
  STEP_UNTIL(follower, seen.drained[0].count >= RACED_EVENTS);
  pthread_join(thread, NULL);
  assert_memory_equal(&seen.drained[0], &race.written, sizeof(race.written));
  assert_int_equal(seen.change[CHANGE_RESET] + seen.change[CHANGE_OTHER_READER],
                   0);
  follower_destroy(follower);
  producer_stop(&race.producer);
}

TEST(an_unfinished_file_is_unreadable_only_when_startup_timeout_runs_out) {
  close(creat(scratch_path("0"), 0644));
  struct follower *follower = follow(3600 * SECOND, 0, 0);
  follower_step(follower);
  assert_int_equal(seen.counts.unreadable + seen.change[CHANGE_PROBLEM], 0);
  follower_destroy(follower);

  follower = follow(10 * MILLISECOND, 0, 0);
  STEP_UNTIL(follower, seen.counts.unreadable == 1);
  assert_int_equal(seen.change[CHANGE_PROBLEM], 1);
  follower_destroy(follower);
}

TEST(rings_past_the_limits_are_refused_until_there_is_room) {
  static struct ring_claim claims[16384];
  struct producer producer;
  producer_start(&producer, scratch_path("0"), 6, 64);
  producer_stop(&producer);

  const struct {
    size_t count;
    uint64_t size;
  } loads[] = {{16384, 1}, {64, UINT64_C(1) << 30}};
  for (size_t l = 0; l < COUNT_OF(loads); l++) {
    for (size_t i = 0; i < loads[l].count; i++) {
      claims[i] = (struct ring_claim){.inode = i, .size = loads[l].size};
      assert_int_equal(claim_take(&claims[i]), 0);
    }
    struct ring ring;
    struct ring_problem problem =
        ring_open(&ring, AT_FDCWD, scratch_path("0"), RING_DRAIN, false);
    char text[RING_PROBLEM_SIZE];
    ring_problem_text(&problem, text);
    assert_non_null(strstr(text, "limit of 16384 rings or 64 GiB"));

    struct follower *follower = follow(SECOND, 0, 0);
    STEP_UNTIL(follower, seen.counts.unreadable == 1);
    for (size_t i = 0; i < loads[l].count; i++)
      claim_release(&claims[i]);
    STEP_UNTIL(follower, seen.counts.rings == 1);
    assert_int_equal(seen.counts.unreadable, 0);
    follower_destroy(follower);
  }
}

static bool is_locked(const char *name) {
  int fd = open(scratch_path(name), O_RDONLY);
  bool is_refused = flock(fd, LOCK_EX | LOCK_NB) != 0;
  close(fd);
  return is_refused;
}

/* An agent that shows no sign of life but its events. */
static void write_unseen(unsigned count, struct sequence *written) {
  int fd = open(scratch_path("0"), O_RDWR);
  uint64_t position;
  assert_int_equal(pread(fd, &position, 8, 0), 8);
  for (; count > 0; count--, position = (position + 1) % 64) {
    const uint64_t entry[] = {0, written->count};
    assert_int_equal(pwrite(fd, entry, 16, (off_t)(512 + 16 * position)), 16);
    extend(written, 0, written->count);
  }
  assert_int_equal(pwrite(fd, &position, 8, 0), 8);
  close(fd);
}

TEST(an_idle_ring_is_let_go_and_taken_up_where_it_was) {
  struct producer producer;
  producer_start(&producer, scratch_path("0"), 6, 64);
  producer_stop(&producer);
  struct follower *follower = follow(SECOND, 0, MILLISECOND);
  struct sequence written = {0};
  /* Also at the ring's start and end, where a wake looks most like a restart.
   */
  for (unsigned turn = 0; turn < 9; turn++) {
    STEP_UNTIL(follower, seen.counts.rings == 1 && !is_locked("0"));
    write_unseen(16, &written);
    STEP_UNTIL(follower, seen.drained[0].count >= written.count);
    assert_memory_equal(&seen.drained[0], &written, sizeof(written));
  }
  assert_int_equal(seen.change[CHANGE_OPENED], 1);
  assert_int_equal(seen.change[CHANGE_RESET] + seen.change[CHANGE_OTHER_READER],
                   0);

  const uint64_t capacities[] = {64, 128};
  for (unsigned i = 0; i < COUNT_OF(capacities); i++) {
    STEP_UNTIL(follower, !is_locked("0"));
    producer_start(&producer, scratch_path("0"), 6, capacities[i]);
    producer_write(&producer, 0, 5);
    extend(&written, 0, 5);
    producer_stop(&producer);
    STEP_UNTIL(follower, seen.drained[0].count >= written.count);
    assert_memory_equal(&seen.drained[0], &written, sizeof(written));
    assert_int_equal(seen.change[CHANGE_RESET], i + 1);
  }
  follower_destroy(follower);
}

TEST(an_idle_ring_is_not_taken_over_through_a_second_name) {
  struct producer producer;
  producer_start(&producer, scratch_path("0"), 6, 64);
  producer_stop(&producer);
  struct follower *follower = follow(0, 0, MILLISECOND);
  STEP_UNTIL(follower, seen.counts.rings == 1 && !is_locked("0"));
  char twin[128];
  text_copy(twin, sizeof(twin), scratch_path("1"));
  assert_int_equal(link(scratch_path("0"), twin), 0);
  STEP_UNTIL(follower, seen.change[CHANGE_PROBLEM] == 1);
  assert_int_equal(seen.counts.rings, 1);
  follower_destroy(follower);
}

static atomic_bool stops_opening;

static void *open_again_and_again(void *path) {
  while (!stops_opening)
    close(open(path, O_RDWR));
  return NULL;
}

TEST(an_agent_that_starts_during_the_test_for_one_does_not_end_the_host) {
  char path[128];
  text_copy(path, sizeof(path), scratch_path("0"));
  struct producer producer;
  producer_start(&producer, path, 6, 64);
  struct ring ring;
  enum ring_writer writer = WRITER_UNASKED;
  ring_peek(&ring, AT_FDCWD, path, false, &writer);
  producer_stop(&producer);
  if (writer == WRITER_UNKNOWN)
    skip(); /* this file system has no leases that we trust */
  assert_int_equal(writer, WRITER_PRESENT);

  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, open_again_and_again, path),
                   0);
  for (unsigned i = 0; i < 50000; i++)
    ring_peek(&ring, AT_FDCWD, path, false, &writer);
  stops_opening = true;
  pthread_join(thread, NULL);
  ring_peek(&ring, AT_FDCWD, path, false, &writer);
  assert_int_equal(writer, WRITER_ABSENT);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCRATCH_TEST(flushes_and_restarts_in_any_order_lose_and_repeat_nothing),
      SCRATCH_TEST(a_producer_that_writes_during_the_drain_loses_nothing),
      SCRATCH_TEST(
          an_unfinished_file_is_unreadable_only_when_startup_timeout_runs_out),
      SCRATCH_TEST(rings_past_the_limits_are_refused_until_there_is_room),
      SCRATCH_TEST(an_idle_ring_is_let_go_and_taken_up_where_it_was),
      SCRATCH_TEST(an_idle_ring_is_not_taken_over_through_a_second_name),
      SCRATCH_TEST(
          an_agent_that_starts_during_the_test_for_one_does_not_end_the_host),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
