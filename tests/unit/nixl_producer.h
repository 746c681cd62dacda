/* NIXL's side of a ring of format 3 to 6, sharing no code with the reader. Any
 * failure aborts. */
#ifndef NIXL_PRODUCER_H
#define NIXL_PRODUCER_H

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct producer {
  uint64_t *words; /* the mapping */
  size_t size;
  uint64_t *write_pos, *read_pos, *entries;
  uint64_t mask;
};

static inline void producer_store(uint64_t *word, uint64_t value) {
  __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

static inline uint64_t producer_load(const uint64_t *word) {
  return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

/* Creates the file, or resizes and resets it in place. */
static inline void producer_start(struct producer *producer, const char *path,
                                  uint64_t version, uint64_t capacity) {
  bool padded = version == 6;
  size_t header_words = padded ? 64 : 5;
  size_t size = (header_words + 2 * capacity) * 8;
  int fd = open(path, O_RDWR | O_CREAT, 0644);
  if (fd < 0 || ftruncate(fd, (off_t)size) != 0)
    abort();
  uint64_t *words = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (words == MAP_FAILED)
    abort();
  close(fd);

  *producer = (struct producer){.words = words,
                                .size = size,
                                .write_pos = &words[0],
                                .read_pos = &words[padded ? 32 : 1],
                                .entries = &words[header_words],
                                .mask = capacity - 1};
  producer_store(producer->write_pos, 0);
  producer_store(producer->read_pos, 0);
  producer_store(&words[padded ? 1 : 3], capacity);
  producer_store(&words[padded ? 3 : 4], capacity - 1);
  producer_store(&words[2], version << 32 | version);
}

/* Returns false if the ring is full. */
static inline bool producer_write(struct producer *producer, uint32_t id,
                                  uint64_t value) {
  uint64_t position = producer_load(producer->write_pos);
  uint64_t next = (position + 1) & producer->mask;
  if (next == producer_load(producer->read_pos))
    return false;
  const uint32_t id_and_garbage[] = {id, 0x7ffd5eed};
  memcpy(&producer->entries[2 * position], id_and_garbage, 8);
  producer->entries[2 * position + 1] = value;
  producer_store(producer->write_pos, next);
  return true;
}

/* Returns how many of the transfer's four events found room. */
static inline unsigned producer_transfer(struct producer *producer,
                                         uint64_t bytes, uint64_t time) {
  unsigned kept = producer_write(producer, 7, time / 8);
  kept += producer_write(producer, 6, time);
  kept += producer_write(producer, 0, bytes);
  return kept + producer_write(producer, 2, 1);
}

static inline void producer_stop(struct producer *producer) {
  munmap(producer->words, producer->size);
}

#endif
