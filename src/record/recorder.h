/* Records polls of the sampler to a file, in constant memory. The sampler's
 * threads only queue numbers; the one thread that makes these calls formats and
 * writes them. */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include "base/name.h"
#include "devices/options.h"
#include "record/file.h"
#include "sampler/meter.h"

#define RECORD_COLUMNS 64 /* at most: each has a bit in a mask */

/* The columns that every recording has unless others are picked. The first
 * RECORD_TRACKS of them make a trace. */
#define RECORD_USUAL_COLUMNS 22
#define RECORD_TRACKS 5
extern const char *const record_usual_columns[RECORD_USUAL_COLUMNS];

struct record_format;

/* What these point to must outlive the recorder. */
struct recording {
  const struct device_options *devices;
  const char *const *columns;
  size_t column_count;
  const struct record_format *format;
  uint64_t interval; /* 0 never sleeps */
  uint64_t duration; /* from the first poll; 0 has no end */
  bool names_ports;  /* in each row of a CSV file */
};

/* It lasts as long as the recorder, even if its device goes or comes back. */
struct recorded_port {
  char device[NAME_SIZE]; /* as the kernel has it */
  unsigned number;
  unsigned id;             /* from 1, in the order of discovery */
  uint64_t exists, levels; /* masks of columns, as the port was first seen */

  /* These may be read only after recorder_finish. */
  uint64_t polls, query_time;
  uint64_t first, last; /* when those polls began */
  struct meter *meters; /* one for each column */

  void *format_state; /* one allocation, which the recorder frees */
  struct recorder *recorder;
  _Atomic(struct recorded_port *) next;
};

struct record_row {
  struct recorded_port *port;
  uint64_t start, end;
  uint64_t known; /* a mask of columns */
  uint64_t values[];
};

struct record_format {
  const char *name;
  void (*begin)(struct record_file *file, const struct recording *recording);
  /* Returns false without memory. */
  bool (*row)(struct record_file *file, const struct recording *recording,
              const struct record_row *row);
  /* Optional: called for each port after its last row. */
  void (*end_port)(struct record_file *file, const struct recording *recording,
                   const struct recorded_port *port);
  const char *ending;
};

extern const struct record_format record_csv, record_perfetto;

struct recorder_progress {
  uint64_t first; /* when the first poll began; 0 until then */
  uint64_t end;   /* of the time that has been recorded */
  uint64_t rows;  /* written */
};

/* Starts to poll. Returns 0 or a negative errno. */
int recorder_start(const struct recording *recording,
                   struct recorder **recorder);

/* Returns whether every device has been looked at by the deadline. */
bool recorder_wait_until_ready(struct recorder *recorder, uint64_t deadline);

/* The first of the ports found so far, or NULL. */
struct recorded_port *recorder_ports(struct recorder *recorder);

/* Opens the file as record_file_open does. */
int recorder_open(struct recorder *recorder, const char *path);

/* Writes what is polled in the next twentieth of a second. Returns false once
 * the duration is over or the file has failed. */
bool recorder_write(struct recorder *recorder,
                    struct recorder_progress *progress);

/* Ends the polls and completes the file. Returns 0 or a negative errno. */
int recorder_finish(struct recorder *recorder,
                    struct recorder_progress *progress);

/* Returns false if a read still blocks. Nothing is freed then, and what the
 * recording points to must stay alive. */
bool recorder_destroy(struct recorder *recorder);

#endif
