/* Answers the ethtool ioctl in place of a vendor's driver, under LD_PRELOAD.
 *
 * $FAKE_ETHTOOL/<interface> has a line "name value" for each statistic, with +
 * for a space in the name. If <interface>.next exists, it takes that file's
 * place just before the next call for values. Each call is appended to
 * $FAKE_ETHTOOL/log. Like the kernel, this writes as many entries as there are,
 * whatever the caller expected. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static FILE *open_in_folder(const char *name, const char *mode) {
  char path[PATH_MAX];
  snprintf(path, sizeof(path), "%s/%s", getenv("FAKE_ETHTOOL"), name);
  return fopen(path, mode);
}

static void take_next(const char *interface) {
  char path[PATH_MAX], next[PATH_MAX + 8];
  snprintf(path, sizeof(path), "%s/%s", getenv("FAKE_ETHTOOL"), interface);
  snprintf(next, sizeof(next), "%s.next", path);
  rename(next, path);
}

static int answer(const struct ifreq *request) {
  struct ethtool_gstrings *names = (void *)request->ifr_data;
  struct ethtool_stats *values = (void *)request->ifr_data;
  FILE *log = open_in_folder("log", "a");
  if (log == NULL)
    return -1;
  fprintf(log, "%s\n", request->ifr_name);
  fclose(log);
  if (names->cmd == ETHTOOL_GSTATS)
    take_next(request->ifr_name);

  FILE *file = open_in_folder(request->ifr_name, "r");
  if (file == NULL) {
    errno = errno == ENOENT ? EOPNOTSUPP : errno;
    return -1;
  }
  unsigned count = 0;
  unsigned long long value;
  for (char name[64] = ""; fscanf(file, "%63s %llu", name, &value) == 2;
       count++) {
    while (strcmp(name, "hang") == 0)
      pause();
    for (char *plus; (plus = strchr(name, '+')) != NULL;)
      *plus = ' ';
    if (names->cmd == ETHTOOL_GSTATS)
      values->data[count] = value;
    else
      memcpy(names->data + count * ETH_GSTRING_LEN, name, ETH_GSTRING_LEN);
  }
  fclose(file);
  *(names->cmd == ETHTOOL_GSTATS ? &values->n_stats : &names->len) = count;
  return 0;
}

__attribute__((visibility("default"))) int ioctl(int fd, unsigned long request,
                                                 ...) {
  va_list arguments;
  va_start(arguments, request);
  void *argument = va_arg(arguments, void *);
  va_end(arguments);
  if (request == SIOCETHTOOL)
    return answer(argument);
  int (*real)(int, unsigned long, ...) = dlsym(RTLD_NEXT, "ioctl");
  return real(fd, request, argument);
}
