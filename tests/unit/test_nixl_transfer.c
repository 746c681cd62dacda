/* Whatever is lost, a time is joined only to its own transfer's bytes. */
#include "nixl_producer.h"
#include "nixl_scratch.h"

#include "nixl/cursor.h"
#include "nixl/transfer.h"

struct test_reader {
  struct ring ring;
  struct ring_cursor cursor;
  struct nixl_transfer transfer;
  uint64_t joined;
};

static struct producer producer;
static uint64_t offered, lost;

/* A transfer's time and bytes are both its number. A flush ends anywhere. */
static void flush(uint64_t count) {
  static const uint32_t ids[] = {7, 6, 0, 2};
  for (; count > 0; count--, offered++)
    lost += !producer_write(&producer, ids[offered % 4], offered / 4);
}

static void begin(struct test_reader *reader, enum ring_mode mode,
                  uint64_t capacity) {
  offered = lost = 0;
  *reader = (struct test_reader){0};
  producer_start(&producer, scratch_path("ring"), 6, capacity);
  assert_int_equal(
      ring_open(&reader->ring, AT_FDCWD, scratch_path("ring"), mode, false)
          .obstacle,
      OBSTACLE_NONE);
  cursor_start(&reader->cursor, &reader->ring);
}

static void end(struct test_reader *reader) {
  ring_close(&reader->ring);
  producer_stop(&producer);
}

static void poll_ring(struct test_reader *reader) {
  if (cursor_poll(&reader->cursor, &reader->ring) & POLL_UNSETTLED)
    cursor_poll(&reader->cursor, &reader->ring);
}

static bool take(struct test_reader *reader) {
  struct ring_entries entries;
  if (!cursor_take(&reader->cursor, &reader->ring, &entries))
    return false;
  for (size_t i = 0; i < entries.count; i++)
    if (transfer_join(&reader->transfer, &entries, i) == TRANSFER_WHOLE) {
      assert_int_equal(reader->transfer.bytes, reader->transfer.latency);
      reader->joined++;
    }
  return true;
}

static void drain(struct test_reader *reader) {
  poll_ring(reader);
  while (take(reader))
    ;
}

static void consume_for_another(void) {
  producer_store(producer.read_pos, producer_load(producer.write_pos));
}

TEST(a_ring_that_fills_during_a_drain_gives_no_false_transfer) {
  uint64_t seed = 16;
  for (uint64_t capacity = 8; capacity <= 4096; capacity *= 8) {
    struct test_reader reader;
    begin(&reader, RING_DRAIN, capacity);
    for (unsigned turn = 0; turn < 2000; turn++) {
      flush(next_random(&seed) % capacity);
      poll_ring(&reader);
      do
        flush(next_random(&seed) % (capacity / 2));
      while (take(&reader));
    }
    assert_true(lost > 0 && reader.joined > (offered - lost) / 4 / 4);
    end(&reader);
  }
}

TEST(a_watcher_gives_no_false_transfer_whenever_the_consumer_moves) {
  uint64_t seed = 17;
  struct test_reader reader;
  begin(&reader, RING_PEEK, 64);
  for (unsigned turn = 0; turn < 200000; turn++) {
    uint64_t action = next_random(&seed) % 4;
    if (action == 0)
      consume_for_another();
    else if (action == 1)
      flush(next_random(&seed) % 48);
    else
      drain(&reader);
  }
  assert_true(lost > 0 && reader.joined > (offered - lost) / 4 / 2);
  end(&reader);
}

TEST(without_a_loss_every_transfer_is_joined) {
  uint64_t seed = 18;
  const enum ring_mode modes[] = {RING_DRAIN, RING_PEEK};
  for (size_t i = 0; i < COUNT_OF(modes); i++) {
    struct test_reader reader;
    begin(&reader, modes[i], 64);
    for (unsigned turn = 0; turn < 5000; turn++) {
      flush(next_random(&seed) % 30);
      drain(&reader);
      consume_for_another();
    }
    assert_int_equal(reader.joined, (offered + 1) / 4);
    end(&reader);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCRATCH_TEST(a_ring_that_fills_during_a_drain_gives_no_false_transfer),
      SCRATCH_TEST(
          a_watcher_gives_no_false_transfer_whenever_the_consumer_moves),
      SCRATCH_TEST(without_a_loss_every_transfer_is_joined),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
