#include "devices/reader.h"

static int scan(struct read_context *context, struct readings *found) {
  (void)context, (void)found;
  return 0;
}

const struct reader reader_optics = {
    .what = "optics",
    .job = READ_JOB_OPTICS,
    .on_port = true,
    .scan = scan,
};
