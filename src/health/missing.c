#include "health/missing.h"

#include "health/monitor.h"

#include <errno.h>

#define TOPIC_UNREADABLE "unreadable"
#define TOPIC_PERMISSIONS "permissions"
#define ASK_FOR_ACCESS "Run as root, or get permission to read these files."
#define ASK_DMESG "Look in dmesg for a driver or firmware error."

static bool is_refusal(int error) {
  return error == -EACCES || error == -EPERM;
}

static void report_error(struct finding *finding, enum severity severity,
                         int error, const struct finding_sink *sink) {
  finding_say(finding, ": %s.",
              error == -EBADMSG ? "the text is not a number"
                                : error_text(error));
  if (is_refusal(error))
    finding_report(finding, severity, TOPIC_PERMISSIONS, ASK_FOR_ACCESS, sink);
  else
    finding_report(finding, severity, TOPIC_UNREADABLE,
                   severity == SEVERITY_NOTE
                       ? "Some drivers offer files that they cannot fill. If "
                         "this is new, look in dmesg."
                       : ASK_DMESG,
                   sink);
}

static void judge_node(const struct device *device, const struct node *node,
                       const struct node_description *description,
                       const struct finding_sink *sink) {
  uint64_t state;
  bool is_unseen = node->is_port &&
                   !counter_set_value(&node->sets[SET_LINK], "state", &state);
  if (!is_unseen && description->unreadable == 0)
    return;

  struct finding finding = finding_on_node(device, node);
  if (is_unseen)
    finding_say(&finding, "The link's state is unknown.%s",
                description->unreadable > 0 ? " " : "");
  if (description->unreadable == 0) {
    finding_report(&finding, SEVERITY_WARNING, TOPIC_UNREADABLE,
                   "Check that the port's folder in sysfs can be read.", sink);
    return;
  }
  finding_say(&finding, "Cannot read %s", description->first_unreadable);
  if (description->unreadable > 1)
    finding_say(&finding, " and %u more", description->unreadable - 1);
  report_error(&finding, is_unseen ? SEVERITY_WARNING : SEVERITY_NOTE,
               description->error, sink);
}

static void judge_device(const struct device_entry *entry,
                         const struct description *description,
                         const struct finding_sink *sink) {
  for (size_t i = 0; description->is_read && i < entry->device->node_count; i++)
    judge_node(entry->device, &entry->device->nodes[i], &description->nodes[i],
               sink);
  if (description->is_read)
    return;

  struct finding finding = finding_on_device(entry->listed.name);
  if (entry->stalled_since != 0 || entry->device != NULL) {
    monitor_report_stall(entry->listed.name, sink);
  } else if (entry->open_status == -ENODEV) {
    finding_say(&finding, "The device is listed, but has no ports.");
    finding_report(
        &finding, SEVERITY_WARNING, TOPIC_UNREADABLE,
        "In a container, mount all of /sys. Otherwise look in dmesg.", sink);
  } else if (entry->open_status != 0) {
    finding_say(&finding, "Cannot open the device");
    report_error(&finding, SEVERITY_WARNING, entry->open_status, sink);
  }
}

static bool lacks_folders(const struct description *description) {
  return node_lacks_counter_folders(&description->device->nodes[1]);
}

static bool lacks_ib_cm(const struct description *description) {
  return description->lacks_ib_cm;
}

static bool is_refused_verbs(const struct description *description) {
  return is_refusal(description->verbs_error);
}

static bool lacks_verbs(const struct description *description) {
  return description->verbs_error != 0 && !is_refused_verbs(description);
}

static bool lacks_netlink(const struct description *description) {
  return description->device->is_live && !description->device->has_netlink;
}

/* These are the host's, so each is told once. */
static const struct cause {
  const char *topic;
  bool (*applies)(const struct description *description);
  const char *text; /* follows the names of the devices */
  const char *remedy;
} causes[] = {
    {"namespace", lacks_folders,
     "no counter folders in sysfs. The kernel hides them in a container's "
     "network namespace; a few drivers, such as siw, have none.",
     "Use the host's network, or name the host's /sys with --sysfs."},
    {"ib_cm", lacks_ib_cm,
     "no connection counters, because the module ib_cm is not loaded.",
     "Run modprobe ib_cm."},
    {TOPIC_PERMISSIONS, is_refused_verbs,
     "no MTU or limits, because permission to open /dev/infiniband is denied.",
     "Get read and write access to /dev/infiniband/uverbs*."},
    {"verbs", lacks_verbs,
     "no MTU or limits, because libibverbs cannot open the device.",
     "Install ibverbs-providers, load ib_uverbs, and in a container pass in "
     "/dev/infiniband."},
    {"netlink", lacks_netlink,
     "no resource counts or processes, because RDMA netlink does not know the "
     "device.",
     "Use the network namespace that the device is in."},
};

static void judge_cause(const struct cause *cause, size_t count,
                        const struct descriptions *descriptions,
                        const struct finding_sink *sink) {
  struct finding finding = finding_on_host();
  size_t affected = 0;
  for (size_t i = 0; i < count; i++) {
    const struct description *description = descriptions_at(descriptions, i);
    if (description->is_read && cause->applies(description) && affected++ == 0)
      finding_say(&finding, "%s", description->device->name);
  }
  if (affected == 0)
    return;
  if (affected > 1)
    finding_say(&finding, " and %zu more", affected - 1);
  finding_say(&finding, " %s %s", affected > 1 ? "have" : "has", cause->text);
  finding_report(&finding, SEVERITY_NOTE, cause->topic, cause->remedy, sink);
}

void missing_judge(const struct inventory *inventory,
                   const struct descriptions *descriptions,
                   const struct finding_sink *sink) {
  for (size_t i = 0; i < inventory_status(inventory).count; i++)
    judge_device(inventory_at(inventory, i), descriptions_at(descriptions, i),
                 sink);
  for (size_t i = 0; i < COUNT_OF(causes); i++)
    judge_cause(&causes[i], inventory_status(inventory).count, descriptions,
                sink);
}
