#include "sampler/sampler.h"

#include "base/util.h"
#include "sampler/sampled_device.h"
#include "sampler/scheduler.h"

#include <errno.h>
#include <stdlib.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#define USUAL_TIMER_SLACK (50 * MICROSECOND)

struct sampler_task {
  struct scheduler_task task;
  struct sampled_device device;

  /* These belong to the thread that follows the inventory. */
  char name[NAME_SIZE];
  uint64_t inode, version;
  bool is_listed;
  UT_hash_handle hh;
};

struct sampler {
  struct sampler_options options;
  struct scheduler *scheduler;
  struct sampler_task *tasks; /* by name */
};

static bool step_task(struct scheduler_task *task, struct sockets *sockets,
                      uint64_t now, struct pace *pace) {
  struct sampler_task *self = (struct sampler_task *)task;
  if (self->device.is_ending)
    return false;
  sampled_device_step(&self->device, sockets, now, pace);
  return true;
}

static void finish_task(struct scheduler_task *task) {
  sampled_device_close(&((struct sampler_task *)task)->device);
}

int sampler_start(const struct sampler_options *options,
                  struct sampler **result) {
  struct sampler *sampler = calloc(1, sizeof(*sampler));
  if (sampler == NULL)
    return -ENOMEM;
  sampler->options = *options;
  int status =
      scheduler_start(MIN_OF(options->interval / 20, USUAL_TIMER_SLACK),
                      options->budget, &sampler->scheduler);
  if (status != 0)
    free(sampler);
  else
    *result = sampler;
  return status;
}

static bool add_task(struct sampler *sampler,
                     const struct device_entry *entry) {
  struct sampler_task *task = calloc(1, sizeof(*task));
  if (task == NULL)
    return false;
  task->task.step = step_task;
  task->task.finish = finish_task;
  task->device.options = &sampler->options;
  task->inode = entry->device->inode;
  task->version = entry->version;
  task->is_listed = true;
  text_copy(task->name, sizeof(task->name), entry->listed.name);

  if (sampled_device_update(&task->device, entry->device))
    HASH_ADD_STR(sampler->tasks, name, task);
  if (task->hh.tbl != NULL) {
    if (scheduler_add(sampler->scheduler, &task->task, entry->device->card))
      return true;
    HASH_DEL(sampler->tasks, task);
  }
  finish_task(&task->task);
  free(task);
  return false;
}

/* The scheduler may free the task from then on. */
static void end_task(struct sampler *sampler, struct sampler_task *task) {
  HASH_DEL(sampler->tasks, task);
  task->device.is_ending = true;
}

/* With a set missing, the rules could pick the wrong counters. */
static bool is_scanned(const struct device *device, unsigned sets) {
  for (size_t i = 1; i < device->node_count; i++)
    for (unsigned id = 0; id < SET_COUNT; id++)
      if ((sets & SET_BIT(id)) && !device->nodes[i].sets[id].scanned)
        return false;
  return true;
}

static bool follow_entry(struct sampler *sampler, struct inventory *inventory,
                         size_t index) {
  const struct device_entry *entry = inventory_at(inventory, index);
  if (entry->device == NULL)
    return !entry->is_unknown;
  struct sampler_task *task;
  HASH_FIND_STR(sampler->tasks, entry->listed.name, task);
  if (task != NULL && task->inode != entry->device->inode) {
    end_task(sampler, task);
    task = NULL;
  }
  if (task != NULL) {
    task->is_listed = true;
    if (atomic_exchange(&task->device.wants_scan, false))
      inventory_request_scan(inventory, index);
    if (task->version == entry->version)
      return true;
  }

  if (!is_scanned(entry->device, sampler->options.sets))
    return false;
  if (task == NULL)
    return add_task(sampler, entry);
  if (!sampled_device_update(&task->device, entry->device))
    return false;
  task->version = entry->version;
  return true;
}

bool sampler_follow(struct sampler *sampler, struct inventory *inventory) {
  struct inventory_status status = inventory_status(inventory);
  bool is_complete = status.is_complete;
  for (size_t i = 0; i < status.count; i++)
    is_complete &= follow_entry(sampler, inventory, i);

  struct sampler_task *task, *next;
  HASH_ITER(hh, sampler->tasks, task, next) {
    if (task->is_listed)
      task->is_listed = false;
    else
      end_task(sampler, task);
  }
  return is_complete;
}

bool sampler_wait_until_ready(struct sampler *sampler, uint64_t deadline) {
  return scheduler_wait_until_ready(sampler->scheduler, deadline);
}

bool sampler_stop(struct sampler *sampler, uint64_t deadline) {
  struct sampler_task *task, *next;
  HASH_ITER(hh, sampler->tasks, task, next) { end_task(sampler, task); }
  if (!scheduler_stop(sampler->scheduler, deadline))
    return false;
  free(sampler);
  return true;
}
