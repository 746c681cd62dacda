/* Touching a mapped file that someone else can shrink. */
#ifndef NIXL_GUARD_H
#define NIXL_GUARD_H

#include <stdbool.h>
#include <stddef.h>

/* Installs the SIGBUS handler, once and for good. A signal that is not from a
 * guarded access goes to the handler that was there before, or has its default
 * effect. Returns 0 or a negative errno. */
int guard_install(void);

/* Calls `touch`, and returns false if it was cut short by a fault within `size`
 * bytes of `start`. It must therefore take no lock and allocate nothing. Makes
 * no system call unless it faults. */
bool guard_run(const void *start, size_t size, void (*touch)(void *),
               void *argument);

#endif
