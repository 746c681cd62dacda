#include "collectd.h"

#include "health/sentry.h"
#include "plugin.h"
#include "plugin/notify.h"

struct notifier {
  struct sentry *sentry;
};

struct notifier *notifier_create(void) {
  struct notifier *notifier = malloc(sizeof(*notifier));
  if (notifier != NULL && (notifier->sentry = sentry_create(false)) != NULL)
    return notifier;
  free(notifier);
  return NULL;
}

static void dispatch_finding(const struct finding *finding, void *context) {
  static const int severities[] = {[SEVERITY_OK] = NOTIF_OKAY,
                                   [SEVERITY_NOTE] = NOTIF_OKAY,
                                   [SEVERITY_WARNING] = NOTIF_WARNING,
                                   [SEVERITY_CRITICAL] = NOTIF_FAILURE};
  (void)context;
  notification_t notification = {.severity = severities[finding->severity],
                                 .time = cdtime(),
                                 .plugin = "rdma",
                                 .type = "gauge"};
  text_copy(notification.host, sizeof(notification.host), hostname_g);
  text_copy(notification.plugin_instance, sizeof(notification.plugin_instance),
            finding->instance);
  text_copy(notification.type_instance, sizeof(notification.type_instance),
            finding->topic);
  finding_sentence(finding, notification.message, sizeof(notification.message));

  plugin_notification_meta_add_string(&notification, "device", finding->device);
  if (finding->is_port)
    plugin_notification_meta_add_unsigned_int(&notification, "port",
                                              finding->port);
  if (*finding->netdev != '\0')
    plugin_notification_meta_add_string(&notification, "netdev",
                                        finding->netdev);
  plugin_dispatch_notification(&notification);
  if (notification.meta != NULL)
    plugin_notification_meta_free(notification.meta);
}

void notifier_round(struct notifier *notifier,
                    const struct inventory *inventory) {
  sentry_round(notifier->sentry, inventory,
               &(struct finding_sink){dispatch_finding, NULL});
}

void notifier_destroy(struct notifier *notifier) {
  sentry_destroy(notifier->sentry);
  free(notifier);
}
