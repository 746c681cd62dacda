#include "health/finding.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct finding finding_on_host(void) {
  return (struct finding){.topic = "", .remedy = ""};
}

struct finding finding_on_device(const char *device) {
  struct finding finding = finding_on_host();
  name_unique(finding.instance, DEVICE_INSTANCE_SIZE, device);
  text_copy(finding.device, sizeof(finding.device), device);
  name_make_printable(finding.device);
  return finding;
}

struct finding finding_on_node(const struct device *device,
                               const struct node *node) {
  struct finding finding = finding_on_device(device->name);
  text_copy(finding.instance, sizeof(finding.instance), node->instance);
  finding.is_port = node->is_port;
  finding.port = node->port;
  text_copy(finding.netdev, sizeof(finding.netdev),
            node->sets[SET_LINK].readings.netdev);
  name_make_printable(finding.netdev);
  return finding;
}

void finding_say(struct finding *finding, const char *format, ...) {
  size_t used = strlen(finding->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(finding->text + used, sizeof(finding->text) - used, format,
            arguments);
  va_end(arguments);
  name_make_printable(finding->text);
}

void finding_report(struct finding *finding, enum severity severity,
                    const char *topic, const char *remedy,
                    const struct finding_sink *sink) {
  finding->severity = severity;
  finding->topic = topic;
  finding->remedy = remedy;
  sink->take(finding, sink->context);
}

void finding_sentence(const struct finding *finding, char *out, size_t size) {
  char port[16] = "", cable[PEER_NAME_SIZE + 32] = "";
  if (finding->is_port)
    text_format(port, sizeof(port), " port %u", finding->port);
  if (*finding->peer != '\0')
    text_format(cable, sizeof(cable), ", cabled to %s port %u", finding->peer,
                finding->peer_port);
  else if (*finding->netdev != '\0')
    text_format(cable, sizeof(cable), " (%s)", finding->netdev);
  text_format(out, size, "%s%s%s%s%s%s%s", finding->device, port, cable,
              *finding->device != '\0' ? ": " : "", finding->text,
              *finding->remedy != '\0' ? " " : "", finding->remedy);
  name_make_printable(out); /* the cut may have split a character */
}
