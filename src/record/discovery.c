#include "record/discovery.h"

#include "base/clock.h"
#include "base/thread.h"
#include "base/util.h"

#include <errno.h>
#include <stdlib.h>

#define PERIOD SECOND
#define FIRST_PERIOD (10 * MILLISECOND)
/* A device that does not answer holds up the others for this long. The first
 * round is longer, so that the ports of a short recording begin together. */
#define ROUND_TIME (100 * MILLISECOND)
#define FIRST_ROUND_TIME SECOND

struct record_discovery {
  struct inventory *inventory;
  struct sampler *sampler;
  pthread_t thread;
  pthread_mutex_t lock;
  pthread_cond_t has_changed;
  bool is_ready, is_stopping;
};

static void *plan_nothing(struct device *device, void *context) {
  (void)context;
  return device;
}

static void free_nothing(void *plan) { (void)plan; }

static void *run(void *argument) {
  struct record_discovery *discovery = argument;
  uint64_t period = FIRST_PERIOD, time = FIRST_ROUND_TIME;
  for (bool is_stopping = false; !is_stopping;) {
    inventory_discover(discovery->inventory, time);
    time = ROUND_TIME;
    bool is_complete = sampler_follow(discovery->sampler, discovery->inventory);
    period = is_complete ? PERIOD : MIN_OF(2 * period, PERIOD);

    pthread_mutex_lock(&discovery->lock);
    discovery->is_ready |= is_complete;
    pthread_cond_broadcast(&discovery->has_changed);
    for (uint64_t due = clock_now() + period;
         !discovery->is_stopping &&
         thread_cond_wait_until(&discovery->has_changed, &discovery->lock,
                                due);)
      ;
    is_stopping = discovery->is_stopping;
    pthread_mutex_unlock(&discovery->lock);
  }
  return NULL;
}

static bool destroy(struct record_discovery *discovery, uint64_t deadline) {
  if (discovery->inventory != NULL &&
      !inventory_destroy(discovery->inventory, deadline))
    return false;
  pthread_cond_destroy(&discovery->has_changed);
  pthread_mutex_destroy(&discovery->lock);
  free(discovery);
  return true;
}

int discovery_start(const struct device_options *options, unsigned sets,
                    struct sampler *sampler, struct record_discovery **result) {
  struct record_discovery *discovery = calloc(1, sizeof(*discovery));
  if (discovery == NULL)
    return -ENOMEM;
  pthread_mutex_init(&discovery->lock, NULL);
  thread_cond_init(&discovery->has_changed);
  struct planner planner = {
      .sets = sets, .plan = plan_nothing, .free_plan = free_nothing};
  discovery->sampler = sampler;
  discovery->inventory = inventory_create(options, &planner, PERIOD);
  int status =
      discovery->inventory == NULL
          ? -ENOMEM
          : thread_start(&discovery->thread, "rdma-discover", run, discovery);
  if (status != 0)
    destroy(discovery, clock_now() + PERIOD);
  else
    *result = discovery;
  return status;
}

bool discovery_wait_until_ready(struct record_discovery *discovery,
                                uint64_t deadline) {
  pthread_mutex_lock(&discovery->lock);
  while (!discovery->is_ready &&
         thread_cond_wait_until(&discovery->has_changed, &discovery->lock,
                                deadline))
    ;
  bool is_ready = discovery->is_ready;
  pthread_mutex_unlock(&discovery->lock);
  return is_ready;
}

bool discovery_stop(struct record_discovery *discovery, uint64_t deadline) {
  pthread_mutex_lock(&discovery->lock);
  discovery->is_stopping = true;
  pthread_cond_broadcast(&discovery->has_changed);
  pthread_mutex_unlock(&discovery->lock);
  return thread_join_until(discovery->thread, deadline) &&
         destroy(discovery, deadline);
}
