/* The cheapest possible collectd plugin, to measure against: for each file
 * named in $BARE_FILES, one pread and one dispatch, all reads first. */
#include "collectd.h"

#include "plugin.h"

#include <sys/resource.h>

#define MAX_FILES 4096

static int fds[MAX_FILES];
static char names[MAX_FILES][16];
static size_t count;

static int bare_init(void) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);

  FILE *list = fopen(getenv("BARE_FILES"), "r");
  if (list == NULL)
    return -1;
  char path[PATH_MAX];
  for (; count < MAX_FILES && fscanf(list, "%4095s", path) == 1; count++) {
    fds[count] = open(path, O_RDONLY);
    snprintf(names[count], sizeof(names[count]), "file%u", (unsigned)count);
  }
  fclose(list);
  return 0;
}

static int bare_read(void) {
  static value_t values[MAX_FILES];
  for (size_t i = 0; i < count; i++) {
    char text[32] = "";
    if (pread(fds[i], text, sizeof(text) - 1, 0) < 0)
      return -1;
    values[i].derive = strtoll(text, NULL, 10);
  }
  value_list_t list = {.values_len = 1,
                       .time = cdtime(),
                       .plugin = "bare",
                       .plugin_instance = "port",
                       .type = "derive"};
  for (size_t i = 0; i < count; i++) {
    list.values = &values[i];
    memcpy(list.type_instance, names[i], sizeof(names[i]));
    plugin_dispatch_values(&list);
  }
  return 0;
}

__attribute__((visibility("default"))) void module_register(void) {
  plugin_register_init("bare", bare_init);
  plugin_register_read("bare", bare_read);
}
