#include "base/clock.h"
#include "devices/pool.h"
#include "unit.h"

#include <semaphore.h>

#define BLOCKED 40
#define QUICK 100
#define FOREVER (3600 * SECOND)

static sem_t gate;

static void run_blocked(struct pool_job *job, struct sockets *sockets) {
  (void)job, (void)sockets;
  sem_wait(&gate);
}

static void run_quick(struct pool_job *job, struct sockets *sockets) {
  (void)job, (void)sockets;
}

static void await(struct pool *pool, struct pool_job *job) {
  while (!pool_take(job))
    pool_wait(pool, clock_now() + FOREVER, FOREVER);
}

TEST(jobs_behind_blocked_ones_run_and_shutdown_does_not_wait) {
  static struct pool_job blocked[BLOCKED], quick[QUICK];
  struct pool *pool = pool_create(MILLISECOND);
  sem_init(&gate, 0, 0);
  for (size_t i = 0; i < BLOCKED; i++) {
    blocked[i].run = run_blocked;
    pool_submit(pool, &blocked[i]);
  }
  for (size_t i = 0; i < QUICK; i++) {
    quick[i].run = run_quick;
    pool_submit(pool, &quick[i]);
  }
  pool_wait(pool, clock_now() + FOREVER, 10 * MILLISECOND);

  for (size_t i = 0; i < QUICK; i++)
    await(pool, &quick[i]);
  for (size_t i = 0; i < BLOCKED; i++)
    assert_false(pool_take(&blocked[i]));
  assert_false(pool_destroy(pool, clock_now() + MILLISECOND));

  for (size_t i = 0; i < BLOCKED; i++)
    sem_post(&gate);
  assert_true(pool_destroy(pool, clock_now() + FOREVER));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(jobs_behind_blocked_ones_run_and_shutdown_does_not_wait),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
