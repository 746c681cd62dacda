/* The instances and the drain, against a kernel that the test plays. */
#include "unit.h"

#include "base/util.h"
#include "syscalls/live/call_instances.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LIMIT 2
#define CPUS 3
#define ROWS 16
#define FORGOTTEN (TRACER_PENDING - 1)

static struct world {
  uint32_t indices[256]; /* the kernel's table, by a name's first letter */
  int assign_status;
  struct tracer_status status;
  struct tracer_sums sums[(LIMIT + 1) * CPUS * ROWS];
  struct tracer_buckets buckets[(LIMIT + 1) * ROWS];
  struct tracer_memory memory;
  struct call_options options;
  struct call_instances *instances;
  struct batch batch;
} world;

static int assign(struct tracer *tracer, const union tracer_name *name,
                  uint32_t index) {
  (void)tracer;
  if (world.assign_status == 0)
    world.indices[(uint8_t)name->text[0]] = index;
  return world.assign_status;
}

static void forget(struct tracer *tracer, const union tracer_name *name) {
  (void)tracer;
  world.indices[(uint8_t)name->text[0]] = FORGOTTEN;
}

static int set_up(void **state) {
  static const struct tracer_module module = {.assign = assign,
                                              .forget = forget};
  char error[80];
  (void)state;
  memset(&world, 0, sizeof(world));
  for (size_t i = 0; i < COUNT_OF(world.indices); i++)
    world.indices[i] = FORGOTTEN;
  world.options = (struct call_options){
      .limit = LIMIT, .kinds = CALL_ALL_KINDS, .by_verb = true};
  world.memory = (struct tracer_memory){CPUS, ROWS, &world.status, world.sums,
                                        world.buckets};
  world.instances =
      call_instances_create(&module, NULL, &world.memory, &world.options);
  return patterns_add(&world.options.processes, "/[a-f]/", error,
                      sizeof(error));
}

static int tear_down(void **state) {
  (void)state;
  call_instances_destroy(world.instances);
  patterns_free(&world.options.processes);
  batch_free(&world.batch);
  return 0;
}

/* A scan that finds a process for each letter, and then a report. */
static void rounds(unsigned count, const char *letters) {
  for (; count > 0; count--) {
    for (const char *letter = letters; *letter != '\0'; letter++)
      call_instances_see(world.instances,
                         &(struct tracer_event){.name.text = {*letter}});
    call_instances_end_scan(world.instances);
    batch_clear(&world.batch);
    call_instances_report(world.instances, &world.batch);
  }
}

static void add_call(char letter, unsigned row, unsigned cpu,
                     uint64_t duration) {
  uint32_t index = world.indices[(uint8_t)letter];
  assert_in_range(index, 0, LIMIT);
  struct tracer_sums *sums = &world.sums[(index * CPUS + cpu) * ROWS + row];
  sums->time += duration;
  sums->max = MAX_OF(sums->max, duration);
  world.buckets[index * ROWS + row].counts[tracer_bucket(duration)]++;
}

static void add_read(char letter, unsigned cpu, uint64_t duration) {
  add_call(letter, CALL_READ, cpu, duration);
}

/* -1 for a series that the last round did not have. */
static double value(const char *instance, const char *name) {
  for (size_t i = 0; i < world.batch.count; i++) {
    const struct sample *sample = &world.batch.samples[i];
    if (strcmp(sample->instance, instance) == 0 &&
        strcmp(sample->name, name) == 0)
      return sample->type == TYPE_GAUGE ? sample->gauge
                                        : (double)sample->counts[0];
  }
  return -1;
}

#define assert_reads(instance, count)                                          \
  assert_int_equal((long)value(instance, "read_calls"), count)

TEST(a_name_keeps_its_index_while_it_lives) {
  rounds(3 * CALL_INSTANCES_GRACE, "abcdz");
  add_read('a', 0, 1);
  add_read('c', 1, 1);
  add_read('d', 2, 1);
  rounds(1, "dcbaz");
  assert_reads("syscalls-a", 1);
  assert_reads("syscalls-b", 0);
  assert_reads("syscalls-c", -1);
  assert_reads("syscalls_other", 2);
  assert_true(value("plugin", "syscalls_other_names") == 2);
  assert_int_equal(world.indices['z'], TRACER_IGNORED);
}

TEST(a_program_that_no_scan_finds_has_an_unbroken_series) {
  rounds(1, "a");
  for (int i = 0; i < 5; i++) {
    add_read('a', 0, 1);
    rounds(CALL_INSTANCES_GRACE - 1, "");
  }
  assert_reads("syscalls-a", 5);
}

TEST(names_that_have_gone_are_forgotten) {
  rounds(1, "abcz");
  rounds(CALL_INSTANCES_GRACE + 1, "");
  assert_reads("syscalls-a", -1);
  for (const char *letter = "abcz"; *letter != '\0'; letter++)
    assert_int_equal(world.indices[(uint8_t)*letter], FORGOTTEN);
}

TEST(an_index_is_reused_only_after_its_last_calls_are_reported) {
  rounds(5, "abc");
  add_read('a', 0, 1);
  rounds(2, "bc");
  assert_reads("syscalls-a", 1);
  rounds(1, "bc");
  add_read('a', 0, 1); /* just as it is evicted */
  rounds(1, "bc");
  assert_reads("syscalls-a", -1);
  assert_reads("syscalls-c", 0);
  assert_int_equal(world.indices['a'], FORGOTTEN);
}

TEST(an_answer_that_the_kernel_refused_is_given_again) {
  world.assign_status = -ENOMEM;
  rounds(1, "a");
  world.assign_status = 0;
  rounds(1, "a");
  assert_in_range(world.indices['a'], 0, LIMIT - 1);
}

TEST(the_verbs_add_up_to_their_kind_with_the_calls_before_the_answer) {
  struct tracer_event early = {.type = TRACER_CALL,
                               .name.text = "a",
                               .row = TRACER_VERB_ROW(VERB_REG_MR),
                               .duration = 9000,
                               .failed = true};
  call_instances_see(world.instances, &early);
  add_call('a', TRACER_VERB_ROW(VERB_REG_MR), 1, 2000);
  add_call('a', TRACER_VERB_ROW(VERB_OTHER), 2, 500);
  rounds(1, "a");
  assert_true(value("syscalls-a", "verbs_reg_mr_calls") == 2);
  assert_true(value("syscalls-a", "verbs_reg_mr_errors") == 1);
  assert_true(value("syscalls-a", "verbs_reg_mr_max_us") == 9);
  assert_true(value("syscalls-a", "verbs_other_time_ns") == 500);
  assert_true(value("syscalls-a", "verbs_create_qp_calls") == 0);
  assert_true(value("syscalls-a", "verbs_create_qp_max_us") == -1);
  assert_true(value("syscalls-a", "verbs_calls") == 3);
  assert_true(value("syscalls-a", "verbs_time_ns") == 11500);
  assert_true(value("syscalls-a", "verbs_max_us") == 9);
}

static int compare(const void *left, const void *right) {
  uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
  return (a > b) - (a < b);
}

TEST(percentiles_are_of_one_round_and_within_their_bound) {
  uint64_t seed = 1, durations[1000], time = 0;
  rounds(1, "a");
  for (unsigned bits = 40; bits > 0; bits--) {
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
      durations[i] = next_random(&seed) >> (64 - bits) >> i % 5;
      time += durations[i];
      add_read('a', i % CPUS, durations[i]);
    }
    rounds(1, "a");
    qsort(durations, COUNT_OF(durations), sizeof(*durations), compare);
    assert_true(fabs(value("syscalls-a", "read_p50_us") * 1000 -
                     durations[499]) <= 0.016 * durations[499]);
    assert_true(fabs(value("syscalls-a", "read_p99_us") * 1000 -
                     durations[989]) <= 0.016 * durations[989]);
    assert_true(value("syscalls-a", "read_max_us") == durations[999] / 1000.0);
    assert_true(value("syscalls-a", "read_time_ns") == time);
  }
}

TEST(a_call_whose_maximum_went_with_the_previous_round_still_shows) {
  rounds(1, "a");
  add_read('a', 0, 5000000);
  memset(world.sums, 0, sizeof(world.sums));
  rounds(1, "a");
  assert_in_range(value("syscalls-a", "read_max_us"), 5000 * 0.968, 5000);
}

TEST(the_kernel_and_user_space_agree_on_buckets) {
  uint64_t seed = 2;
  for (unsigned i = 0; i < 200000; i++) {
    uint64_t edge = (UINT64_C(1) << i % 64) + i / 64 % 3 - 1;
    uint64_t any = next_random(&seed) >> i % 64;
    assert_int_equal(tracer_bucket(edge), histogram_bucket(edge));
    assert_int_equal(tracer_bucket(any), histogram_bucket(any));
  }
}

#define IN_A_WORLD(test)                                                       \
  cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      IN_A_WORLD(a_name_keeps_its_index_while_it_lives),
      IN_A_WORLD(a_program_that_no_scan_finds_has_an_unbroken_series),
      IN_A_WORLD(names_that_have_gone_are_forgotten),
      IN_A_WORLD(an_index_is_reused_only_after_its_last_calls_are_reported),
      IN_A_WORLD(an_answer_that_the_kernel_refused_is_given_again),
      IN_A_WORLD(
          the_verbs_add_up_to_their_kind_with_the_calls_before_the_answer),
      IN_A_WORLD(percentiles_are_of_one_round_and_within_their_bound),
      IN_A_WORLD(a_call_whose_maximum_went_with_the_previous_round_still_shows),
      cmocka_unit_test(the_kernel_and_user_space_agree_on_buckets),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
