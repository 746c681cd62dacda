/* The text of sysfs files, and the names of files and devices. */
#include "base/name.h"
#include "fuzz.h"
#include "kernel/sysfs_text.h"

#include <errno.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = fuzz_text(data, size);
  uint64_t value;
  for (int format = 0; format < FORMAT_COUNT; format++) {
    int status = sysfs_parse((enum sysfs_format)format, text, &value);
    CHECK(status == 0 || status == -EBADMSG || status == -ENODATA);
  }

  errno = 0;
  uint64_t expected = strtoull(text, NULL, 10);
  if (*text != '\0' && text[strspn(text, "0123456789")] == '\0' && errno == 0)
    CHECK(sysfs_parse(FORMAT_DECIMAL, text, &value) == 0 && value == expected);
  else
    CHECK(sysfs_parse(FORMAT_DECIMAL, text, &value) == -EBADMSG);

  char name[NAME_SIZE];
  name_unique(name, sizeof(name), text);
  CHECK(*name != '\0' && strpbrk(name, "-/ .\n\"\\") == NULL);
  name_make_printable(text);
  CHECK(strpbrk(text, "\033\n\r\177") == NULL);
  free(text);
  return 0;
}
