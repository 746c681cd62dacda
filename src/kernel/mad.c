#include "kernel/mad.h"

#include "base/name.h"
#include "base/util.h"

#include <errno.h>
#include <string.h>

#define METHOD_GET 0x01
#define METHOD_GET_RESPONSE 0x81
#define DATA_OFFSET 64
#define SUBNET_DATA_SIZE 64

static uint64_t get(const uint8_t *bytes, size_t size) {
  uint64_t value = 0;
  for (size_t i = 0; i < size; i++)
    value = value << 8 | bytes[i];
  return value;
}

static void put(uint8_t *bytes, size_t size, uint64_t value) {
  for (; size > 0; value >>= 8)
    bytes[--size] = (uint8_t)value;
}

static bool asks_for_counters(const struct mad_request *request) {
  return request->class == MAD_PERFORMANCE &&
         request->attribute != MAD_CLASS_PORT_INFO;
}

void mad_encode_get(const struct mad_request *request, uint32_t transaction,
                    uint8_t mad[MAD_SIZE]) {
  memset(mad, 0, MAD_SIZE);
  mad[0] = mad[2] = 1; /* the versions of the format and of the class */
  mad[1] = (uint8_t)request->class;
  mad[3] = METHOD_GET;
  put(mad + 12, 4, transaction); /* the upper half is the kernel's */
  put(mad + 16, 2, request->attribute);
  if (asks_for_counters(request))
    mad[DATA_OFFSET + 1] = (uint8_t)request->port;
  if (request->class == MAD_PERFORMANCE)
    return;

  if (request->attribute == MAD_PORT_INFO)
    put(mad + 20, 4, request->port);
  put(mad + 24, 8, request->key);
  if (request->class == MAD_SUBNET_BY_PATH) {
    mad[7] = request->path.hops;
    put(mad + 32, 4, UINT32_MAX); /* no part of the way is routed by LID */
    memcpy(mad + 129, request->path.ports,
           MIN_OF(request->path.hops, MAD_HOP_LIMIT));
  }
}

uint32_t mad_transaction(const uint8_t mad[MAD_SIZE]) {
  return (uint32_t)get(mad + 12, 4);
}

int mad_decode_reply(const struct mad_request *request, const uint8_t *mad,
                     size_t size, uint8_t data[MAD_DATA_SIZE]) {
  if (size < MAD_SIZE || mad[1] != request->class ||
      mad[3] != METHOD_GET_RESPONSE || get(mad + 16, 2) != request->attribute)
    return -EBADMSG;

  /* On a directed route, the top bit tells the direction. */
  uint64_t status = get(mad + 4, 2) & 0x7fff, code = status >> 2 & 7;
  if (status != 0)
    return code >= 1 && code <= 3 ? -EOPNOTSUPP : -EREMOTEIO;
  if (asks_for_counters(request) && mad[DATA_OFFSET + 1] != request->port)
    return -EBADMSG;
  if (request->class != MAD_PERFORMANCE &&
      request->attribute == MAD_PORT_INFO && get(mad + 20, 4) != request->port)
    return -EBADMSG;

  memset(data, 0, MAD_DATA_SIZE);
  memcpy(data, mad + DATA_OFFSET,
         request->class == MAD_PERFORMANCE ? MAD_DATA_SIZE : SUBNET_DATA_SIZE);
  return 0;
}

int mad_decode_node_info(const uint8_t data[MAD_DATA_SIZE],
                         struct mad_node_info *info) {
  enum { ADAPTER = 1, SWITCH, ROUTER };
  *info = (struct mad_node_info){.guid = get(data + 12, 8),
                                 .is_switch = data[2] == SWITCH,
                                 .ports = data[3],
                                 .entry_port = data[36]};
  bool is_possible = data[2] >= ADAPTER && data[2] <= ROUTER &&
                     info->guid != 0 && info->ports > 0 &&
                     info->ports < MAD_ALL_PORTS &&
                     info->entry_port <= info->ports;
  return is_possible ? 0 : -EBADMSG;
}

void mad_decode_node_description(const uint8_t data[MAD_DATA_SIZE],
                                 char name[MAD_NAME_SIZE]) {
  size_t length = strnlen((const char *)data, MAD_NAME_SIZE - 1);
  while (length > 0 && (data[length - 1] == ' ' || data[length - 1] == '\n'))
    length--;
  memcpy(name, data, length);
  name[length] = '\0';
  name_make_printable(name);
}

/* Gives the place of a lone bit, or 0. */
static unsigned lone_bit(unsigned bits) {
  return __builtin_popcount(bits) == 1 ? (unsigned)__builtin_ctz(bits) : 0;
}

static unsigned lane_bits(unsigned field) {
  static const unsigned lanes[] = {1, 4, 8, 12, 2};
  unsigned bits = 0;
  for (size_t i = 0; i < COUNT_OF(lanes); i++)
    bits |= (field >> i & 1) << lanes[i];
  return bits;
}

/* Speeds are spread over three fields, of which the latest that is valid and
 * not 0 applies. */
static void decode_speeds(const uint8_t *data, struct mad_port_info *info) {
  unsigned active = (data[35] >> 4 & 7U) << MAD_SDR;
  unsigned supported = (data[32] >> 4 & 7U) << MAD_SDR;
  if (info->mask & 0x4000) {
    if (data[62] >> 4 != 0)
      active = (unsigned)(data[62] >> 4) << MAD_FDR;
    supported |= (data[62] & 15U) << MAD_FDR;
  }
  if ((info->mask & 0xc000) == 0xc000 && (info->mask2 & 0x800)) {
    if ((data[56] >> 5 & 3) != 0)
      active = (data[56] >> 5 & 3U) << MAD_XDR;
    supported |= (data[56] >> 3 & 1U) << MAD_XDR;
  }
  unsigned speed = lone_bit(active);
  info->speed = speed < MAD_SPEED_COUNT ? speed : MAD_SPEED_UNKNOWN;
  info->supported_speeds = supported;
}

void mad_decode_port_info(const uint8_t data[MAD_DATA_SIZE],
                          const struct mad_port_info *port_zero,
                          struct mad_port_info *info) {
  unsigned mtu = data[36] >> 4;
  *info = (struct mad_port_info){
      .lid = (unsigned)get(data + 16, 2),
      .sm_lid = (unsigned)get(data + 18, 2),
      .state = data[32] & 15U,
      .phys_state = data[33] >> 4,
      .lanes = lone_bit(lane_bits(data[31])),
      .mtu = mtu >= 1 && mtu <= 5 ? 128U << mtu : 0,
      .supported_lanes = lane_bits(data[30]),
      .mask = port_zero ? port_zero->mask : (uint32_t)get(data + 20, 4),
      .mask2 = port_zero ? port_zero->mask2 : (uint16_t)get(data + 60, 2),
  };
  decode_speeds(data, info);
}

static const struct {
  const char *name;
  unsigned megabits; /* a second, on each lane */
} speeds[MAD_SPEED_COUNT] = {
    [MAD_SPEED_UNKNOWN] = {"unknown", 0},
    [MAD_SDR] = {"SDR", 2500},
    [MAD_DDR] = {"DDR", 5000},
    [MAD_QDR] = {"QDR", 10000},
    [MAD_FDR] = {"FDR", 14000},
    [MAD_EDR] = {"EDR", 25000},
    [MAD_HDR] = {"HDR", 50000},
    [MAD_NDR] = {"NDR", 100000},
    [MAD_XDR] = {"XDR", 200000},
};

const char *mad_speed_name(enum mad_speed speed) { return speeds[speed].name; }

uint64_t mad_rate(unsigned lanes, enum mad_speed speed) {
  return UINT64_C(1000000) * speeds[speed].megabits * lanes;
}

unsigned mad_decode_capabilities(const uint8_t data[MAD_DATA_SIZE]) {
  uint64_t mask = get(data + 2, 2), mask2 = get(data + 4, 4) >> 5;
  bool is_extended = mask & 0x600;
  return (mask & 0x100 ? MAD_SUMS_PORTS : 0) |
         (is_extended ? MAD_HAS_WIDE_TRAFFIC : 0) |
         (mask & 0x200 ? MAD_HAS_UNICAST : 0) |
         (mask & 0x1000 ? MAD_HAS_XMIT_WAIT : 0) |
         (is_extended && (mask2 & 2) ? MAD_HAS_WIDE_ERRORS : 0);
}

/* In the order of enum mad_counter. */
static const struct {
  const char *name;
  unsigned byte, bits, shift; /* in PortCounters; no bits if it is not there */
  unsigned wide_byte;         /* in PortCountersExtended */
  enum mad_capability wide_if;
} counters[MAD_COUNTER_COUNT] = {
    {"symbol_error", 4, 16, 0, 72, MAD_HAS_WIDE_ERRORS},
    {"link_error_recovery", 6, 8, 0, 80, MAD_HAS_WIDE_ERRORS},
    {"link_downed", 7, 8, 0, 88, MAD_HAS_WIDE_ERRORS},
    {"port_rcv_errors", 8, 16, 0, 96, MAD_HAS_WIDE_ERRORS},
    {"port_rcv_remote_physical_errors", 10, 16, 0, 104, MAD_HAS_WIDE_ERRORS},
    {"port_rcv_switch_relay_errors", 12, 16, 0, 112, MAD_HAS_WIDE_ERRORS},
    {"port_xmit_discards", 14, 16, 0, 120, MAD_HAS_WIDE_ERRORS},
    {"port_xmit_constraint_errors", 16, 8, 0, 128, MAD_HAS_WIDE_ERRORS},
    {"port_rcv_constraint_errors", 17, 8, 0, 136, MAD_HAS_WIDE_ERRORS},
    {"local_link_integrity_errors", 19, 4, 4, 144, MAD_HAS_WIDE_ERRORS},
    {"excessive_buffer_overrun_errors", 19, 4, 0, 152, MAD_HAS_WIDE_ERRORS},
    {"VL15_dropped", 22, 16, 0, 160, MAD_HAS_WIDE_ERRORS},
    {"port_xmit_wait", 40, 32, 0, 168, MAD_HAS_WIDE_ERRORS},
    {"port_xmit_data", 24, 32, 0, 8, MAD_HAS_WIDE_TRAFFIC},
    {"port_rcv_data", 28, 32, 0, 16, MAD_HAS_WIDE_TRAFFIC},
    {"port_xmit_packets", 32, 32, 0, 24, MAD_HAS_WIDE_TRAFFIC},
    {"port_rcv_packets", 36, 32, 0, 32, MAD_HAS_WIDE_TRAFFIC},
    {"unicast_xmit_packets", 0, 0, 0, 40, MAD_HAS_UNICAST},
    {"unicast_rcv_packets", 0, 0, 0, 48, MAD_HAS_UNICAST},
    {"multicast_xmit_packets", 0, 0, 0, 56, MAD_HAS_UNICAST},
    {"multicast_rcv_packets", 0, 0, 0, 64, MAD_HAS_UNICAST},
};

const char *mad_counter_name(enum mad_counter counter) {
  return counters[counter].name;
}

enum mad_counter mad_counter_by_name(const char *name) {
  enum mad_counter counter = 0;
  while (counter < MAD_COUNTER_COUNT &&
         strcmp(counters[counter].name, name) != 0)
    counter++;
  return counter;
}

static bool is_wide(enum mad_counter counter, unsigned capabilities) {
  return capabilities & counters[counter].wide_if;
}

enum mad_attribute mad_counter_attribute(enum mad_counter counter,
                                         unsigned capabilities) {
  if (counter == MAD_XMIT_WAIT && !(capabilities & MAD_HAS_XMIT_WAIT))
    return 0;
  if (is_wide(counter, capabilities))
    return MAD_PORT_COUNTERS_EXTENDED;
  return counters[counter].bits > 0 ? MAD_PORT_COUNTERS : 0;
}

uint64_t mad_counter_ceiling(enum mad_counter counter, unsigned capabilities) {
  return is_wide(counter, capabilities)
             ? 0
             : (UINT64_C(1) << counters[counter].bits) - 1;
}

uint64_t mad_decode_counter(const uint8_t data[MAD_DATA_SIZE],
                            enum mad_counter counter, unsigned capabilities) {
  if (is_wide(counter, capabilities))
    return get(data + counters[counter].wide_byte, 8);
  uint64_t bytes =
      get(data + counters[counter].byte, (counters[counter].bits + 7) / 8);
  return bytes >> counters[counter].shift &
         mad_counter_ceiling(counter, capabilities);
}
