#include "processes/sole_user.h"

#include "base/clock.h"
#include "base/util.h"

#include <string.h>

static const char *const columns[] = {"rx_bytes", "tx_bytes"};

static bool counts_bytes(const struct sole_user *sole) {
  return sole->sampler != NULL &&
         port_sampler_last_poll(sole->sampler)->columns[0].exists;
}

static bool read_bytes(struct sole_user *sole, struct sockets *sockets,
                       uint64_t bytes[2]) {
  if (!counts_bytes(sole) ||
      port_sampler_poll(sole->sampler, sockets) == PORT_SAMPLER_OUTDATED)
    return false;
  const struct sampled_column *read =
      port_sampler_last_poll(sole->sampler)->columns;
  bytes[0] = read[0].value;
  bytes[1] = read[1].value;
  sole->time = clock_now();
  return read[0].known && read[1].known;
}

bool sole_user_plan(struct sole_user *sole, const struct plan *plan,
                    struct node *port, struct sockets *sockets) {
  port_sampler_destroy(sole->sampler);
  sole->sampler = port_sampler_create(plan, port, columns, COUNT_OF(columns));
  if (sole->sampler != NULL)
    port_sampler_read_lifespan(sole->sampler);
  /* The bytes may come from other counters now. */
  sole->has_bytes = sole->has_holder && read_bytes(sole, sockets, sole->bytes);
  return sole->sampler != NULL;
}

void sole_user_read(struct sole_user *sole, struct sockets *sockets) {
  uint64_t bytes[2];
  sole->has_rise = false;
  /* After a read that fails, the next one makes up for it. */
  if (!sole->has_holder || !read_bytes(sole, sockets, bytes))
    return;
  sole->has_rise = sole->has_bytes && bytes[0] >= sole->bytes[0] &&
                   bytes[1] >= sole->bytes[1];
  for (size_t side = 0; side < 2; side++) {
    sole->rise[side] = bytes[side] - sole->bytes[side];
    sole->bytes[side] = bytes[side];
  }
  sole->has_bytes = true;
}

/* NULL if the port is idle or shared. */
static const char *find_holder(const struct scan_result *result,
                               const struct scanned_port *port) {
  const char *holder = NULL;
  for (const struct port_qps *share = NULL;
       (share = scan_result_next_share(result, port, share)) != NULL;) {
    const char *key = owners_key(&result->owners, share->owner);
    if (share->owner == OWNER_ENDED ||
        (holder != NULL && strcmp(holder, key) != 0))
      return NULL;
    holder = key;
  }
  return holder;
}

void sole_user_charge(struct sole_user *sole, struct sockets *sockets,
                      struct scan_result *result,
                      const struct scanned_port *port) {
  const char *holder = find_holder(result, port);
  struct traffic_charge *charge = holder != NULL && counts_bytes(sole)
                                      ? scan_result_charge(result, holder)
                                      : NULL;
  if (charge == NULL) {
    sole_user_forget(sole);
    return;
  }
  if (!sole->has_holder || strcmp(sole->holder, holder) != 0) {
    sole->has_holder = true;
    text_copy(sole->holder, sizeof(sole->holder), holder);
    sole->has_rise = sole->has_bytes = read_bytes(sole, sockets, sole->bytes);
    sole->rise[0] = sole->rise[1] = 0;
  }
  if (!sole->has_rise) {
    charge->unknown = TRAFFIC_SOLE_BITS;
    return;
  }
  charge->time = sole->time;
  charge->rise.has = TRAFFIC_SOLE_BITS;
  charge->rise.values[TRAFFIC_SOLE_RX_BYTES] = sole->rise[0];
  charge->rise.values[TRAFFIC_SOLE_TX_BYTES] = sole->rise[1];
}

void sole_user_forget(struct sole_user *sole) { sole->has_holder = false; }

void sole_user_free(struct sole_user *sole) {
  port_sampler_destroy(sole->sampler);
  *sole = (struct sole_user){0};
}
