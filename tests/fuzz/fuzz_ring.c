/* The input is a ring file. Whatever it holds, draining it changes nothing but
 * the read_pos of a valid ring, and takes exactly the backlog. */
#include "nixl/cursor.h"
#include "nixl/totals.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char path[] = "/tmp/rdma-fuzz-ring-XXXXXX";

static void require(bool condition) {
  if (!condition)
    abort();
}

static void remove_file(void) { unlink(path); }

static int write_file(const uint8_t *data, size_t size) {
  static int fd = -1;
  if (fd < 0) {
    fd = mkstemp(path);
    atexit(remove_file);
  }
  require(pwrite(fd, data, size, 0) == (ssize_t)size &&
          ftruncate(fd, (off_t)size) == 0);
  return fd;
}

static void check_names(const struct ring_entries *entries) {
  for (size_t i = 0; i < entries->count; i++) {
    char name[NAME_SIZE], clean[NAME_SIZE];
    format_event_name(entries->format, format_entry(entries, i), name);
    require(name_clean(clean, sizeof(clean), name));
  }
}

static void drain(const struct ring *ring) {
  static struct nixl_latencies latencies;
  static struct batch batch;
  struct nixl_totals totals = {0};
  struct ring_cursor cursor;
  cursor_start(&cursor, ring);
  if (cursor_poll(&cursor, ring) & POLL_UNSETTLED)
    cursor_poll(&cursor, ring);

  uint64_t taken = 0;
  struct nixl_transfer transfer = {0};
  for (struct ring_entries entries; cursor_take(&cursor, ring, &entries);) {
    check_names(&entries);
    totals_add(&totals, &latencies, &entries);
    for (size_t i = 0; i < entries.count; i++)
      if (transfer_join(&transfer, &entries, i) == TRANSFER_WHOLE)
        totals_add_transfer(&totals.transfers, &transfer);
    taken += entries.count;
  }
  const struct ring_header *header = &ring->header;
  require(taken == (header->write_pos - header->read_pos) % header->capacity);
  batch_clear(&batch);
  totals_report(&totals, &latencies, (struct totals_series){true, true, true},
                "fuzz", &batch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  int fd = write_file(data, size);
  uint8_t *expected = malloc(size + 1), *found = malloc(size + 1);
  memcpy(expected, data, size);

  const enum ring_mode modes[] = {RING_PEEK, RING_DRAIN};
  for (size_t i = 0; i < 2; i++) {
    struct ring ring;
    struct ring_problem problem =
        ring_open(&ring, AT_FDCWD, path, modes[i], true);
    if (problem.obstacle != OBSTACLE_NONE) {
      char text[RING_PROBLEM_SIZE];
      ring_problem_text(&problem, text);
      require(problem.obstacle == OBSTACLE_HEADER);
    } else {
      drain(&ring);
      if (modes[i] == RING_DRAIN)
        memcpy(expected + ring.header.format->read_offset, data, 8);
      ring_close(&ring);
    }
    require(pread(fd, found, size + 1, 0) == (ssize_t)size &&
            memcmp(found, expected, size) == 0);
  }
  free(expected);
  free(found);
  return 0;
}
