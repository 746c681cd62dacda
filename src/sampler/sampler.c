#include "sampler/sampler.h"

#include "base/thread.h"
#include "base/util.h"
#include "devices/listing.h"
#include "sampler/sampled_device.h"
#include "sampler/scheduler.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#define USUAL_TIMER_SLACK (50 * MICROSECOND)

struct sampler {
  struct sampler_options options;
  struct scheduler *scheduler;
  pthread_mutex_t lock;
  void *names; /* a search tree of the names that have a probe */
};

struct probe_task {
  struct scheduler_task task;
  struct sampler *sampler;
  struct sampled_device probe;
};

/* Gives each new device a probe. A probe ends by itself. */
struct list_task {
  struct scheduler_task task;
  struct sampler *sampler;
  struct device_listing listing;
  bool has_listed;
};

static int compare_names(const void *a, const void *b) { return strcmp(a, b); }

static bool step_probe(struct scheduler_task *task, struct sockets *sockets,
                       uint64_t now, struct pace *pace) {
  return sampled_device_step(&((struct probe_task *)task)->probe, sockets, now,
                             pace);
}

static void finish_probe(struct scheduler_task *task) {
  struct probe_task *self = (struct probe_task *)task;
  sampled_device_close(&self->probe);
  pthread_mutex_lock(&self->sampler->lock);
  tdelete(self->probe.name, &self->sampler->names, compare_names);
  pthread_mutex_unlock(&self->sampler->lock);
}

/* Returns NULL if the name has a probe, or if memory has run out. */
static struct probe_task *claim(struct sampler *sampler, const char *name) {
  if (tfind(name, &sampler->names, compare_names) != NULL)
    return NULL;
  struct probe_task *task = malloc(sizeof(*task));
  if (task == NULL)
    return NULL;
  *task =
      (struct probe_task){.task = {.step = step_probe, .finish = finish_probe},
                          .sampler = sampler,
                          .probe.options = &sampler->options};
  text_copy(task->probe.name, sizeof(task->probe.name), name);
  if (tsearch(task->probe.name, &sampler->names, compare_names) != NULL)
    return task;
  free(task);
  return NULL;
}

static bool step_list(struct scheduler_task *task, struct sockets *sockets,
                      uint64_t now, struct pace *pace) {
  struct list_task *self = (struct list_task *)task;
  struct sampler *sampler = self->sampler;
  (void)sockets, (void)now;
  pace->period = sampler->options.rescan;
  /* Whoever starts a sampler lists the devices too, and reports a failure. */
  if (device_list(sampler->options.devices, &self->listing) != 0)
    return true;

  if (!self->has_listed)
    listing_sort(&self->listing);
  for (size_t i = 0; i < self->listing.count; i++) {
    pthread_mutex_lock(&sampler->lock);
    struct probe_task *added = claim(sampler, self->listing.items[i].name);
    pthread_mutex_unlock(&sampler->lock);
    if (added != NULL) {
      added->probe.is_new = self->has_listed;
      scheduler_add(sampler->scheduler, &added->task);
    }
  }
  self->has_listed = true;
  return true;
}

static void finish_list(struct scheduler_task *task) {
  free(((struct list_task *)task)->listing.items);
}

int sampler_start(const struct sampler_options *options,
                  struct sampler **result) {
  struct sampler *sampler = calloc(1, sizeof(*sampler));
  struct list_task *list = malloc(sizeof(*list));
  if (sampler != NULL && list != NULL)
    sampler->scheduler =
        scheduler_create(MIN_OF(options->interval / 20, USUAL_TIMER_SLACK));
  if (sampler == NULL || sampler->scheduler == NULL) {
    free(sampler);
    free(list);
    return -ENOMEM;
  }
  sampler->options = *options;
  pthread_mutex_init(&sampler->lock, NULL);
  *list = (struct list_task){.task = {.step = step_list, .finish = finish_list},
                             .sampler = sampler};
  scheduler_add(sampler->scheduler, &list->task);

  int status = scheduler_start(sampler->scheduler);
  if (status != 0)
    sampler_stop(sampler, 0);
  else
    *result = sampler;
  return status;
}

bool sampler_wait_until_ready(struct sampler *sampler, uint64_t deadline) {
  return scheduler_wait_until_ready(sampler->scheduler, deadline);
}

bool sampler_stop(struct sampler *sampler, uint64_t deadline) {
  if (!scheduler_destroy(sampler->scheduler, deadline))
    return false;
  pthread_mutex_destroy(&sampler->lock);
  free(sampler);
  return true;
}
