/* Lists objects from a model of the kernel, whose dumps resume by position. */
#include "processes/objects.h"
#include "unit.h"

#include <errno.h>
#include <string.h>

#define IDS 6000
#define FIRST_DATAGRAM_OF_A_SOCKET 30
#define DATAGRAM 270
#define USED_SOCKET (-2)

enum fate { ABSENT, STAYS, MAY_GO };
static enum fate table[IDS];
static void (*between_datagrams)(void);
static unsigned dumps;
static uint64_t seed;

int restrack_count(struct netlink *netlink, uint32_t device,
                   uint64_t counts[OBJECT_KINDS]) {
  (void)device;
  netlink->fd = USED_SOCKET;
  counts[OBJECT_QP] = 0;
  for (size_t id = 0; id < IDS; id++)
    counts[OBJECT_QP] += table[id] != ABSENT;
  return 0;
}

int restrack_dump(struct netlink *netlink, uint32_t device,
                  struct object_sink *sink) {
  (void)device;
  dumps++;
  size_t room = netlink->fd == -1 ? FIRST_DATAGRAM_OF_A_SOCKET : DATAGRAM;
  for (size_t start = 0;; room = DATAGRAM) {
    size_t position = 0, sent = 0;
    for (uint32_t id = 0; id < IDS && sent < room; id++)
      if (table[id] != ABSENT && position++ >= start)
        assert_int_equal(
            sink->take(&(struct object){.id = id}, sent++ == 0, sink->context),
            0);
    if (sent == 0)
      return 0;
    start += sent;
    if (between_datagrams != NULL)
      between_datagrams();
  }
}

static int list(struct objects *objects) {
  struct netlink netlink = NETLINK_CLOSED;
  uint64_t counts[OBJECT_KINDS];
  dumps = 0;
  restrack_count(&netlink, 0, counts);
  return objects_list(objects, &netlink, 0, OBJECT_QP, counts);
}

static void fill(size_t first, size_t end, size_t step, enum fate fate) {
  for (size_t id = first; id < end; id += step)
    table[id] = fate;
}

static void assert_whole(const struct objects *objects) {
  for (uint32_t id = 0; id < IDS; id++)
    assert_true(table[id] != STAYS || objects_find(objects, id) != NULL);
  for (size_t i = 1; i < objects->count; i++)
    assert_true(objects->items[i - 1].id < objects->items[i].id);
}

TEST(a_still_list_takes_as_few_dumps_as_its_ids_allow) {
  const struct {
    size_t count, step;
    unsigned dumps;
  } cases[] = {{0, 1, 0}, {100, 3, 1}, {2000, 1, 1}, {2000, 3, 2}};
  struct objects objects = {0};
  between_datagrams = NULL;
  for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
    fill(0, IDS, 1, ABSENT);
    fill(0, cases[i].count * cases[i].step, cases[i].step, STAYS);
    assert_int_equal(list(&objects), 0);
    assert_int_equal(objects.count, cases[i].count);
    assert_int_equal(dumps, cases[i].dumps);
  }
  objects_free(&objects);
}

static void exit_process(void) { fill(0, 500, 1, ABSENT); }

TEST(an_exit_hides_nothing_of_those_who_stay) {
  struct objects objects = {0};
  between_datagrams = exit_process;
  /* With few who stay, the first dump ends early instead of skipping. */
  for (size_t staying = 20; staying <= 2000; staying *= 10) {
    fill(0, IDS, 1, ABSENT);
    fill(0, 500, 1, MAY_GO);
    fill(500, 500 + staying, 1, STAYS);
    assert_int_equal(list(&objects), 0);
    assert_whole(&objects);
    assert_int_equal(objects.count, staying);
  }
  objects_free(&objects);
}

static void churn(void) {
  for (uint64_t n = next_random(&seed) % 40; n > 0; n--) {
    enum fate *fate = &table[next_random(&seed) % IDS];
    if (*fate != STAYS)
      *fate = *fate == ABSENT ? MAY_GO : ABSENT;
  }
}

TEST(churn_never_hides_or_repeats_an_object_and_seldom_costs_the_list) {
  struct objects objects = {0};
  unsigned listed = 0;
  between_datagrams = churn;
  for (int trial = 0; trial < 200; trial++) {
    for (size_t id = 0; id < IDS; id++)
      table[id] = (enum fate)(next_random(&seed) % 3);
    int status = list(&objects);
    listed += status == 0;
    if (status == 0)
      assert_whole(&objects);
    else
      assert_true(status == -EAGAIN && objects.count == 0);
  }
  assert_in_range(listed, 180, 200);
  objects_free(&objects);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_still_list_takes_as_few_dumps_as_its_ids_allow),
      cmocka_unit_test(an_exit_hides_nothing_of_those_who_stay),
      cmocka_unit_test(
          churn_never_hides_or_repeats_an_object_and_seldom_costs_the_list),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
