#include "nixl/event.h"

#include <string.h>

const struct nixl_event_info event_infos[EVENT_UNKNOWN] = {
    {"agent_tx_bytes", UNIT_BYTES, NULL},
    {"agent_rx_bytes", UNIT_BYTES, NULL},
    {"agent_tx_requests_num", UNIT_COUNT, NULL},
    {"agent_rx_requests_num", UNIT_COUNT, NULL},
    {"agent_memory_registered", UNIT_BYTES, NULL},
    {"agent_memory_deregistered", UNIT_BYTES, NULL},
    {"agent_xfer_time", UNIT_MICROSECONDS, NULL},
    {"agent_xfer_post_time", UNIT_MICROSECONDS, NULL},
    {"agent_err_not_posted", UNIT_COUNT, "NIXL_ERR_NOT_POSTED"},
    {"agent_err_invalid_param", UNIT_COUNT, "NIXL_ERR_INVALID_PARAM"},
    {"agent_err_backend", UNIT_COUNT, "NIXL_ERR_BACKEND"},
    {"agent_err_not_found", UNIT_COUNT, "NIXL_ERR_NOT_FOUND"},
    {"agent_err_mismatch", UNIT_COUNT, "NIXL_ERR_MISMATCH"},
    {"agent_err_not_allowed", UNIT_COUNT, "NIXL_ERR_NOT_ALLOWED"},
    {"agent_err_repost_active", UNIT_COUNT, "NIXL_ERR_REPOST_ACTIVE"},
    {"agent_err_unknown", UNIT_COUNT, "NIXL_ERR_UNKNOWN"},
    {"agent_err_not_supported", UNIT_COUNT, "NIXL_ERR_NOT_SUPPORTED"},
    {"agent_err_remote_disconnect", UNIT_COUNT, "NIXL_ERR_REMOTE_DISCONNECT"},
    {"agent_err_canceled", UNIT_COUNT, "NIXL_ERR_CANCELED"},
    {"agent_err_no_telemetry", UNIT_COUNT, "NIXL_ERR_NO_TELEMETRY"},
    {"agent_trace_phases_dropped", UNIT_COUNT, NULL},
    {"agent_telemetry_events_dropped", UNIT_COUNT, NULL},
};

enum nixl_event_kind event_kind_of_text(const char text[EVENT_TEXT_SIZE]) {
  for (unsigned kind = 0; kind < EVENT_TRACE_PHASES_DROPPED; kind++) {
    const struct nixl_event_info *info = &event_infos[kind];
    const char *stored = info->status != NULL ? info->status : info->name;
    if (strncmp(text, stored, EVENT_TEXT_SIZE) == 0)
      return kind;
  }
  return EVENT_UNKNOWN;
}
