/* Traffic by job, scan by scan, on a laid-out mlx5 port. */
#include "processes_kernel.h"

#include "base/clock.h"
#include "collector/collector.h"
#include "processes/process_series.h"
#include "processes/resource_scan.h"
#include "sampler/port_sampler.h"

#define PORT "class/infiniband/hca/ports/1/"
#define ABSENT UINT64_MAX
#define TIMEOUT (60 * SECOND)

static struct device_options device_options;
static struct processes_options options;
static struct scanned_device scanned;
static struct resource_scan *scan;
static struct scan_result result;
static struct process_groups groups;
static struct batch batch;
static uint64_t port_bytes;

static void send_bytes(uint64_t bytes) {
  char text[32];
  port_bytes += bytes;
  text_format(text, sizeof(text), "%llu", (unsigned long long)port_bytes / 4);
  lay_out(PORT "counters/port_xmit_data", text);
}

static void start(void) {
  device_traffic_destroy(scanned.traffic);
  scanned.traffic = NULL;
  resource_scan_destroy(scan);
  process_groups_free(&groups);
  scan_result_free(&result);
  result = (struct scan_result){0};
  scan = resource_scan_create(&device_options, &options);
  assert_true(process_groups_init(&groups, GROUP_BY_JOB, options.limit));
}

static int set_up(void **state) {
  static const struct selection selection = {.groups = PORT_SAMPLER_GROUPS};
  if (scratch_create(state) != 0)
    return 1;
  lay_out(PORT "state", "4: ACTIVE");
  lay_out(PORT "counters/port_rcv_data", "1");
  lay_out(PORT "hw_counters/rx_write_requests", "0");
  lay_out(PORT "hw_counters/out_of_buffer", "0");
  lay_out(PORT "hw_counters/np_cnp_sent", "0");
  send_bytes(4000);
  device_options = (struct device_options)DEVICE_OPTIONS_DEFAULT;
  text_copy(device_options.sysfs_root, ROOT_SIZE, scratch);
  struct collector *collector =
      collector_create(&device_options, &selection, TIMEOUT);
  collector_whole_round(collector, &batch, TIMEOUT);
  scanned = (struct scanned_device){
      .device =
          device_copy(inventory_at(collector_inventory(collector), 0)->device)};
  assert_true(collector_destroy(collector, clock_now() + TIMEOUT));

  kernel = (struct played_kernel){0};
  options = (struct processes_options){
      .grouping = GROUP_BY_JOB, .limit = 3, .per_port = true, .traffic = true};
  start();
  return array_reserve(&batch.samples, &batch.capacity, 4096,
                       sizeof(struct sample));
}

static int tear_down(void **state) {
  device_traffic_destroy(scanned.traffic);
  device_close(scanned.device);
  scanned = (struct scanned_device){0};
  batch_free(&batch);
  return scratch_remove(state);
}

static void scan_once(void) {
  static const atomic_bool never;
  resource_scan_run(scan, &(struct scanned_devices){&scanned, 1, true}, &result,
                    &never);
  process_groups_update(&groups, &result);
  batch_clear(&batch);
  process_series_emit(&groups, &result, &options, &batch);
}

/* Of a pair, its tx. */
static uint64_t value(const char *instance, const char *name) {
  for (size_t i = 0; i < batch.count; i++) {
    const struct sample *sample = &batch.samples[i];
    if (strcmp(sample->instance, instance) == 0 &&
        strcmp(sample->name, name) == 0)
      return sample->type == TYPE_GAUGE
                 ? (uint64_t)sample->gauge
                 : sample->counts[sample->type == TYPE_IF_OCTETS];
  }
  return ABSENT;
}

static uint64_t next_value(const char *instance, const char *name) {
  scan_once();
  return value(instance, name);
}

static struct played_task *run_task(size_t index, uint32_t job, uint32_t set,
                                    uint64_t bytes) {
  static uint32_t pids;
  kernel.tasks[index] = (struct played_task){++pids, job, set, .bytes = bytes};
  return &kernel.tasks[index];
}

TEST(a_reused_id_and_qp_number_begin_a_new_set) {
  run_task(0, 1, 7, 100);
  assert_int_equal(next_value("job-1", "total"), 100);
  run_task(0, 1, 7, 130);
  assert_int_equal(next_value("job-1", "total"), 230);
  run_task(0, 2, 7, 500);
  assert_int_equal(next_value("job-2", "total"), 500);
  assert_int_equal(value("job-1", "total"), ABSENT);
}

TEST(totals_go_on_in_the_next_step_of_a_job_that_was_not_idle_longest) {
  run_task(0, 1, 1, 100);
  run_task(1, 2, 2, 200);
  run_task(2, 3, 3, 300);
  scan_once();
  kernel.tasks[1].pid = 0;
  scan_once();
  kernel.tasks[0].pid = 0;
  run_task(1, 4, 2, 400);
  assert_int_equal(next_value("job-4", "total"), 400);
  run_task(0, 1, 1, 10);
  run_task(3, 5, 4, 500);
  assert_int_equal(next_value("job-1", "total"), 110);
  assert_int_equal(value("job_other", "total"), 500);
  assert_int_equal(value("hca-1", "qps_job_other"), 1);
}

TEST(errors_wrap_at_32_bits_and_bytes_may_restart_alone) {
  struct played_task *task = run_task(0, 1, 1, 900);
  task->drops = UINT32_MAX - 1;
  scan_once();
  task->drops += 5;
  assert_int_equal(next_value("job-1", "rx_drops"), task->drops);
  task->bytes = 20;
  assert_int_equal(next_value("job-1", "rx_drops"), task->drops);
  assert_int_equal(value("job-1", "total"), 920);
  assert_int_equal(value("job-1", "cnp_sent"), ABSENT);
}

TEST(a_set_that_a_dump_misses_is_not_counted_twice) {
  struct played_task *ahead = run_task(0, 1, 1, 100),
                     *large = run_task(1, 2, 2, 200);
  run_task(2, 3, 3, 300);
  scan_once();
  ahead->is_skipped = true;
  assert_int_equal(next_value("job-1", "total"), ABSENT);
  ahead->is_skipped = false;
  large->is_too_large = true;
  for (int scans = 0; scans < 3; scans++) {
    assert_int_equal(next_value("job-1", "total"), 100);
    assert_int_equal(value("job-3", "total"), ABSENT);
    assert_int_equal(value("hca-1", "counter_sets"), ABSENT);
  }
  large->is_too_large = false;
  assert_int_equal(next_value("job-3", "total"), 300);
}

static void neighbour_comes(void) {
  run_task(1, 2, 0, 0);
  send_bytes(4000);
}

static void neighbour_goes(void) { send_bytes(4000); }

static void job_sends(void) { send_bytes(40); }

TEST(a_neighbour_that_comes_or_goes_during_a_listing_is_not_charged) {
  run_task(0, 1, 0, 0);
  assert_int_equal(next_value("job-1", "sole_user"), 0);
  kernel.while_listing = job_sends;
  assert_int_equal(next_value("job-1", "sole_user"), 0);
  kernel.while_listing = neighbour_comes;
  assert_int_equal(next_value("job-1", "sole_user"), 40);
  assert_int_equal(next_value("job-1", "sole_user"), 40);
  kernel.tasks[1].pid = 0;
  kernel.while_listing = neighbour_goes;
  scan_once();
  assert_int_equal(next_value("job-1", "sole_user"), 40);
}

TEST(a_port_read_is_made_up_for_but_a_listing_is_not) {
  run_task(0, 1, 0, 0);
  scan_once();
  lay_out(PORT "counters/port_xmit_data", "N/A (no PMA)");
  assert_int_equal(next_value("job-1", "sole_user"), ABSENT);
  send_bytes(400);
  assert_int_equal(next_value("job-1", "sole_user"), 400);
  send_bytes(40);
  scanned.version++;
  assert_int_equal(next_value("job-1", "sole_user"), 440);
  send_bytes(4000);
  kernel.list_error = -EAGAIN;
  assert_int_equal(next_value("job-1", "sole_user"), ABSENT);
  kernel.list_error = 0;
  assert_int_equal(next_value("job-1", "sole_user"), 440);
}

TEST(binding_asks_for_bytes_where_the_kernel_can_and_only_once) {
  kernel.enabled = 2;
  scan_once();
  assert_int_equal(kernel.changes, 0);
  options.bind_counters = true;
  scan_once();
  assert_true(kernel.mask == RDMA_COUNTER_MASK_PID && kernel.enabled == 2);
  kernel.is_6_15 = true;
  for (int scans = 0; scans < 3; scans++)
    scan_once();
  assert_true(kernel.with_optional && kernel.enabled == 2 + 4 + 8);
  assert_int_equal(kernel.changes, 3);
}

TEST(any_call_may_fail_and_no_total_is_false) {
  int failed = 0;
  for (bool has_failed = true; has_failed;) {
    start();
    struct played_task *task = run_task(0, 1, 1, 100);
    calls_left = ++failed;
    for (int scans = 0; scans < 2; scans++) {
      scanned.version++;
      uint64_t total = next_value("job-1", "total");
      assert_true(total == ABSENT || total == task->bytes);
      task->bytes += 10;
    }
    has_failed = calls_left <= 0;
    calls_left = 0;
    memset(scanned.retries, 0, sizeof(scanned.retries));
    assert_int_equal(next_value("job-1", "total"), task->bytes);
  }
  assert_true(failed > 20);
}

TEST(memory_stays_flat_over_100000_jobs) {
  options.limit = MOST_TASKS;
  start();
  int settled = 0;
  for (uint32_t job = 0; job < 100000 + 3 * MOST_TASKS; job++) {
    char instance[NAME_SIZE];
    run_task(job % MOST_TASKS, job, job + 1, job);
    if ((job + 1) % MOST_TASKS != 0)
      continue;
    text_format(instance, sizeof(instance), "job-%u", job);
    assert_int_equal(next_value(instance, "total"), job);
    if (job < 3 * MOST_TASKS)
      settled = allocations;
  }
  /* A long chain makes uthash double its buckets, which soon ends that. */
  assert_in_range(allocations - settled, 0, 4);
}

#define HOST_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(a_reused_id_and_qp_number_begin_a_new_set),
      HOST_TEST(
          totals_go_on_in_the_next_step_of_a_job_that_was_not_idle_longest),
      HOST_TEST(errors_wrap_at_32_bits_and_bytes_may_restart_alone),
      HOST_TEST(a_set_that_a_dump_misses_is_not_counted_twice),
      HOST_TEST(a_neighbour_that_comes_or_goes_during_a_listing_is_not_charged),
      HOST_TEST(a_port_read_is_made_up_for_but_a_listing_is_not),
      HOST_TEST(binding_asks_for_bytes_where_the_kernel_can_and_only_once),
      HOST_TEST(any_call_may_fail_and_no_total_is_false),
      HOST_TEST(memory_stays_flat_over_100000_jobs),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
