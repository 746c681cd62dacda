#include "devices/reader.h"

static int scan(struct read_context *context, struct readings *found) {
  (void)context, (void)found;
  return 0;
}

const struct reader reader_identity = {
    .what = "identity",
    .job = READ_JOB_HOST,
    .on_port = true,
    .scan = scan,
};
