/* The text of /proc/PID/cgroup. */
#include "fuzz.h"
#include "kernel/cgroup.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = fuzz_text(data, size), id[JOB_ID_SIZE];
  bool found = cgroup_job(text, id);
  CHECK(found == (*id != '\0'));
  CHECK(strspn(id, "0123456789abcdef_sABCDEFGHJKMNPQRSTVWXYZ") == strlen(id));
  free(text);
  return 0;
}
