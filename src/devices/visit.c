#include "devices/visit.h"

#include "base/log.h"
#include "devices/readings.h"
#include "kernel/sysfs.h"

#include <errno.h>

bool visit_should_read_any(const struct visit *visit) {
  const struct readings *readings = &visit->bank->readings;
  for (size_t i = 0; i < readings->count; i++)
    if (visit_should_read(visit, &readings->items[i]))
      return true;
  return false;
}

static void note(struct news *news, const struct reading *reading, int error) {
  if (news->count++ == 0) {
    news->first = reading;
    news->error = error;
  }
}

void visit_record(struct visit *visit, struct reading *reading, int status,
                  uint64_t raw) {
  /* A device that is being removed still has its folder for a moment. */
  bool may_be_leaving = status == -ENODEV && !reading->work.was_gone;
  reading->work.was_gone = status == -ENODEV;
  if (may_be_leaving) {
    visit->wants_survey = true;
  } else if (status == 0) {
    reading->work.raw = raw;
    reading->work.fresh = true;
    if (reading->work.retry.failures > 0 &&
        retry_succeeded(&reading->work.retry))
      note(&visit->recovered, reading, 0);
  } else if (status != -ENODATA) {
    visit->errors++;
    if (retry_failed(&reading->work.retry, visit->now)) {
      note(&visit->failed, reading, status);
      visit->wants_survey |= status == -ENOENT;
    }
  }
}

void visit_fail_rest(struct visit *visit, int error) {
  const struct readings *readings = &visit->bank->readings;
  for (size_t i = 0; i < readings->count; i++)
    if (visit_should_read(visit, &readings->items[i]))
      visit_record(visit, &readings->items[i], error, 0);
}

void visit_take(const char *source, uint64_t value, void *context) {
  struct visit *visit = context;
  struct reading *reading =
      readings_find_source(&visit->bank->readings, source);
  if (reading == NULL)
    visit->wants_survey = true;
  else if (reading->work.wanted)
    visit_record(visit, reading, 0, value);
}

void visit_read_file(struct visit *visit, struct reading *reading,
                     char text[SYSFS_TEXT_SIZE]) {
  if (!visit_should_read(visit, reading))
    return;
  uint64_t raw = 0;
  int status =
      sysfs_reread(&reading->work.fd, visit->bank->readings.folder,
                   visit->folder_fd, reading->source, text, SYSFS_TEXT_SIZE);
  if (status == 0)
    status = sysfs_parse(reading->format, text, &raw);
  visit_record(visit, reading, status, raw);
}

void visit_read_files(struct visit *visit) {
  char text[SYSFS_TEXT_SIZE];
  const struct readings *readings = &visit->bank->readings;
  for (size_t i = 0; i < readings->count; i++)
    visit_read_file(visit, &readings->items[i], text);
}

static const char *others(char text[32], const struct news *news) {
  text_format(text, 32, " and %u more", news->count - 1);
  return news->count > 1 ? text : "";
}

void visit_log(const struct visit *visit, const char *what) {
  char text[32];
  const struct news *failed = &visit->failed, *recovered = &visit->recovered;
  if (failed->count > 0)
    log_warning("%s: cannot read %s%s of its %s: %s. Trying again at growing "
                "intervals.",
                visit->node->instance, failed->first->source,
                others(text, failed), what,
                failed->error == -EBADMSG ? "the text is not a number"
                                          : error_text(failed->error));
  if (recovered->count > 0)
    log_notice("%s: recovered %s%s of its %s.", visit->node->instance,
               recovered->first->source, others(text, recovered), what);
}
