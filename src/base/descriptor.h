/* Descriptors that stay open. Other plugins use select(), which fails from 1024
 * up, so ours move out of their way, and the soft limit rises to make room.
 * Any thread may call these. */
#ifndef BASE_DESCRIPTOR_H
#define BASE_DESCRIPTOR_H

#define DESCRIPTOR_FIRST 1024

/* Each held sysfs file pins 4.5 KiB in the kernel. */
#define DESCRIPTOR_BUDGET 16384

/* For a file that could be reopened at each use. Returns its new number, having
 * closed `fd`; or -1, with `fd` untouched, past the budget or the hard limit.
 */
int descriptor_hold(int fd);

/* For what must stay open, such as a socket or a lock. The last quarter of the
 * budget is kept for these. Returns the new number, or `fd` itself if there is
 * no room above 1023; the caller must then keep few. */
int descriptor_keep(int fd);

/* Closes a result of either call, unless it is negative, and sets it to -1. */
void descriptor_release(int *fd);

#endif
