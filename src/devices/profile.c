#include "devices/profile.h"

#include "base/util.h"

#include <fnmatch.h>
#include <string.h>

#define GLOBS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct profile {
  const char *const *signs; /* any one of these counters identifies it */
  const char *const *levels;
  const char *const *wrapping;
};

/* The first row that fits applies. */
static const struct profile profiles[] = {
    /* bnxt_re comes before mlx5, whose names it also uses, at 64 bits. */
    {.signs = GLOBS("active_qps", "active_pds", "watermark_*", "?x_roce_*"),
     .levels = GLOBS("active_*", "watermark_*", "db_fifo_register")},
    /* mlx5: the queue counters are 32 bits wide, the congestion ones 64. */
    {.signs = GLOBS("rx_write_requests", "out_of_buffer", "packet_seq_err"),
     .wrapping =
         GLOBS("rx_*_requests", "rx_dct_connect", "out_of_buffer",
               "out_of_sequence", "duplicate_request", "rnr_nak_retry_err",
               "packet_seq_err", "implied_nak_seq_err", "local_ack_timeout_err",
               "req_*", "resp_*", "roce_adp_retrans*", "roce_slow_restart*")},
    /* mlx4 */
    {.signs = GLOBS("[rs]q_num_*"),
     .wrapping = GLOBS("[rs]q_num_*", "num_cqovf")},
    /* hfi1. It extends some of its ",32" counters, so none is taken to wrap. */
    {.signs = GLOBS("DRIVER_CtxtsOpen"), .levels = GLOBS("DRIVER_CtxtsOpen")},
    /* mana */
    {.signs = GLOBS("current_rate", "num_qps_congested"),
     .levels = GLOBS("current_rate", "num_qps_congested")},
};

static bool matches(const char *const *globs, const struct reading *reading) {
  /* mlx5 in switchdev mode has the same counters under this prefix. */
  const char *name = reading->source;
  if (text_starts_with(name, "vport_"))
    name += strlen("vport_");
  for (; globs != NULL && *globs != NULL; globs++)
    if (fnmatch(*globs, name, 0) == 0)
      return true;
  return false;
}

static const struct profile *recognise(const struct readings *hw) {
  for (size_t row = 0; row < COUNT_OF(profiles); row++)
    for (size_t i = 0; i < hw->count; i++)
      if (matches(profiles[row].signs, &hw->items[i]))
        return &profiles[row];
  return NULL;
}

void profile_classify(struct readings *hw) {
  const struct profile *profile = recognise(hw);
  for (size_t i = 0; profile != NULL && i < hw->count; i++) {
    if (matches(profile->levels, &hw->items[i]))
      hw->items[i].kind = READING_LEVEL;
    else if (matches(profile->wrapping, &hw->items[i]))
      hw->items[i].kind = READING_WRAPS;
  }
}
