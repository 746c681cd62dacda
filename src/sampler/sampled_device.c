#include "sampler/sampled_device.h"

#include "base/log.h"
#include "devices/device.h"
#include "kernel/sysfs.h"

#include <errno.h>
#include <stdlib.h>

#define SHORTEST_SCAN_DELAY (100 * MILLISECOND)
#define LONGEST_SCAN_DELAY (50 * SECOND)

static void close_outlets(struct sampled_device *probe) {
  for (size_t i = 0; i < probe->outlet_count; i++) {
    probe->options->sink.close(probe->outlets[i].port);
    port_sampler_destroy(probe->outlets[i].sampler);
  }
  free(probe->outlets);
  probe->outlets = NULL;
  probe->outlet_count = 0;
  probe->is_planned = false;
}

void sampled_device_close(struct sampled_device *probe) {
  close_outlets(probe);
  device_close(probe->lane.device);
  probe->lane.device = NULL;
}

static bool is_selected(const struct sampled_device *probe,
                        const struct node *port) {
  const struct patterns *ports = probe->options->ports;
  return ports == NULL || patterns_match_port(ports, probe->name, port->port);
}

static bool has_selected_port(const struct sampled_device *probe,
                              const struct device *device) {
  for (size_t i = 1; device != NULL && i < device->node_count; i++)
    if (is_selected(probe, &device->nodes[i]))
      return true;
  return false;
}

static bool add_outlet(struct sampled_device *probe, const struct plan *plan,
                       struct node *port) {
  const struct sampler_options *options = probe->options;
  struct outlet outlet = {
      port_sampler_create(plan, port, options->columns, options->column_count),
      NULL};
  bool is_settled =
      outlet.sampler != NULL &&
      options->sink.open(options->sink.context, plan->device, port,
                         port_sampler_last_poll(outlet.sampler), &outlet.port);
  if (outlet.port != NULL)
    probe->outlets[probe->outlet_count++] = outlet;
  else
    port_sampler_destroy(outlet.sampler);
  return is_settled;
}

static void open_outlets(struct sampled_device *probe) {
  static const struct selection selection = {.groups = PORT_SAMPLER_GROUPS};
  struct device *device = probe->lane.device;
  struct plan plan = {.device = device, .selection = &selection};
  groups_plan(&plan);
  /* The plan only lends its rules. The taps say what is read. */
  for (size_t i = 0; i < plan.term_count; i++)
    plan.terms[i]->needed = false;

  probe->outlets = calloc(device->node_count, sizeof(*probe->outlets));
  bool is_whole = probe->outlets != NULL && !plan.failed;
  for (size_t i = 1; is_whole && i < device->node_count; i++)
    if (is_selected(probe, &device->nodes[i]))
      is_whole = add_outlet(probe, &plan, &device->nodes[i]);
  plan_clear(&plan);
  read_job_prepare(&probe->lane, false, true);
  probe->is_planned = is_whole;
}

/* For a sign of change. One that persists ends up at the slow pace again. */
static void hurry_scan(struct sampled_device *probe) {
  if (probe->scan_delay == LONGEST_SCAN_DELAY) {
    probe->scan_delay = SHORTEST_SCAN_DELAY;
    probe->scan_due = 0;
  }
}

/* Returns false if the name stands for another device, or for none. */
static bool reopen(struct sampled_device *probe, struct sockets *sockets,
                   uint64_t now) {
  struct device *device;
  int status =
      device_open(probe->options->devices, probe->name, sockets, &device);
  if (status == -ENODEV)
    return false;
  if (status != 0) {
    if (retry_failed(&probe->open_retry, now))
      log_warning("%s: cannot open the device for sampling: %s.", probe->name,
                  error_text(status));
    hurry_scan(probe);
    return true;
  }
  if (retry_succeeded(&probe->open_retry))
    log_notice("%s: recovered the device for sampling.", probe->name);

  if (probe->lane.device == NULL && has_selected_port(probe, device)) {
    const struct sampler_options *options = probe->options;
    probe->lane = (struct read_job){
        device, READ_JOB_COUNTERS,
        .sets = port_sampler_sets(options->columns, options->column_count)};
    return true;
  }
  bool is_same = probe->lane.device == NULL ||
                 (device != NULL && device_same(probe->lane.device, device));
  device_close(device);
  return is_same;
}

static void scan(struct sampled_device *probe, struct sockets *sockets) {
  read_job_prepare(&probe->lane, true, false);
  read_job_run(&probe->lane, sockets);
  bool is_complete = !probe->lane.wants_scan;
  if (read_job_harvest(&probe->lane, false) || !probe->is_planned) {
    close_outlets(probe);
    /* With a set missing, the rules could pick the wrong counters. */
    if (is_complete)
      open_outlets(probe);
    /* Opens the files, which would make the first poll a slow one. */
    for (size_t i = 0; i < probe->outlet_count; i++) {
      port_sampler_read_lifespan(probe->outlets[i].sampler);
      port_sampler_poll(probe->outlets[i].sampler, sockets);
    }
  }
  if (!is_complete || !probe->is_planned)
    hurry_scan(probe);
}

static bool is_still_there(const struct sampled_device *probe) {
  if (probe->lane.device != NULL)
    return device_is_current(probe->lane.device);
  char folder[PATH_SIZE];
  text_format(folder, sizeof(folder), "%s/class/infiniband",
              probe->options->devices->sysfs_root);
  return sysfs_has(folder, probe->name);
}

static bool check(struct sampled_device *probe, struct sockets *sockets,
                  uint64_t now) {
  probe->check_due = now + probe->options->rescan;
  if (now < probe->scan_due) {
    for (size_t i = 0; i < probe->outlet_count; i++)
      port_sampler_read_lifespan(probe->outlets[i].sampler);
    return is_still_there(probe);
  }

  if (probe->scan_delay == 0)
    probe->scan_delay =
        probe->is_new ? SHORTEST_SCAN_DELAY : LONGEST_SCAN_DELAY;
  else
    probe->scan_delay = MIN_OF(2 * probe->scan_delay, LONGEST_SCAN_DELAY);
  probe->scan_due = now + probe->scan_delay;
  if (!reopen(probe, sockets, now))
    return false;
  if (probe->lane.device != NULL)
    scan(probe, sockets);
  return true;
}

bool sampled_device_step(struct sampled_device *probe, struct sockets *sockets,
                         uint64_t now, struct pace *pace) {
  const struct sampler_options *options = probe->options;
  bool is_first = probe->check_due == 0;
  if (now >= probe->check_due && !check(probe, sockets, now))
    return false;
  /* Lets the other devices open too, so that all their polls begin together. */
  pace->period = 0;
  if (is_first)
    return true;

  uint64_t took = 0;
  for (size_t i = 0; i < probe->outlet_count; i++) {
    const struct outlet *outlet = &probe->outlets[i];
    enum port_sampler_status status =
        port_sampler_poll(outlet->sampler, sockets);
    if (status == PORT_SAMPLER_OUTDATED)
      return false;
    if (status == PORT_SAMPLER_WANTS_SCAN)
      hurry_scan(probe);
    const struct port_poll *poll = port_sampler_last_poll(outlet->sampler);
    options->sink.take(outlet->port, poll);
    took += poll->times.end - poll->times.start;
  }

  pace->period = probe->outlet_count > 0 ? options->interval : options->rescan;
  if (options->is_gentle && probe->outlet_count > 0)
    pace_learn(pace, took);
  else
    pace->cost = 0;
  return true;
}
