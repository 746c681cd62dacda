/* The doctor's and the monitor's use of memory, and their lack of it. */
#include "failing_host.h"

#include "base/clock.h"
#include "collector/doctor.h"
#include "health/monitor.h"

TEST(any_call_may_fail_and_a_sick_host_never_passes) {
  lay_out("class/infiniband/a/ports/1/state", "1: DOWN");
  lay_out("class/infiniband/b/ports/1/state", "4: ACTIVE");
  lay_out("class/infiniband/b/ports/1/rate", "100 Gb/sec (4X EDR)");
  lay_out("class/infiniband/b/ports/1/counters/symbol_error", "1");
  static struct device_options options = DEVICE_OPTIONS_DEFAULT;
  text_copy(options.sysfs_root, ROOT_SIZE, scratch);

  int failed = 0, completed = 0;
  do {
    struct doctor *doctor = test_calloc(1, sizeof(*doctor));
    calls_left = ++failed;
    if (doctor_run(doctor, &options, &(struct text_list){0}, 0) == 0) {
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

/* Two rounds on a host with one device, which has no ports. */
static void show(struct monitor *monitor, unsigned number) {
  static union {
    struct device device;
    char room[sizeof(struct device) + sizeof(struct node)];
  } one;
  one.device.node_count = 1;
  struct device_entry entry = {.listed.inode = number + 1,
                               .device = &one.device};
  struct device_entry *entries[] = {&entry};
  text_format(entry.listed.name, NAME_SIZE, "hca%u", number);
  struct inventory inventory = {.entries = entries,
                                .count = 1,
                                .is_complete = true,
                                .rounds.interval = SECOND};
  for (int round = 0; round < 2; round++)
    assert_true(monitor_round(monitor, &inventory,
                              &(struct finding_sink){count, NULL}));
}

TEST(only_so_many_vanished_devices_are_remembered) {
  const unsigned last = MONITOR_VANISHED_LIMIT + 100;
  struct monitor *monitor = monitor_create(false);
  for (unsigned number = 0; number <= last; number++)
    show(monitor, number);
  assert_int_equal(told[SEVERITY_CRITICAL], last);

  int before = allocations;
  show(monitor, last);
  assert_int_equal(allocations, before);

  show(monitor, 0);
  assert_int_equal(told[SEVERITY_OK], 0);
  show(monitor, 200);
  assert_int_equal(told[SEVERITY_OK], 1);
  monitor_destroy(monitor);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCRATCH_TEST(any_call_may_fail_and_a_sick_host_never_passes),
      cmocka_unit_test(only_so_many_vanished_devices_are_remembered),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
