/* What `rdmastat record` says on standard error. */
#ifndef CLI_RECORD_SUMMARY_H
#define CLI_RECORD_SUMMARY_H

#include "cli/record/request.h"

/* Both rewrite the terminal's current line. */
void record_show_progress(const struct recording *recording,
                          const struct recorder_progress *progress);
void record_clear_progress(void);

/* For a finished recorder that has polls. */
void record_print_summary(const struct record_request *request,
                          struct recorder *recorder);

#endif
