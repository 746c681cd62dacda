/* A collectd writer that only counts, in the file $SINK_COUNTS: all values, the
 * rdma plugin's rounds and, at every 64th round, the bytes that the heap has in
 * use, as three 64-bit numbers. */
#include "collectd.h"

#include "plugin.h"

#include <malloc.h>
#include <stdatomic.h>
#include <sys/mman.h>

static _Atomic uint64_t *counts;

static int sink_write(const data_set_t *set, const value_list_t *list,
                      user_data_t *data) {
  (void)set, (void)data;
  counts[0]++;
  if (strcmp(list->type_instance, "read_time_us") == 0 &&
      ++counts[1] % 64 == 0) {
    struct mallinfo2 heap = mallinfo2();
    counts[2] = heap.uordblks + heap.hblkhd;
  }
  return 0;
}

__attribute__((visibility("default"))) void module_register(void) {
  int fd = open(getenv("SINK_COUNTS"), O_RDWR);
  counts = mmap(NULL, 3 * sizeof(*counts), PROT_READ | PROT_WRITE, MAP_SHARED,
                fd, 0);
  close(fd);
  if (counts != MAP_FAILED)
    plugin_register_write("sink", sink_write, NULL);
}
