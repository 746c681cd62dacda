#include "health/monitor.h"

#include "base/clock.h"
#include "health/check.h"

#include <stdlib.h>

/* For so long, the series of a finding that has closed goes on as 0. */
#define RECENT_TIME (600 * SECOND)

struct monitor {
  struct host_record host;
  bool lacks_memory; /* in this round */
  bool selects_health, selects_unused;
  uint32_t selected; /* the CHECK_BITs whose series are */
  char series[CHECK_COUNT][NAME_SIZE];
};

struct monitor *monitor_create(const struct health_options *options,
                               const struct selection *series) {
  struct monitor *monitor = calloc(1, sizeof(*monitor));
  struct instance_table *devices =
      monitor == NULL ? NULL
                      : instance_table_create(2 * DEVICE_LIMIT + VANISHED_LIMIT,
                                              sizeof(struct device_record));
  if (devices == NULL) {
    free(monitor);
    return NULL;
  }
  monitor->host.options = options;
  monitor->host.devices = devices;
  monitor->host.has_series = series != NULL;
  text_copy(monitor->host.own.instance, NAME_SIZE, "plugin");
  for (size_t id = 0; series != NULL && id < CHECK_COUNT; id++) {
    text_format(monitor->series[id], NAME_SIZE, "finding_%s",
                checks[id]->topic);
    if (selection_accepts(series, TYPE_GAUGE, monitor->series[id]))
      monitor->selected |= CHECK_BIT(id);
  }
  monitor->selects_health =
      series != NULL && selection_accepts(series, TYPE_GAUGE, "health");
  monitor->selects_unused =
      series != NULL && selection_accepts(series, TYPE_GAUGE, "unused");
  return monitor;
}

unsigned monitor_sets(const struct health_options *options) {
  unsigned sets = SET_BIT(SET_LINK);
  if (!options->scans_nothing)
    sets |= SET_BIT(SET_IDENTITY) | SET_BIT(SET_TOPOLOGY);
  if (options->reads_for_itself)
    sets |= SET_BIT(SET_PMA) | SET_BIT(SET_HW) | SET_BIT(SET_NETDEV) |
            SET_BIT(SET_ETHERNET) | SET_BIT(SET_PCIE);
  return sets;
}

static void unlist(struct finding_state *state) {
  free(state->listed);
  state->listed = NULL;
}

static void report(struct monitor *monitor, const struct check_input *input,
                   enum check_id id, bool is_new) {
  struct finding_state *state = &input->record->findings[id];
  bool lists = monitor->host.options->lists_findings;
  if (!is_new && !lists)
    return;
  struct finding finding = records_subject(input->owner, input->record);
  finding.remedy = checks[id]->describe(input, &finding);
  finding.severity = input->severity;
  finding.topic = checks[id]->topic;
  if (is_new)
    records_tell(&monitor->host, &finding, input->severity, id, finding.remedy);
  if (lists && state->listed == NULL)
    state->listed = malloc(sizeof(finding));
  if (state->listed != NULL)
    *state->listed = finding;
  monitor->lacks_memory |= lists && state->listed == NULL;
}

static void close_finding(const struct host_record *host,
                          const struct check_input *input, enum check_id id) {
  struct node_record *record = input->record;
  record->open &= ~CHECK_BIT(id);
  record->recent |= CHECK_BIT(id);
  record->findings[id].closed_at = host->status.start;
  struct finding finding = records_subject(input->owner, record);
  finding_say(&finding, "%s", checks[id]->all_clear);
  records_tell(host, &finding, SEVERITY_OK, id, "");
}

static void run_check(struct monitor *monitor, struct check_input *input,
                      enum check_id id) {
  const struct check *check = checks[id];
  const struct host_record *host = &monitor->host;
  struct node_record *record = input->record;
  struct finding_state *state = &record->findings[id];
  input->alarm = &state->alarm;
  input->severity = check->severity;
  /* A port can turn out to be of a kind that the check is not for. */
  struct verdict verdict = check->kinds & KIND_BIT(record->history.kind)
                               ? check->judge(input)
                               : VERDICT(FINE, 0);
  if (verdict.is == VERDICT_BAD && !state->alarm.is_raised &&
      (record->open & check->yields_to & ~host->options->disregarded))
    verdict = VERDICT(FINE, 0);
  bool is_bad = verdict.is == VERDICT_BAD;
  bool is_note = is_bad && input->severity == SEVERITY_NOTE;

  enum alarm_event event =
      alarm_update(&state->alarm, is_note ? VERDICT(FINE, 0) : verdict,
                   check->least_hold, host->status.interval);
  if (event == ALARM_CLEARED)
    close_finding(host, input, id);
  if (is_bad && !is_note) {
    bool is_new = event == ALARM_RAISED || input->severity > state->severity;
    record->open |= CHECK_BIT(id);
    state->severity = input->severity;
    report(monitor, input, id, is_new);
  } else if (is_note && !state->alarm.is_raised) {
    report(monitor, input, id, false);
  } else if (state->listed != NULL && verdict.is == VERDICT_FINE &&
             !state->alarm.is_raised) {
    unlist(state);
  }
}

static void judge_node(struct monitor *monitor, struct check_input input,
                       enum check_scope scope) {
  struct node_record *record = input.record;
  for (enum check_id id = 0; id < CHECK_COUNT; id++) {
    if ((checks[id]->scope & scope) &&
        (input.device != NULL || checks[id]->needs_no_device))
      run_check(monitor, &input, id);
    if ((record->recent & CHECK_BIT(id)) &&
        monitor->host.status.start - record->findings[id].closed_at >=
            RECENT_TIME)
      record->recent &= ~CHECK_BIT(id);
  }
}

static void judge_device(struct monitor *monitor, struct device_record *owner) {
  const struct device_plan *plan = record_plan(owner);
  for (size_t i = 0; i < owner->node_count; i++) {
    struct check_input input = {&monitor->host, owner,
                                .record = &owner->nodes[i]};
    if (plan != NULL) {
      input.device = owner->entry->device;
      input.node = &input.device->nodes[i];
      input.plan = &plan->nodes[i];
    }
    judge_node(monitor, input, i == 0 ? CHECK_DEVICE : CHECK_PORT);
  }
}

bool monitor_round(struct monitor *monitor, const struct inventory *inventory,
                   const struct bare_functions *bare) {
  struct host_record *host = &monitor->host;
  host->status = inventory_status(inventory);
  host->bare = bare;
  host->claim_count = 0;
  if (!records_follow(host, inventory)) {
    host->has_changed = true;
    return false;
  }
  monitor->lacks_memory = !relations_update(host);

  for (struct device_record *owner = NULL;
       (owner = instance_table_next(host->devices, owner)) != NULL;)
    if (owner->entry == NULL)
      judge_device(monitor, owner);
  for (size_t i = 0; i < host->listed_count; i++)
    judge_device(monitor, host->listed[i]);
  judge_node(monitor, (struct check_input){host, .record = &host->own},
             CHECK_HOST);
  return !monitor->lacks_memory;
}

/* As the series have it: 0 fine, 1 warning, 2 critical. */
static unsigned level_of(const struct node_record *record, enum check_id id) {
  return record->open & CHECK_BIT(id)
             ? record->findings[id].severity - SEVERITY_NOTE
             : 0;
}

/* Returns the worst of them. */
static unsigned add_findings(const struct monitor *monitor,
                             const struct node_record *record,
                             uint32_t selected, struct batch *batch) {
  unsigned worst = 0;
  for (uint32_t left = record->open | record->recent; left != 0;
       left &= left - 1) {
    enum check_id id = (enum check_id)__builtin_ctz(left);
    worst = MAX_OF(worst, level_of(record, id));
    if (selected & CHECK_BIT(id))
      batch_add_gauge(batch, record->instance, monitor->series[id],
                      level_of(record, id));
  }
  return worst;
}

/* Only a guess: a database that saw the port before a reboot knows better. */
static bool is_taken_for_unused(const struct host_record *host,
                                const struct node_record *port) {
  return host->options->expectations.count == 0 && port_is_down(port) &&
         (PHYSICAL_KINDS & KIND_BIT(port->history.kind)) &&
         !(port->open & CHECK_BIT(CHECK_LINK));
}

/* A port that is not being judged is not fine: it has no value. */
static unsigned add_device(const struct monitor *monitor,
                           const struct device_record *owner,
                           struct batch *batch) {
  bool is_judged =
      record_plan(owner) != NULL && owner->entry->stalled_since == 0;
  unsigned worst = 0;
  for (size_t i = 0; i < owner->node_count; i++) {
    const struct node_record *record = &owner->nodes[i];
    unsigned level = add_findings(monitor, record, monitor->selected, batch);
    level = MAX_OF(level, level_of(&owner->nodes[0], CHECK_VANISHED));
    worst = MAX_OF(worst, level);
    if (monitor->selects_health &&
        (level > 0 || (is_judged && (i == 0 || record->state != 0))))
      batch_add_gauge(batch, record->instance, "health", level);
    if (monitor->selects_unused && is_judged &&
        is_taken_for_unused(&monitor->host, record))
      batch_add_gauge(batch, record->instance, "unused", 1);
  }
  return worst;
}

void monitor_add_samples(const struct monitor *monitor, struct batch *batch) {
  const struct host_record *host = &monitor->host;
  if (!host->has_series)
    return;
  unsigned worst = add_findings(monitor, &host->own, UINT32_MAX, batch);
  for (const struct device_record *owner = NULL;
       (owner = instance_table_next(host->devices, owner)) != NULL;) {
    unsigned level = add_device(monitor, owner, batch);
    worst = MAX_OF(worst, level);
  }
  if (worst > 0 || (host->status.is_complete && host->status.list_error == 0))
    batch_add_gauge(batch, host->own.instance, "health", worst);
}

static void list_node(const struct node_record *record,
                      const struct finding_sink *sink) {
  for (size_t id = 0; id < CHECK_COUNT; id++)
    if (record->findings[id].listed != NULL)
      sink->take(record->findings[id].listed, sink->context);
}

void monitor_list(const struct monitor *monitor,
                  const struct finding_sink *sink) {
  list_node(&monitor->host.own, sink);
  for (const struct device_record *owner = NULL;
       (owner = instance_table_next(monitor->host.devices, owner)) != NULL;)
    for (size_t i = 0; i < owner->node_count; i++)
      list_node(&owner->nodes[i], sink);
}

struct host_record *monitor_host(struct monitor *monitor) {
  return &monitor->host;
}

void monitor_destroy(struct monitor *monitor) {
  if (monitor == NULL)
    return;
  struct host_record *host = &monitor->host;
  for (struct device_record *record;
       (record = instance_table_next(host->devices, NULL)) != NULL;)
    records_forget(host, record);
  for (size_t id = 0; id < CHECK_COUNT; id++)
    unlist(&host->own.findings[id]);
  instance_table_destroy(host->devices);
  free(host->listed);
  free(host->groups);
  free(monitor);
}
