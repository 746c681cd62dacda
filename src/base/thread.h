/* Threads that behave in someone else's process. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts a named thread with a 512 KiB stack. It takes none of the host's
 * signals, only its own faults. Returns 0 or a negative errno. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                 void *argument);

/* Joins the thread and returns true, or detaches it at the deadline. What a
 * detached thread uses must never be freed. */
bool thread_join_until(pthread_t thread, uint64_t deadline);

/* A condition variable whose deadlines are those of clock_now. */
void thread_cond_init(pthread_cond_t *cond);

/* Returns false once the deadline has passed. */
bool thread_cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex,
                            uint64_t deadline);

#endif
