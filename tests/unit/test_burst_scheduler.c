/* The scheduler on real threads, with tasks that wait when they are told to. */
#include "unit.h"

#include "base/util.h"
#include "sampler/scheduler.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define TIMEOUT (30 * SECOND)
#define UNTIL(condition)                                                       \
  for (uint64_t until = clock_now() + TIMEOUT; !(condition); pause_briefly())  \
  assert_true(clock_now() < until)

/* What a task does and has done. It outlives the task. */
struct script {
  _Atomic(uint64_t) read_time; /* that it claims */
  atomic_bool blocks, ends;
  atomic_bool is_in_step, has_overlapped, was_slowed;
  atomic_uint steps, finishes;
  _Atomic(pthread_t) thread;
};

struct scripted_task {
  struct scheduler_task task;
  struct script *script;
};

static void pause_briefly(void) {
  clock_sleep_until(clock_now() + MILLISECOND);
}

static bool step(struct scheduler_task *task, struct sockets *sockets,
                 uint64_t now, struct pace *pace) {
  struct script *script = ((struct scripted_task *)task)->script;
  (void)sockets, (void)now;
  if (atomic_exchange(&script->is_in_step, true))
    script->has_overlapped = true;
  script->thread = pthread_self();
  script->was_slowed = pace->is_slowed;
  while (script->blocks)
    pause_briefly();
  pace->period = MILLISECOND;
  pace_learn(pace, script->read_time);
  pace->reads = 1;
  script->steps++;
  script->is_in_step = false;
  return !script->ends;
}

static void finish(struct scheduler_task *task) {
  ((struct scripted_task *)task)->script->finishes++;
}

static struct scheduler *start(double budget) {
  struct scheduler *scheduler;
  assert_int_equal(scheduler_start(MICROSECOND, budget, &scheduler), 0);
  return scheduler;
}

static void add(struct scheduler *scheduler, struct script *script,
                const char *card) {
  struct scripted_task *task = malloc(sizeof(*task));
  assert_non_null(task);
  *task = (struct scripted_task){{.step = step, .finish = finish}, script};
  assert_true(scheduler_add(scheduler, &task->task, card));
}

static void stop(struct scheduler *scheduler, struct script *scripts,
                 size_t count) {
  assert_true(scheduler_stop(scheduler, clock_now() + TIMEOUT));
  for (size_t i = 0; i < count; i++) {
    assert_int_equal(scripts[i].finishes, 1);
    assert_false(scripts[i].has_overlapped);
  }
}

static void wait_for_steps(struct script *script) {
  unsigned steps = script->steps;
  UNTIL(script->steps >= steps + 5);
}

static bool share_a_thread(struct script *a, struct script *b) {
  return pthread_equal(a->thread, b->thread);
}

TEST(quick_cards_share_a_thread_and_slow_ones_get_their_own) {
  struct script scripts[5] = {{.read_time = MICROSECOND},
                              {.read_time = MICROSECOND},
                              {.read_time = 200 * MICROSECOND},
                              {.read_time = 200 * MICROSECOND},
                              {.read_time = 200 * MICROSECOND}};
  static const char *const cards[] = {"a", "b", "c", "d", "d"};
  struct scheduler *scheduler = start(0.5);
  for (size_t i = 0; i < COUNT_OF(scripts); i++)
    add(scheduler, &scripts[i], cards[i]);
  assert_true(scheduler_wait_until_ready(scheduler, clock_now() + TIMEOUT));
  UNTIL(share_a_thread(&scripts[0], &scripts[1]) &&
        share_a_thread(&scripts[3], &scripts[4]) &&
        !share_a_thread(&scripts[0], &scripts[2]) &&
        !share_a_thread(&scripts[0], &scripts[3]) &&
        !share_a_thread(&scripts[2], &scripts[3]));

  scripts[2].read_time = MICROSECOND;
  UNTIL(share_a_thread(&scripts[0], &scripts[2]));
  stop(scheduler, scripts, COUNT_OF(scripts));
}

TEST(the_functions_of_a_card_share_its_budget) {
  struct script scripts[3];
  static const char *const cards[] = {"alone", "shared", "shared"};
  struct scheduler *scheduler = start(0.5);
  for (size_t i = 0; i < COUNT_OF(scripts); i++) {
    scripts[i] = (struct script){.read_time = 400 * MICROSECOND};
    add(scheduler, &scripts[i], cards[i]);
  }
  UNTIL(!share_a_thread(&scripts[0], &scripts[1]) && !scripts[0].was_slowed &&
        scripts[1].was_slowed && scripts[2].was_slowed);
  stop(scheduler, scripts, COUNT_OF(scripts));
}

TEST(a_blocked_task_holds_up_no_other_and_goes_on_afterwards) {
  for (uint64_t read_time = MICROSECOND; read_time <= MILLISECOND;
       read_time *= 1000) {
    struct script scripts[3];
    struct scheduler *scheduler = start(1);
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
      scripts[i] = (struct script){.read_time = read_time};
      add(scheduler, &scripts[i], i < 2 ? "a" : "b");
    }
    UNTIL(scripts[2].steps > 0 && share_a_thread(&scripts[0], &scripts[2]) ==
                                      (read_time == MICROSECOND));
    scripts[0].blocks = true;
    wait_for_steps(&scripts[1]);
    unsigned steps = scripts[0].steps;
    wait_for_steps(&scripts[1]);
    wait_for_steps(&scripts[2]);
    assert_int_equal(scripts[0].steps, steps);

    scripts[0].blocks = false;
    wait_for_steps(&scripts[0]);
    UNTIL(share_a_thread(&scripts[0], &scripts[1]));
    stop(scheduler, scripts, COUNT_OF(scripts));
  }
}

TEST(a_task_that_ends_is_finished_once_and_its_card_can_return) {
  struct script scripts[2] = {{.read_time = MILLISECOND},
                              {.read_time = MILLISECOND}};
  struct scheduler *scheduler = start(1);
  for (size_t i = 0; i < COUNT_OF(scripts); i++) {
    add(scheduler, &scripts[i], "a");
    UNTIL(scripts[i].steps > 100);
    scripts[i].ends = true;
    UNTIL(scripts[i].finishes > 0);
  }
  stop(scheduler, scripts, COUNT_OF(scripts));
}

TEST(neither_waiting_nor_stopping_outlasts_its_deadline) {
  struct script script = {.blocks = true};
  struct scheduler *scheduler = start(1);
  add(scheduler, &script, "a");
  UNTIL(script.is_in_step);
  assert_false(scheduler_wait_until_ready(scheduler, clock_now()));
  assert_false(scheduler_stop(scheduler, clock_now() + MILLISECOND));
  assert_int_equal(script.finishes, 0);
  script.blocks = false;
  stop(scheduler, &script, 1);
  assert_int_equal(script.steps, 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(quick_cards_share_a_thread_and_slow_ones_get_their_own),
      cmocka_unit_test(the_functions_of_a_card_share_its_budget),
      cmocka_unit_test(a_blocked_task_holds_up_no_other_and_goes_on_afterwards),
      cmocka_unit_test(
          a_task_that_ends_is_finished_once_and_its_card_can_return),
      cmocka_unit_test(neither_waiting_nor_stopping_outlasts_its_deadline),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
