#include "cli/fd/errno.h"

#include "base/util.h"
#include "syscalls/call_table.h"

#include <errno.h>
#include <string.h>

static const struct {
  int number;
  const char *name;
} others[] = {
    /* The kernel's own. A signal makes a call return one of the first four. */
    {512, "ERESTARTSYS"},
    {513, "ERESTARTNOINTR"},
    {514, "ERESTARTNOHAND"},
    {516, "ERESTART_RESTARTBLOCK"},
    {515, "ENOIOCTLCMD"},
    {524, "ENOTSUPP"},
    /* Second names. */
    {EWOULDBLOCK, "EWOULDBLOCK"},
    {ENOTSUP, "ENOTSUP"},
    {EDEADLOCK, "EDEADLOCK"},
};

const char *fd_errno_name(int error) {
  const char *name = strerrorname_np(error);
  for (size_t i = 0; name == NULL && i < COUNT_OF(others); i++)
    if (others[i].number == error)
      name = others[i].name;
  return name;
}

int fd_errno_named(const char *name) {
  for (size_t i = 0; i < COUNT_OF(others); i++)
    if (strcasecmp(others[i].name, name) == 0)
      return others[i].number;
  for (int error = 1; error <= LINUX_MAX_ERRNO; error++) {
    const char *known = strerrorname_np(error);
    if (known != NULL && strcasecmp(known, name) == 0)
      return error;
  }
  return 0;
}
