#include "devices/reader.h"

static int scan(struct read_context *context, struct readings *found) {
  (void)context, (void)found;
  return 0;
}

const struct reader reader_topology = {
    .what = "topology",
    .job = READ_JOB_LINK,
    .on_port = true,
    .scan = scan,
};
