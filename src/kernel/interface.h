/* Tells a network interface in sysfs from its namesake in our namespace. */
#ifndef KERNEL_INTERFACE_H
#define KERNEL_INTERFACE_H

/* Returns 0 if `name` here is the interface of that sysfs folder, -EXDEV if it
 * is another or none, or some other negative errno. */
int interface_is_ours(const char *folder, const char *name);

#endif
