#include "health/check.h"

static struct verdict judge(struct check_input *input) {
  (void)input;
  return VERDICT(UNKNOWN, 0);
}

const struct check check_optics = {
    .topic = "optics", .scope = CHECK_PORT, .kinds = PHYSICAL_KINDS, .judge = judge};
