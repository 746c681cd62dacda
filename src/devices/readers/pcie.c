/* The PCIe link of a device, and its error totals. */
#include "devices/reader.h"
#include "kernel/sysfs.h"

static const struct known_file files[] = {
    {"pcie_speed_gts", "current_link_speed", FORMAT_PCIE_SPEED, .kind = READING_LEVEL, .divisor = 1000},
    {"pcie_max_speed_gts", "max_link_speed", FORMAT_PCIE_SPEED, .kind = READING_LEVEL, .divisor = 1000},
    {"pcie_width", "current_link_width", FORMAT_PCIE_WIDTH, .kind = READING_LEVEL},
    {"pcie_max_width", "max_link_width", FORMAT_PCIE_WIDTH, .kind = READING_LEVEL},
    {"aer_correctable", "aer_dev_correctable", FORMAT_AER, .kind = READING_COUNTER},
    {"aer_nonfatal", "aer_dev_nonfatal", FORMAT_AER, .kind = READING_COUNTER},
    {"aer_fatal", "aer_dev_fatal", FORMAT_AER, .kind = READING_COUNTER},
};

static int scan(struct read_context *context, struct readings *found) {
  char folder[PATH_SIZE];
  text_format(folder, sizeof(folder), "%s/device", context->node->path);
  return readings_add_existing(found, folder, files, COUNT_OF(files));
}

const struct reader reader_pcie = {
    .what = "PCIe attributes",
    .job = READ_JOB_HOST,
    .on_device = true,
    .scan = scan,
    .read = read_context_read_files,
};
