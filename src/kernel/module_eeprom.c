#include "kernel/module_eeprom.h"

#include <errno.h>
#include <linux/genetlink.h>
#include <string.h>

/* From linux/ethtool_netlink.h, where older headers lack them. */
#define MESSAGE_EEPROM_GET 31
#define HEADER_DEV_NAME 2
enum {
  EEPROM_HEADER = 1,
  EEPROM_OFFSET,
  EEPROM_LENGTH,
  EEPROM_PAGE,
  EEPROM_BANK,
  EEPROM_I2C_ADDRESS,
  EEPROM_DATA
};

#define REQUEST_SIZE 128
#define I2C_ADDRESS 0x50

static struct nlmsghdr *begin(char buffer[REQUEST_SIZE], uint16_t family,
                              uint8_t command) {
  struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
  message->nlmsg_type = family;
  struct genlmsghdr *header =
      mnl_nlmsg_put_extra_header(message, sizeof(*header));
  *header = (struct genlmsghdr){.cmd = command, .version = 1};
  return message;
}

static struct attributes attributes_of_reply(const struct nlmsghdr *message) {
  struct attributes attributes = attributes_of_message(message);
  bool has_header = attributes.end - attributes.next >= (int)GENL_HDRLEN;
  attributes.next = has_header ? attributes.next + GENL_HDRLEN : attributes.end;
  return attributes;
}

static int take_family(const struct nlmsghdr *message, void *context) {
  struct module_eeprom *eeprom = context;
  uint64_t family;
  if (!attributes_number(attributes_of_reply(message), CTRL_ATTR_FAMILY_ID,
                         &family))
    return -EBADMSG;
  eeprom->family = (uint16_t)family;
  return 0;
}

static int find_family(struct module_eeprom *eeprom) {
  _Alignas(struct nlmsghdr) char buffer[REQUEST_SIZE] = {0};
  struct nlmsghdr *request = begin(buffer, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
  mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, "ethtool");
  int status = netlink_exchange(&eeprom->netlink, request, take_family, eeprom);
  return status == -ENOENT ? -EOPNOTSUPP : status;
}

struct eeprom_range {
  uint8_t *bytes;
  size_t length, filled;
};

static int take_bytes(const struct nlmsghdr *message, void *context) {
  struct eeprom_range *range = context;
  struct attributes attributes = attributes_of_reply(message), data;
  if (!attributes_next_nest(&attributes, EEPROM_DATA, &data))
    return -EBADMSG;
  size_t length = (size_t)(data.end - data.next);
  if (length > range->length - range->filled)
    return -EBADMSG;
  memcpy(range->bytes + range->filled, data.next, length);
  range->filled += length;
  return 0;
}

int module_eeprom_read(struct module_eeprom *eeprom, const char *netdev,
                       unsigned page, unsigned offset, uint8_t *bytes,
                       size_t length) {
  struct eeprom_range range = {.length = length};
  range.bytes = bytes;
  int status = eeprom->family == 0 ? find_family(eeprom) : 0;
  /* mlx5 may give fewer bytes than were asked for. */
  while (status == 0 && range.filled < length) {
    size_t before = range.filled;
    _Alignas(struct nlmsghdr) char buffer[REQUEST_SIZE] = {0};
    struct nlmsghdr *request =
        begin(buffer, eeprom->family, MESSAGE_EEPROM_GET);
    struct nlattr *header = mnl_attr_nest_start(request, EEPROM_HEADER);
    mnl_attr_put_strz(request, HEADER_DEV_NAME, netdev);
    mnl_attr_nest_end(request, header);
    mnl_attr_put_u32(request, EEPROM_OFFSET, (uint32_t)(offset + before));
    mnl_attr_put_u32(request, EEPROM_LENGTH, (uint32_t)(length - before));
    mnl_attr_put_u8(request, EEPROM_PAGE, (uint8_t)page);
    mnl_attr_put_u8(request, EEPROM_I2C_ADDRESS, I2C_ADDRESS);
    status = netlink_exchange(&eeprom->netlink, request, take_bytes, &range);
    if (status == 0 && range.filled == before)
      status = -EIO;
  }
  return status;
}
