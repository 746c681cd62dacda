/* What a producer wrote is what was drained, and the limits hold. */
#include "nixl_producer.h"
#include "nixl_scratch.h"

#include "base/clock.h"
#include "nixl/follower.h"

#include <pthread.h>

#define RINGS 4

/* Stands for a sequence of events: any that is lost, repeated, changed or out
 * of order gives another digest. */
struct sequence {
  uint64_t count, digest;
};

static struct heard {
  struct sequence drained[RINGS]; /* from the files named "0" to "3" */
  unsigned change[CHANGE_FORGOTTEN + 1];
  struct ring_counts counts;
} heard;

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
    extend(&heard.drained[file->name[0] - '0'], event.kind, event.value);
  }
  return true;
}

static void on_change(void *context, struct ring_file *file,
                      enum ring_change change) {
  (void)context, (void)file;
  heard.change[change]++;
}

static bool on_drained(void *context, const struct ring_counts *counts) {
  (void)context;
  heard.counts = *counts;
  return true;
}

static struct follower *follow(uint64_t startup_timeout, uint64_t quota) {
  static char *paths[] = {scratch};
  static const struct text_list directories = {.items = paths, .count = 1};
  heard = (struct heard){0};
  return follower_create(&(struct follower_options){
      .subject = "",
      .directories = &directories,
      .interval = 100 * MICROSECOND,
      .listener = {RING_DRAIN, startup_timeout, quota, NULL, on_change,
                   on_entries},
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
  struct follower *follower = follow(SECOND, 1500);

  for (unsigned turn = 0; turn < 3000; turn++) {
    unsigned ring = next_random(&seed) % RINGS;
    struct producer *producer = &producers[ring];
    uint64_t action = next_random(&seed) % 10;
    if (action == 0) {
      /* A restart discards unread events, through no fault of ours. */
      STEP_UNTIL(follower, heard.drained[ring].count >= written[ring].count);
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
    STEP_UNTIL(follower, heard.drained[ring].count >= written[ring].count);
    assert_true(written[ring].count > 10000);
    assert_memory_equal(&heard.drained[ring], &written[ring], sizeof(*written));
    producer_stop(&producers[ring]);
  }
  assert_int_equal(heard.change[CHANGE_OTHER_READER], 0);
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
  struct follower *follower = follow(SECOND, 0);
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, write_flat_out, &race), 0);
  STEP_UNTIL(follower, heard.drained[0].count >= RACED_EVENTS);
  pthread_join(thread, NULL);
  assert_memory_equal(&heard.drained[0], &race.written, sizeof(race.written));
  assert_int_equal(
      heard.change[CHANGE_RESET] + heard.change[CHANGE_OTHER_READER], 0);
  follower_destroy(follower);
  producer_stop(&race.producer);
}

TEST(an_unfinished_file_is_unreadable_only_when_startup_timeout_runs_out) {
  close(creat(scratch_path("0"), 0644));
  struct follower *follower = follow(3600 * SECOND, 0);
  follower_step(follower);
  assert_int_equal(heard.counts.unreadable + heard.change[CHANGE_PROBLEM], 0);
  follower_destroy(follower);

  follower = follow(10 * MILLISECOND, 0);
  STEP_UNTIL(follower, heard.counts.unreadable == 1);
  assert_int_equal(heard.change[CHANGE_PROBLEM], 1);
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
        ring_open(&ring, AT_FDCWD, scratch_path("0"), RING_DRAIN);
    char text[RING_PROBLEM_SIZE];
    ring_problem_text(&problem, text);
    assert_non_null(strstr(text, "limit of 16384 rings or 64 GiB"));

    struct follower *follower = follow(SECOND, 0);
    STEP_UNTIL(follower, heard.counts.unreadable == 1);
    for (size_t i = 0; i < loads[l].count; i++)
      claim_release(&claims[i]);
    STEP_UNTIL(follower, heard.counts.rings == 1);
    assert_int_equal(heard.counts.unreadable, 0);
    follower_destroy(follower);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCRATCH_TEST(flushes_and_restarts_in_any_order_lose_and_repeat_nothing),
      SCRATCH_TEST(a_producer_that_writes_during_the_drain_loses_nothing),
      SCRATCH_TEST(
          an_unfinished_file_is_unreadable_only_when_startup_timeout_runs_out),
      SCRATCH_TEST(rings_past_the_limits_are_refused_until_there_is_room),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
