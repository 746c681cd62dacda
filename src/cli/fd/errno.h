/* The names of errors, with those that only a tracer sees. */
#ifndef CLI_FD_ERRNO_H
#define CLI_FD_ERRNO_H

/* "ENOENT" for 2. NULL for a number that has no name. */
const char *fd_errno_name(int error);

/* Takes a name in any case. Returns 0 if there is no such error. */
int fd_errno_named(const char *name);

#endif
