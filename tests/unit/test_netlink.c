#include "base/util.h"
#include "kernel/nldev.h"
#include "unit.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define SEQUENCE 7
#define SEEN_SIZE 256

static _Alignas(struct nlmsghdr) char buffer[1024];

static struct nlmsghdr *begin(uint16_t type) {
  struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
  message->nlmsg_type = type;
  message->nlmsg_seq = SEQUENCE;
  return message;
}

static void put_counter(struct nlmsghdr *message, const char *name,
                        uint64_t value) {
  struct nlattr *entry =
      mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);
  mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, name);
  mnl_attr_put(message, RDMA_NLDEV_ATTR_PAD, 0, "");
  mnl_attr_put_u32(message, 999, 1);
  mnl_attr_put_u64(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, value);
  mnl_attr_nest_end(message, entry);
}

static struct nlmsghdr *counters_reply(void) {
  struct nlmsghdr *message = begin(100);
  struct nlattr *table =
      mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
  put_counter(message, "sent", UINT64_MAX);
  put_counter(message, "Pio Reserved 31", 2);
  mnl_attr_nest_end(message, table);
  table->nla_type &= ~NLA_F_NESTED; /* the kernel sets it on some nests only */
  return message;
}

static void take(const char *name, uint64_t value, void *seen) {
  size_t used = strlen(seen);
  text_format((char *)seen + used, SEEN_SIZE - used, "%s=%" PRIu64 ";", name,
              value);
}

static int parse(size_t length, uint32_t sequence, char seen[SEEN_SIZE]) {
  struct nldev_sink sink = {take, seen};
  *seen = '\0';
  return netlink_parse(buffer, length, sequence, nldev_parse_counters, &sink);
}

TEST(padding_and_unknown_attributes_are_skipped) {
  char seen[SEEN_SIZE];
  assert_int_equal(parse(counters_reply()->nlmsg_len, SEQUENCE, seen), 1);
  assert_string_equal(seen, "sent=18446744073709551615;Pio Reserved 31=2;");
}

TEST(a_cut_or_stale_reply_gives_nothing) {
  char seen[SEEN_SIZE];
  size_t length = counters_reply()->nlmsg_len;
  assert_int_equal(parse(length, SEQUENCE + 1, seen), -EBADMSG);
  while (length-- > 0) {
    assert_int_equal(parse(length, SEQUENCE, seen), -EBADMSG);
    assert_string_equal(seen, "");
  }
}

TEST(an_error_may_come_at_the_end_of_a_dump) {
  static const int statuses[] = {0, -EMSGSIZE};
  for (size_t i = 0; i < 2 * COUNT_OF(statuses); i++) {
    char seen[SEEN_SIZE];
    struct nlmsghdr *message = begin(i < 2 ? NLMSG_DONE : NLMSG_ERROR);
    *(int *)mnl_nlmsg_put_extra_header(message, sizeof(int)) = statuses[i % 2];
    assert_int_equal(parse(message->nlmsg_len, SEQUENCE, seen),
                     statuses[i % 2]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(padding_and_unknown_attributes_are_skipped),
      cmocka_unit_test(a_cut_or_stale_reply_gives_nothing),
      cmocka_unit_test(an_error_may_come_at_the_end_of_a_dump),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
