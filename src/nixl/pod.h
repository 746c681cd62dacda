/* The Kubernetes pod that a ring's path names. */
#ifndef NIXL_POD_H
#define NIXL_POD_H

#include <limits.h>
#include <stddef.h>

/* Gives the UID after "/pods/", as in the kubelet's folders. Without one, each
 * directory is a pod, named by its path after the first `fixed_length` bytes,
 * or by all of it if nothing follows them. A UID has '_' for '-', as in the
 * series of jobs. */
void pod_of_path(char pod[PATH_MAX], const char *path, size_t fixed_length);

#endif
