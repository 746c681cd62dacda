/* The doctor's and the monitor's use of memory, and their lack of it. */
#include "failing_host.h"

#include "base/clock.h"
#include "collector/doctor.h"

static struct device_options options = DEVICE_OPTIONS_DEFAULT;

TEST(any_call_may_fail_and_a_sick_host_never_passes) {
  lay_out("class/infiniband/a/ports/1/state", "1: DOWN");
  lay_out("class/infiniband/b/ports/1/state", "4: ACTIVE");
  lay_out("class/infiniband/b/ports/1/rate", "100 Gb/sec (4X EDR)");
  lay_out("class/infiniband/b/ports/1/counters/symbol_error", "1");
  text_copy(options.sysfs_root, ROOT_SIZE, scratch);

  int failed = 0, completed = 0;
  do {
    struct doctor *doctor = test_calloc(1, sizeof(*doctor));
    doctor->state_path = scratch_path("state");
    calls_left = ++failed;
    if (doctor_run(doctor, &options, &(struct text_list){0}) == 0) {
      assert_true(doctor_worst(doctor) >= SEVERITY_WARNING);
      completed++;
    }
    assert_true(doctor_free(doctor));
    test_free(doctor);
  } while (calls_left <= 0);
  calls_left = 0;
  assert_in_range(completed, 10, failed - 1);
}

static unsigned told[SEVERITY_CRITICAL + 1];

static void count(const struct finding *finding, void *context) {
  (void)context;
  told[finding->severity]++;
}

static void add_device(unsigned number) {
  char path[64];
  text_format(path, sizeof(path), "class/infiniband/hca%u/ports/1/state",
              number);
  lay_out(path, "4: ACTIVE");
}

static void run_rounds(struct collector *collector, struct batch *batch) {
  for (int round = 0; round < 3; round++) {
    batch_clear(batch);
    collector_whole_round(collector, batch, 60 * SECOND);
  }
}

TEST(only_so_many_vanished_devices_are_remembered) {
  static const struct health_options health = {.scans_nothing = true,
                                               .events = {count, NULL}};
  static const struct selection selection = {.groups = 1};
  const unsigned devices = VANISHED_LIMIT + 100;
  text_copy(options.sysfs_root, ROOT_SIZE, scratch);
  for (unsigned number = 0; number < devices; number++)
    add_device(number);
  struct batch batch = {0};
  struct collector *collector =
      collector_create_with_health(&options, &selection, 600 * SECOND, &health);
  run_rounds(collector, &batch);

  char away[128];
  text_copy(away, sizeof(away), scratch_path("away"));
  assert_int_equal(rename(scratch_path("class"), away), 0);
  run_rounds(collector, &batch);
  assert_int_equal(told[SEVERITY_CRITICAL], devices);
  int before = allocations;
  run_rounds(collector, &batch);
  assert_int_equal(allocations, before);

  add_device(0);
  run_rounds(collector, &batch);
  assert_int_equal(told[SEVERITY_OK], 0);
  add_device(200);
  run_rounds(collector, &batch);
  assert_int_equal(told[SEVERITY_OK], 1);
  assert_true(collector_destroy(collector, clock_now() + 60 * SECOND));
  batch_free(&batch);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCRATCH_TEST(any_call_may_fail_and_a_sick_host_never_passes),
      SCRATCH_TEST(only_so_many_vanished_devices_are_remembered),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
