#include "health/sentry.h"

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

struct sentry {
  bool expects_links;
  struct watched *items; /* in the inventory's order */
  size_t count, capacity;

  /* Of the current round. */
  struct inventory_status status;
  const struct finding_sink *sink;
};

struct sentry *sentry_create(bool expects_links) {
  struct sentry *sentry = calloc(1, sizeof(*sentry));
  if (sentry != NULL)
    sentry->expects_links = expects_links;
  return sentry;
}

static void forget(struct sentry *sentry, size_t at) {
  free(sentry->items[at].nodes);
  memmove(&sentry->items[at], &sentry->items[at + 1],
          (--sentry->count - at) * sizeof(*sentry->items));
}

static bool insert(struct sentry *sentry, size_t at,
                   const struct device_entry *entry) {
  if (array_reserve(&sentry->items, &sentry->capacity, sentry->count + 1,
                    sizeof(*sentry->items)) != 0)
    return false;
  memmove(&sentry->items[at + 1], &sentry->items[at],
          (sentry->count++ - at) * sizeof(*sentry->items));
  sentry->items[at] = (struct watched){.listed = entry->listed};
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

static bool match_entries(struct sentry *sentry,
                          const struct inventory *inventory) {
  for (size_t i = 0; i < sentry->count; i++)
    sentry->items[i].entry = NULL;
  for (size_t i = 0, at = 0; i < inventory_status(inventory).count; i++, at++) {
    const struct device_entry *entry = inventory_at(inventory, i);
    int order = 1;
    while (at < sentry->count &&
           (order = strverscmp(sentry->items[at].listed.name,
                               entry->listed.name)) < 0)
      at++;
    if (order != 0 && !insert(sentry, at, entry))
      return false;
    attach(&sentry->items[at], entry);
  }
  return true;
}

/* Nothing more will be said under the old name, so its alarms must not stay
 * open. Whatever is still wrong is raised again under the new one. */
static void close_alarm(const struct sentry *sentry, struct alarm *alarm,
                        const char *topic, struct finding finding) {
  if (alarm->is_raised)
    finding_report(&finding, SEVERITY_OK, topic, "", sentry->sink);
  *alarm = (struct alarm){0};
}

static void hand_over(const struct sentry *sentry, struct watched *old,
                      struct watched *successor) {
  struct finding device = finding_on_device(old->listed.name);
  finding_say(&device,
              "The device is now named %s, and is judged under that "
              "name.",
              successor->listed.name);
  close_alarm(sentry, &old->stall, TOPIC_STALL, device);
  close_alarm(sentry, &old->vanished, TOPIC_VANISHED, device);
  for (size_t i = 0; i < old->node_count; i++) {
    struct watched_node *node = &old->nodes[i];
    struct finding finding = device;
    finding.is_port = node->is_port;
    finding.port = node->port;
    if (node->is_port)
      text_format(finding.instance, sizeof(finding.instance), "%s-%u",
                  device.instance, node->port);
    for (size_t id = 0; id < CHECK_COUNT; id++)
      close_alarm(sentry, &node->history.alarms[id], checks[id].topic, finding);
  }
  if (successor->nodes == NULL) {
    successor->nodes = old->nodes;
    successor->node_count = old->node_count;
    old->nodes = NULL;
  }
}

static struct watched *successor_of(const struct sentry *sentry,
                                    const struct watched *old) {
  for (size_t i = 0; i < sentry->count; i++)
    if (sentry->items[i].entry != NULL &&
        sentry->items[i].listed.inode == old->listed.inode)
      return &sentry->items[i];
  return NULL;
}

static void follow_renames(struct sentry *sentry) {
  for (size_t at = sentry->count; at-- > 0;) {
    struct watched *watched = &sentry->items[at];
    if (watched->entry != NULL || watched->absent_rounds >= ROUNDS_TO_VANISH)
      continue;
    struct watched *successor = successor_of(sentry, watched);
    if (successor != NULL)
      hand_over(sentry, watched, successor);
    if (successor != NULL || !(watched->was_open || watched->stall.is_raised))
      forget(sentry, at);
  }
}

static void forget_longest_gone(struct sentry *sentry) {
  for (;;) {
    size_t gone = 0, longest = 0;
    for (size_t i = 0; i < sentry->count; i++)
      if (sentry->items[i].entry == NULL &&
          sentry->items[i].absent_rounds >= ROUNDS_TO_VANISH &&
          (gone++ == 0 || sentry->items[i].absent_rounds >
                              sentry->items[longest].absent_rounds))
        longest = i;
    if (gone <= SENTRY_VANISHED_LIMIT)
      return;
    forget(sentry, longest);
  }
}

static void tell_of_device(const struct sentry *sentry,
                           const struct watched *watched,
                           enum severity severity, const char *topic,
                           const char *text, const char *remedy) {
  struct finding finding = finding_on_device(watched->listed.name);
  finding_say(&finding, "%s", text);
  finding_report(&finding, severity, topic, remedy, sentry->sink);
}

static void judge_presence(const struct sentry *sentry,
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

  enum alarm_news news =
      alarm_update(&watched->vanished, verdict, 1, sentry->status.interval);
  if (news == ALARM_CLEARED)
    tell_of_device(sentry, watched, SEVERITY_OK, TOPIC_VANISHED,
                   "The device is back.", "");
  else if (news == ALARM_RAISED && watched->is_virtual_function)
    tell_of_device(
        sentry, watched, SEVERITY_WARNING, TOPIC_VANISHED,
        "The virtual function has vanished.",
        "Unless a container or a guest has taken it, look in dmesg.");
  else if (news == ALARM_RAISED)
    tell_of_device(sentry, watched, SEVERITY_CRITICAL, TOPIC_VANISHED,
                   "The device has vanished.",
                   "Look in dmesg for a driver, firmware or PCIe error.");
}

void sentry_report_stall(const char *device, const struct finding_sink *sink) {
  struct finding finding = finding_on_device(device);
  finding_say(&finding, "The device has stalled: a read is not returning.");
  finding_report(&finding, SEVERITY_WARNING, TOPIC_STALL,
                 "Look in dmesg for firmware timeouts or a hung task.", sink);
}

static void judge_stall(const struct sentry *sentry, struct watched *watched) {
  uint64_t since = watched->entry->stalled_since;
  struct verdict verdict = {VERDICT_UNKNOWN, 0};
  if (since == 0)
    verdict.is = VERDICT_FINE;
  else if (since + STALL_WORTH_TELLING <= sentry->status.start)
    verdict.is = VERDICT_BAD;

  enum alarm_news news =
      alarm_update(&watched->stall, verdict, 1, sentry->status.interval);
  if (news == ALARM_CLEARED)
    tell_of_device(sentry, watched, SEVERITY_OK, TOPIC_STALL,
                   "The device answers again.", "");
  else if (news == ALARM_RAISED)
    sentry_report_stall(watched->listed.name, sentry->sink);
}

static bool is_same_node(const struct watched_node *watched,
                         const struct node *node) {
  return watched->is_port == node->is_port && watched->port == node->port;
}

/* Gives the watched device the nodes of the real one. Histories move along. */
static bool match_nodes(const struct sentry *sentry, struct watched *watched,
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
        node->is_port, node->port, {.should_be_active = sentry->expects_links}};
    for (size_t j = 0; j < watched->node_count; j++)
      if (is_same_node(&watched->nodes[j], node))
        nodes[i] = watched->nodes[j];
  }
  free(watched->nodes);
  watched->nodes = nodes;
  watched->node_count = device->node_count;
  return true;
}

static void judge_node(const struct sentry *sentry, const struct device *device,
                       const struct node *node, struct history *history) {
  /* A virtual function has no PCIe link of its own. */
  if (!node->is_port && device->is_virtual_function)
    return;
  for (size_t id = 0; id < CHECK_COUNT; id++) {
    const struct check *check = &checks[id];
    if (check->on_port != node->is_port)
      continue;
    enum alarm_news news =
        alarm_update(&history->alarms[id], check->judge(node, history),
                     check->least_hold, sentry->status.interval);
    if (news == ALARM_NO_NEWS)
      continue;

    struct finding finding = finding_on_node(device, node);
    if (news == ALARM_RAISED) {
      const char *remedy = check->complain(node, history, &finding);
      finding_report(&finding, check->severity, check->topic, remedy,
                     sentry->sink);
    } else {
      finding_say(&finding, "%s", check->all_clear);
      finding_report(&finding, SEVERITY_OK, check->topic, "", sentry->sink);
    }
  }
}

static bool judge_device(const struct sentry *sentry, struct watched *watched) {
  judge_stall(sentry, watched);
  const struct device *device = watched->entry->device;
  if (device == NULL)
    return true;
  if (!match_nodes(sentry, watched, device))
    return false;
  for (size_t i = 0; i < device->node_count; i++)
    judge_node(sentry, device, &device->nodes[i], &watched->nodes[i].history);
  return true;
}

bool sentry_round(struct sentry *sentry, const struct inventory *inventory,
                  const struct finding_sink *sink) {
  sentry->status = inventory_status(inventory);
  sentry->sink = sink;
  bool has_memory = match_entries(sentry, inventory);
  /* Otherwise a name without an entry proves nothing. */
  bool has_all = has_memory && inventory_status(inventory).is_complete;
  if (has_all)
    follow_renames(sentry);

  for (size_t i = 0; i < sentry->count; i++) {
    struct watched *watched = &sentry->items[i];
    if (watched->entry != NULL || has_all)
      judge_presence(sentry, watched);
    if (watched->entry != NULL)
      has_memory &= judge_device(sentry, watched);
  }
  forget_longest_gone(sentry);
  return has_memory;
}

void sentry_destroy(struct sentry *sentry) {
  if (sentry == NULL)
    return;
  for (size_t i = 0; i < sentry->count; i++)
    free(sentry->items[i].nodes);
  free(sentry->items);
  free(sentry);
}
