#include "cli/common/command.h"

static int run(int argc, char **argv) {
  (void)argc;
  command_usage_error("unknown command '%s'", argv[0]);
}

const struct command command_fabric = {"fabric", "", "", run};
