#include "devices/reader.h"

static int scan(struct read_context *context, struct readings *found) {
  (void)context, (void)found;
  return 0;
}

const struct reader reader_peer = {
    .what = "peer",
    .job = READ_JOB_PEER,
    .on_port = true,
    .scan = scan,
};
