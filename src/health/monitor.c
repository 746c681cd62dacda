#include "health/monitor.h"

#include "base/clock.h"
#include "health/checks.h"

#include <stdlib.h>
#include <string.h>

#define STALL_WORTH_TELLING SECOND
/* A device can slip through one round while it is being renamed. */
#define ROUNDS_TO_VANISH 2

#define TOPIC_VANISHED "vanished"
#define TOPIC_STALL "stall"

struct watched_node {
  bool is_port;
  unsigned port;
  struct history history;
};

/* One name. It outlives a registration, so that a device which comes back gets
 * its all-clears and is held to the rate that it had. */
struct watched {
  struct listed_device listed;
  const struct device_entry
      *entry;    /* in this round; NULL if it is not listed */
  bool was_open; /* so it is selected */
  bool is_virtual_function;
  uint64_t absent_rounds;
  struct alarm vanished, stall;
  struct watched_node *nodes; /* as in the device */
  size_t node_count;
};

struct monitor {
  bool expects_links;
  struct watched *items; /* in the inventory's order */
  size_t count, capacity;

  /* Of the current round. */
  struct inventory_status status;
  const struct finding_sink *sink;
};

struct monitor *monitor_create(bool expects_links) {
  struct monitor *monitor = calloc(1, sizeof(*monitor));
  if (monitor != NULL)
    monitor->expects_links = expects_links;
  return monitor;
}

static void forget(struct monitor *monitor, size_t at) {
  free(monitor->items[at].nodes);
  memmove(&monitor->items[at], &monitor->items[at + 1],
          (--monitor->count - at) * sizeof(*monitor->items));
}

static bool insert(struct monitor *monitor, size_t at,
                   const struct device_entry *entry) {
  if (array_reserve(&monitor->items, &monitor->capacity, monitor->count + 1,
                    sizeof(*monitor->items)) != 0)
    return false;
  memmove(&monitor->items[at + 1], &monitor->items[at],
          (monitor->count++ - at) * sizeof(*monitor->items));
  monitor->items[at] = (struct watched){.listed = entry->listed};
  return true;
}

static void attach(struct watched *watched, const struct device_entry *entry) {
  /* A new registration counts its link downs from somewhere else. */
  if (watched->listed.inode != entry->listed.inode)
    for (size_t i = 0; i < watched->node_count; i++)
      watched->nodes[i].history.downs_source = 0;
  watched->listed.inode = entry->listed.inode;
  watched->entry = entry;
}

static bool match_entries(struct monitor *monitor,
                          const struct inventory *inventory) {
  for (size_t i = 0; i < monitor->count; i++)
    monitor->items[i].entry = NULL;
  for (size_t i = 0, at = 0; i < inventory_status(inventory).count; i++, at++) {
    const struct device_entry *entry = inventory_at(inventory, i);
    int order = 1;
    while (at < monitor->count &&
           (order = strverscmp(monitor->items[at].listed.name,
                               entry->listed.name)) < 0)
      at++;
    if (order != 0 && !insert(monitor, at, entry))
      return false;
    attach(&monitor->items[at], entry);
  }
  return true;
}

/* Nothing more will be said under the old name, so its alarms must not stay
 * open. Whatever is still wrong is raised again under the new one. */
static void close_alarm(const struct monitor *monitor, struct alarm *alarm,
                        const char *topic, struct finding finding) {
  if (alarm->is_raised)
    finding_report(&finding, SEVERITY_OK, topic, "", monitor->sink);
  *alarm = (struct alarm){0};
}

static void hand_over(const struct monitor *monitor, struct watched *old,
                      struct watched *successor) {
  struct finding device = finding_on_device(old->listed.name);
  finding_say(&device,
              "The device is now named %s, and is judged under that "
              "name.",
              successor->listed.name);
  close_alarm(monitor, &old->stall, TOPIC_STALL, device);
  close_alarm(monitor, &old->vanished, TOPIC_VANISHED, device);
  for (size_t i = 0; i < old->node_count; i++) {
    struct watched_node *node = &old->nodes[i];
    struct finding finding = device;
    finding.is_port = node->is_port;
    finding.port = node->port;
    if (node->is_port)
      text_format(finding.instance, sizeof(finding.instance), "%s-%u",
                  device.instance, node->port);
    for (size_t id = 0; id < CHECK_COUNT; id++)
      close_alarm(monitor, &node->history.alarms[id], checks[id].topic, finding);
  }
  if (successor->nodes == NULL) {
    successor->nodes = old->nodes;
    successor->node_count = old->node_count;
    old->nodes = NULL;
  }
}

static struct watched *successor_of(const struct monitor *monitor,
                                    const struct watched *old) {
  for (size_t i = 0; i < monitor->count; i++)
    if (monitor->items[i].entry != NULL &&
        monitor->items[i].listed.inode == old->listed.inode)
      return &monitor->items[i];
  return NULL;
}

static void follow_renames(struct monitor *monitor) {
  for (size_t at = monitor->count; at-- > 0;) {
    struct watched *watched = &monitor->items[at];
    if (watched->entry != NULL || watched->absent_rounds >= ROUNDS_TO_VANISH)
      continue;
    struct watched *successor = successor_of(monitor, watched);
    if (successor != NULL)
      hand_over(monitor, watched, successor);
    if (successor != NULL || !(watched->was_open || watched->stall.is_raised))
      forget(monitor, at);
  }
}

static void forget_longest_gone(struct monitor *monitor) {
  for (;;) {
    size_t gone = 0, longest = 0;
    for (size_t i = 0; i < monitor->count; i++)
      if (monitor->items[i].entry == NULL &&
          monitor->items[i].absent_rounds >= ROUNDS_TO_VANISH &&
          (gone++ == 0 || monitor->items[i].absent_rounds >
                              monitor->items[longest].absent_rounds))
        longest = i;
    if (gone <= MONITOR_VANISHED_LIMIT)
      return;
    forget(monitor, longest);
  }
}

static void tell_of_device(const struct monitor *monitor,
                           const struct watched *watched,
                           enum severity severity, const char *topic,
                           const char *text, const char *remedy) {
  struct finding finding = finding_on_device(watched->listed.name);
  finding_say(&finding, "%s", text);
  finding_report(&finding, severity, topic, remedy, monitor->sink);
}

static void judge_presence(const struct monitor *monitor,
                           struct watched *watched) {
  const struct device_entry *entry = watched->entry;
  struct verdict verdict = {VERDICT_UNKNOWN, 0};
  if (entry != NULL && entry->device != NULL) {
    watched->was_open = true;
    watched->is_virtual_function = entry->device->is_virtual_function;
    watched->absent_rounds = 0;
    verdict.is = VERDICT_FINE;
  } else if ((entry == NULL || (watched->was_open && !entry->is_unknown)) &&
             ++watched->absent_rounds >= ROUNDS_TO_VANISH) {
    verdict.is = VERDICT_BAD;
  }

  enum alarm_event event =
      alarm_update(&watched->vanished, verdict, 1, monitor->status.interval);
  if (event == ALARM_CLEARED)
    tell_of_device(monitor, watched, SEVERITY_OK, TOPIC_VANISHED,
                   "The device is back.", "");
  else if (event == ALARM_RAISED && watched->is_virtual_function)
    tell_of_device(
        monitor, watched, SEVERITY_WARNING, TOPIC_VANISHED,
        "The virtual function has vanished.",
        "Unless a container or a guest has taken it, look in dmesg.");
  else if (event == ALARM_RAISED)
    tell_of_device(monitor, watched, SEVERITY_CRITICAL, TOPIC_VANISHED,
                   "The device has vanished.",
                   "Look in dmesg for a driver, firmware or PCIe error.");
}

void monitor_report_stall(const char *device, const struct finding_sink *sink) {
  struct finding finding = finding_on_device(device);
  finding_say(&finding, "The device has stalled: a read is not returning.");
  finding_report(&finding, SEVERITY_WARNING, TOPIC_STALL,
                 "Look in dmesg for firmware timeouts or a hung task.", sink);
}

static void judge_stall(const struct monitor *monitor, struct watched *watched) {
  uint64_t since = watched->entry->stalled_since;
  struct verdict verdict = {VERDICT_UNKNOWN, 0};
  if (since == 0)
    verdict.is = VERDICT_FINE;
  else if (since + STALL_WORTH_TELLING <= monitor->status.start)
    verdict.is = VERDICT_BAD;

  enum alarm_event event =
      alarm_update(&watched->stall, verdict, 1, monitor->status.interval);
  if (event == ALARM_CLEARED)
    tell_of_device(monitor, watched, SEVERITY_OK, TOPIC_STALL,
                   "The device answers again.", "");
  else if (event == ALARM_RAISED)
    monitor_report_stall(watched->listed.name, monitor->sink);
}

static bool is_same_node(const struct watched_node *watched,
                         const struct node *node) {
  return watched->is_port == node->is_port && watched->port == node->port;
}

/* Gives the watched device the nodes of the real one. Histories move along. */
static bool match_nodes(const struct monitor *monitor, struct watched *watched,
                        const struct device *device) {
  size_t same = 0;
  while (same < MIN_OF(watched->node_count, device->node_count) &&
         is_same_node(&watched->nodes[same], &device->nodes[same]))
    same++;
  if (same == device->node_count)
    return true;

  struct watched_node *nodes = calloc(device->node_count, sizeof(*nodes));
  if (nodes == NULL)
    return false;
  for (size_t i = 0; i < device->node_count; i++) {
    const struct node *node = &device->nodes[i];
    nodes[i] = (struct watched_node){
        node->is_port, node->port, {.should_be_active = monitor->expects_links}};
    for (size_t j = 0; j < watched->node_count; j++)
      if (is_same_node(&watched->nodes[j], node))
        nodes[i] = watched->nodes[j];
  }
  free(watched->nodes);
  watched->nodes = nodes;
  watched->node_count = device->node_count;
  return true;
}

static void judge_node(const struct monitor *monitor, const struct device *device,
                       const struct node *node, struct history *history) {
  /* A virtual function has no PCIe link of its own. */
  if (!node->is_port && device->is_virtual_function)
    return;
  for (size_t id = 0; id < CHECK_COUNT; id++) {
    const struct check *check = &checks[id];
    if (check->on_port != node->is_port)
      continue;
    enum alarm_event event =
        alarm_update(&history->alarms[id], check->judge(node, history),
                     check->least_hold, monitor->status.interval);
    if (event == ALARM_NO_EVENT)
      continue;

    struct finding finding = finding_on_node(device, node);
    if (event == ALARM_RAISED) {
      const char *remedy = check->complain(node, history, &finding);
      finding_report(&finding, check->severity, check->topic, remedy,
                     monitor->sink);
    } else {
      finding_say(&finding, "%s", check->all_clear);
      finding_report(&finding, SEVERITY_OK, check->topic, "", monitor->sink);
    }
  }
}

static bool judge_device(const struct monitor *monitor, struct watched *watched) {
  judge_stall(monitor, watched);
  const struct device *device = watched->entry->device;
  if (device == NULL)
    return true;
  if (!match_nodes(monitor, watched, device))
    return false;
  for (size_t i = 0; i < device->node_count; i++)
    judge_node(monitor, device, &device->nodes[i], &watched->nodes[i].history);
  return true;
}

bool monitor_round(struct monitor *monitor, const struct inventory *inventory,
                  const struct finding_sink *sink) {
  monitor->status = inventory_status(inventory);
  monitor->sink = sink;
  bool has_memory = match_entries(monitor, inventory);
  /* Otherwise a name without an entry proves nothing. */
  bool has_all = has_memory && inventory_status(inventory).is_complete;
  if (has_all)
    follow_renames(monitor);

  for (size_t i = 0; i < monitor->count; i++) {
    struct watched *watched = &monitor->items[i];
    if (watched->entry != NULL || has_all)
      judge_presence(monitor, watched);
    if (watched->entry != NULL)
      has_memory &= judge_device(monitor, watched);
  }
  forget_longest_gone(monitor);
  return has_memory;
}

void monitor_destroy(struct monitor *monitor) {
  if (monitor == NULL)
    return;
  for (size_t i = 0; i < monitor->count; i++)
    free(monitor->items[i].nodes);
  free(monitor->items);
  free(monitor);
}
