/* The steps of one device that share a kind of job, and the two pool jobs that
 * take turns to run them: one for each part of a read. */
#ifndef DEVICES_READ_JOB_H
#define DEVICES_READ_JOB_H

#include "devices/pool.h"
#include "devices/read_step.h"

struct read_job_part {
  struct pool_job job;
  struct read_job *owner;
  size_t next; /* step: each gets its turn before any gets another */
};

struct read_job {
  pthread_mutex_t *lock; /* the device's */
  struct read_step *steps;
  size_t step_count;
  bool is_cancelled;
  bool should_check; /* whether the device's name still stands for it */
  struct read_job_part parts[PART_COUNT];
};

/* `sets` has the SET_BITs that are worth scanning. The job must stay at its
 * address. Returns false without memory. */
bool read_job_init(struct read_job *job, enum read_job_id id,
                   struct device *device, pthread_mutex_t *lock, unsigned sets,
                   bool is_new);

/* Requests what is due, and returns whether there was any. Needs the lock. */
bool read_job_submit(struct read_job *job, struct pool *pool,
                     const struct round_time *round, bool read);

bool read_job_is_busy(const struct read_job *job);

/* Takes a job that is all zero too. */
void read_job_free(struct read_job *job);

#endif
