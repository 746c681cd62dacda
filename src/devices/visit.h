/* One job's pass over one bank, and what every reader does in it. */
#ifndef DEVICES_VISIT_H
#define DEVICES_VISIT_H

#include "devices/snapshot.h"
#include "devices/tools.h"

/* The first of the readings that something happened to, and their number. */
struct news {
  unsigned count;
  const struct reading *first;
  int error;
};

struct visit {
  const struct device *device;
  const struct node *node;
  struct bank *bank;
  struct tools *tools;
  int *folder_fd; /* optional; see sysfs_reread */
  uint64_t now;

  unsigned errors;
  bool wants_survey; /* the bank's list no longer fits what is there */
  struct news failed, recovered;
};

/* Whether the reading is wanted, still lacks its value, and may be tried. */
static inline bool visit_should_read(const struct visit *visit,
                                     const struct reading *reading) {
  return reading->work.wanted && !reading->work.fresh &&
         retry_due(&reading->work.retry, visit->now);
}

bool visit_should_read_any(const struct visit *visit);

/* Records one try: `raw` if `status` is 0, otherwise a negative errno. -ENODATA
 * means that there is no value just now, and is no failure. */
void visit_record(struct visit *visit, struct reading *reading, int status,
                  uint64_t raw);

/* Records the error for each reading that should be read. */
void visit_fail_rest(struct visit *visit, int error);

/* Records a value by the reading's source, as an nldev_sink whose context is
 * the visit. An unknown source asks for a survey. */
void visit_take(const char *source, uint64_t value, void *visit);

/* Reads the reading's file if it should be read, and leaves its text. */
void visit_read_file(struct visit *visit, struct reading *reading,
                     char text[SYSFS_TEXT_SIZE]);

/* Does so for every reading of the bank. */
void visit_read_files(struct visit *visit);

/* Logs what began to fail and what recovered, in one message each. */
void visit_log(const struct visit *visit, const char *what);

#endif
