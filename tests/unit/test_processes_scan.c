/* The whole of <Processes> on a laid-out host, with the kernel's lists faked.
 */
#include "failing_host.h"

#include "base/clock.h"
#include "kernel/restrack.h"
#include "processes/processes.h"

#define TIMEOUT (60 * SECOND)
#define NONE OBJECT_NO_ID
#define ENDED_THREAD 99

/* id, PD, context, thread, port, whether it is the kernel's, bytes */
static const struct {
  enum object_kind kind;
  struct object object;
} objects[] = {
    {OBJECT_CTX, {0, NONE, 0, 0, 0, false, 0}},
    {OBJECT_CTX, {1, NONE, 1, 20, 0, false, 0}},
    {OBJECT_CTX, {2, NONE, 2, ENDED_THREAD, 0, false, 0}},
    {OBJECT_CTX, {3, NONE, 3, 0, 0, false, 0}},
    {OBJECT_PD, {5, 5, 0, 0, 0, false, 0}},
    {OBJECT_PD, {6, 6, 2, ENDED_THREAD, 0, false, 0}},
    {OBJECT_MR, {1, 5, NONE, 11, 0, false, 4096}},
    {OBJECT_MR, {2, 5, NONE, 11, 0, false, UINT64_MAX}},
    {OBJECT_QP, {1, NONE, NONE, 0, 1, true, 0}},
    {OBJECT_QP, {2, 5, NONE, 0, 1, false, 0}},
    {OBJECT_QP, {3, 5, NONE, 10, 2, false, 0}},
    {OBJECT_QP, {4, NONE, NONE, 20, 1, false, 0}},
    {OBJECT_QP, {5, NONE, NONE, 20, 1, false, 0}},
    {OBJECT_QP, {6, 6, NONE, ENDED_THREAD, 1, false, 0}},
};

static atomic_int failing_kind, dumps;
static atomic_uint dump_ms;
static atomic_bool dump_hangs, dump_has_hung;

#define FAKE(type, name, ...)                                                  \
  type __wrap_##name(__VA_ARGS__);                                             \
  type __wrap_##name(__VA_ARGS__)

FAKE(bool, task_has_ended, uint32_t thread) { return thread == ENDED_THREAD; }

static struct device_options devices;
static struct device_entry entry;

FAKE(struct inventory_status, inventory_status,
     const struct inventory *inventory) {
  (void)inventory;
  return (struct inventory_status){&devices, .count = 1, .is_complete = true};
}

FAKE(const struct device_entry *, inventory_at,
     const struct inventory *inventory, size_t index) {
  (void)inventory;
  return index == 0 ? &entry : NULL;
}

static void open_device(void) {
  device_close(entry.device);
  assert_int_equal(device_open(&devices, &(struct listed_device){.name = "hca"},
                               NULL, &entry.device),
                   0);
  entry.device->has_netlink = true;
  entry.version++;
}

FAKE(int, restrack_count, struct netlink *netlink, uint32_t device,
     uint64_t *counts) {
  (void)netlink, (void)device;
  memset(counts, 0, OBJECT_KINDS * sizeof(*counts));
  for (size_t i = 0; i < COUNT_OF(objects); i++)
    counts[objects[i].kind]++;
  counts[OBJECT_SRQ] = OBJECT_UNTRACKED;
  return 0;
}

FAKE(int, restrack_dump, struct netlink *netlink, uint32_t device,
     struct object_sink *sink) {
  (void)netlink, (void)device;
  dumps++;
  if (sink->kind == OBJECT_QP)
    clock_sleep_until(clock_now() + dump_ms * MILLISECOND);
  while (dump_hangs) {
    dump_has_hung = true;
    clock_sleep_until(clock_now() + MILLISECOND);
  }
  int status = (int)sink->kind == failing_kind ? -EIO : 0;
  for (size_t i = 0; status == 0 && i < COUNT_OF(objects); i++)
    if (objects[i].kind == sink->kind)
      status = sink->take(&objects[i].object, false, sink->context);
  return status;
}

static struct batch batch;

static int set_up(void **state) {
  if (scratch_create(state) != 0)
    return 1;
  lay_out("class/infiniband/hca/node_guid", "0000:0000:0000:0000");
  lay_out("class/infiniband/hca/ports/1/state", "4: ACTIVE");
  lay_out("class/infiniband/hca/ports/2/state", "4: ACTIVE");
  lay_out("10/status", "Name:\ttrain\nTgid:\t10");
  lay_out("10/comm", "train");
  lay_out("11/status", "Name:\tworker\nTgid:\t10");
  lay_out("20/status", "Name:\tx\nTgid:\t20");
  lay_out("20/comm", "se\033rve");
  devices = (struct device_options)DEVICE_OPTIONS_DEFAULT;
  text_copy(devices.sysfs_root, ROOT_SIZE, scratch);
  text_copy(devices.proc_root, ROOT_SIZE, scratch);
  failing_kind = -1;
  open_device();
  return array_reserve(&batch.samples, &batch.capacity, 64,
                       sizeof(struct sample));
}

static int tear_down(void **state) {
  patterns_free(&devices.ports);
  batch_free(&batch);
  return scratch_remove(state);
}

static struct processes *start(uint64_t interval) {
  struct processes *processes = processes_start(
      &devices, &(struct processes_options){.interval = interval, .limit = 5});
  batch_clear(&batch);
  if (processes != NULL) {
    processes_follow(processes, NULL);
    assert_true(processes_wait_until_ready(processes, clock_now() + TIMEOUT));
    processes_collect(processes, &batch);
  }
  return processes;
}

static void stop(struct processes *processes) {
  assert_true(processes_stop(processes, clock_now() + TIMEOUT));
}

/* -1 if there is none. */
static int value(const char *instance, const char *name) {
  for (size_t i = 0; i < batch.count; i++)
    if (strcmp(batch.samples[i].instance, instance) == 0 &&
        strcmp(batch.samples[i].name, name) == 0)
      return (int)batch.samples[i].gauge;
  return -1;
}

/* Returns how many of the true values there are. A false one fails the test. */
static size_t count_true_values(void) {
  static const struct {
    const char *instance, *name;
    int value;
  } truths[] = {
      {"process-train", "res_ctx", 1},
      {"process-train", "res_pd", 1},
      {"process-train", "res_qp", 2},
      {"process-train", "res_mr", 2},
      {"process-train", "res_cq", 0},
      {"process-train", "registered_bytes", 4096},
      {"process-se_rve", "res_qp", 2},
      {"process_kernel", "res_qp", 1},
      {"process_other", "res_ctx", 1},
      {"process_other", "res_qp", 0},
  };
  size_t count = 0;
  for (size_t i = 0; i < COUNT_OF(truths); i++) {
    int found = value(truths[i].instance, truths[i].name);
    if (found != -1)
      assert_int_equal(found, truths[i].value);
    count += found != -1;
  }
  return count;
}
#define ALL_TRUE_VALUES 10

TEST(objects_find_their_process_and_are_reported_once) {
  struct processes *processes = start(3600 * SECOND);
  assert_int_equal(count_true_values(), ALL_TRUE_VALUES);
  assert_int_equal(value("process-train", "res_srq"), -1);
  batch_clear(&batch);
  processes_collect(processes, &batch);
  assert_int_equal(batch.count, 0);
  stop(processes);
}

TEST(a_port_lists_its_busiest_processes_first) {
  struct processes *processes = start(3600 * SECOND);
  struct port_process list[2];
  assert_int_equal(processes_on_port(processes, "hca", 1, list, 1), 2);
  assert_string_equal(list[0].name, "se?rve");
  assert_true(list[0].pid == 20 && list[0].qps == 2);
  assert_int_equal(processes_on_port(processes, "hca", 2, list, 2), 1);
  assert_true(list[0].pid == 10 && list[0].qps == 1);
  assert_int_equal(processes_on_port(processes, "another", 1, list, 2), -1);
  stop(processes);
}

TEST(objects_on_other_ports_are_left_out) {
  char error[64];
  assert_int_equal(patterns_add(&devices.ports, "hca:2", error, 64), 0);
  open_device();
  stop(start(3600 * SECOND));
  assert_int_equal(value("process-train", "res_qp"), 1);
  assert_int_equal(value("process-train", "res_mr"), 2);
  assert_int_equal(value("process-se_rve", "res_qp"), 0);
}

TEST(a_list_that_fails_is_unknown_rather_than_empty) {
  failing_kind = OBJECT_QP;
  struct processes *processes = start(3600 * SECOND);
  assert_int_equal(value("process-train", "res_qp"), -1);
  assert_int_equal(value("process-train", "res_mr"), 2);
  assert_int_equal(processes_on_port(processes, "hca", 1, NULL, 0), -1);
  stop(processes);
}

TEST(any_call_may_fail_and_no_value_is_false) {
  int failed = 0;
  do {
    calls_left = ++failed;
    struct processes *processes = start(3600 * SECOND);
    if (processes != NULL)
      stop(processes);
    count_true_values();
  } while (calls_left <= 0);
  calls_left = 0;
  assert_true(failed > 15);
}

static void wait_for_dumps(int count) {
  uint64_t deadline = clock_now() + TIMEOUT;
  for (int target = dumps + count; dumps < target;) {
    assert_true(clock_now() < deadline);
    clock_sleep_until(clock_now() + MILLISECOND);
  }
}

TEST(steady_scans_allocate_nothing) {
  struct processes *processes = start(MILLISECOND);
  wait_for_dumps(16);
  int before = allocations;
  wait_for_dumps(16);
  assert_int_equal(allocations, before);
  stop(processes);
}

TEST(values_of_slow_scans_carry_the_time_until_the_next) {
  const uint64_t interval = 20 * MILLISECOND;
  dump_ms = 5;
  struct processes *processes = start(interval);
  dump_ms = 0;
  const struct sample first = batch.samples[0];
  assert_true(first.interval >= 3 * interval && first.interval % interval == 0);
  for (batch_clear(&batch); batch.count == 0;) {
    clock_sleep_until(clock_now() + interval);
    processes_collect(processes, &batch);
  }
  assert_true(batch.samples[0].time + interval >= first.time + first.interval);
  assert_int_equal(batch.interval, 0);
  stop(processes);

  stop(start(3600 * SECOND));
  assert_int_equal(batch.samples[0].interval, 0);
}

TEST(a_device_that_hangs_holds_up_no_caller) {
  /* Static, since what is left behind is never freed. */
  static struct processes *volatile processes;
  dump_hangs = true;
  processes = processes_start(&devices,
                              &(struct processes_options){.interval = SECOND});
  processes_follow(processes, NULL);
  while (!dump_has_hung)
    clock_sleep_until(clock_now() + MILLISECOND);
  processes_collect(processes, &batch);
  assert_int_equal(batch.count, 0);
  assert_int_equal(processes_on_port(processes, "hca", 1, NULL, 0), -1);
  assert_false(processes_stop(processes, clock_now() + MILLISECOND));
}

#define HOST_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(objects_find_their_process_and_are_reported_once),
      HOST_TEST(a_port_lists_its_busiest_processes_first),
      HOST_TEST(objects_on_other_ports_are_left_out),
      HOST_TEST(a_list_that_fails_is_unknown_rather_than_empty),
      HOST_TEST(any_call_may_fail_and_no_value_is_false),
      HOST_TEST(steady_scans_allocate_nothing),
      HOST_TEST(values_of_slow_scans_carry_the_time_until_the_next),
      HOST_TEST(a_device_that_hangs_holds_up_no_caller),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
