/* The numbers in the text of sysfs files. */
#ifndef KERNEL_SYSFS_TEXT_H
#define KERNEL_SYSFS_TEXT_H

#include <stdint.h>

/* Holds the longest text that is parsed: a PCI device's list of errors. */
#define SYSFS_TEXT_SIZE 1024

enum sysfs_format {
  FORMAT_DECIMAL,    /* "1234" */
  FORMAT_HEX,        /* "0x1f" */
  FORMAT_STATE,      /* "4: ACTIVE" */
  FORMAT_RATE,       /* "2.5 Gb/sec (1X SDR)", as bits per second */
  FORMAT_LANES,      /* the same text, for its 1 */
  FORMAT_GUID,       /* "0a7f:bc12:45ef:d23b" */
  FORMAT_PCIE_SPEED, /* "8.0 GT/s PCIe", as megatransfers per second */
  FORMAT_PCIE_WIDTH, /* "16" */
  FORMAT_AER,        /* lines of label and count, for the line TOTAL_ERR_* */
  FORMAT_COUNT
};

/* Returns 0; -ENODATA if the kernel says that it does not know the value; or
 * -EBADMSG for any other text. The text must not end in white space. */
int sysfs_parse(enum sysfs_format format, const char *text, uint64_t *value);

#endif
