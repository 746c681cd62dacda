#include "cli/common/scope.h"

#include "base/log.h"
#include "cli/common/command.h"
#include "devices/listing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS " ,"

static _Noreturn void out_of_memory(void) {
  log_error("out of memory");
  exit(EXIT_FAILURE);
}

void scope_add_once(struct text_list *list, const char *text) {
  if (!text_list_has(list, text) && text_list_add(list, text) != 0)
    out_of_memory();
}

static void add_split(struct text_list *list, const char *text) {
  if (text[strspn(text, SEPARATORS)] == '\0')
    command_usage_error("'%s' is an empty list", text);
  while (*(text += strspn(text, SEPARATORS)) != '\0') {
    char word[2 * NAME_SIZE];
    size_t length = strcspn(text, SEPARATORS);
    text_format(word, sizeof(word), "%.*s", (int)length, text);
    scope_add_once(list, word);
    text += length;
  }
}

static void take_list(struct text_list *list, int argc, char **argv,
                      void (*add)(struct text_list *, const char *)) {
  add(list, optarg);
  while (optind < argc && argv[optind][0] != '-')
    add(list, argv[optind++]);
}

void scope_take_words(struct text_list *list, int argc, char **argv) {
  take_list(list, argc, argv, add_split);
}

static void add_ports(struct text_list *ports, const char *text) {
  size_t first = ports->count;
  add_split(ports, text);
  for (size_t i = first; i < ports->count; i++) {
    char *word = ports->items[i];
    unsigned port = (unsigned)command_count("a port", word, 1, PORT_LIMIT);
    text_format(word, strlen(word) + 1, "%u", port);
  }
}

static void set_root(char root[ROOT_SIZE], const char *text) {
  if (*text == '\0' || !text_copy(root, ROOT_SIZE, text))
    command_usage_error("--sysfs needs a path of 1 to %d bytes", ROOT_SIZE - 1);
  for (size_t end = strlen(root); end > 1 && root[end - 1] == '/'; end--)
    root[end - 1] = '\0';
}

void scope_take_option(struct scope *scope, int option, int argc, char **argv) {
  if (option == OPTION_SYSFS)
    set_root(scope->options.sysfs_root, optarg);
  else if (option == 'd' && *optarg == '\0')
    command_usage_error("a device's name cannot be empty");
  else if (option == 'd') /* split later, since a name may hold a space */
    take_list(&scope->devices, argc, argv, scope_add_once);
  else if (option == 'p')
    take_list(&scope->ports, argc, argv, add_ports);
}

void scope_take_expression(struct patterns *expressions) {
  char error[128];
  if (patterns_add_regex(expressions, optarg, error, sizeof(error)) != 0)
    command_usage_error("cannot use the expression '%s': %s", optarg, error);
}

void scope_refuse_rest(int argc, char **argv) {
  if (optind < argc)
    command_usage_error("unexpected argument '%s'", argv[optind]);
}

static void report_missing(const struct scope *scope, const char *name,
                           struct device_listing *listing) {
  char names[256] = " none";
  listing_sort(listing);
  for (size_t i = 0, used = 0; i < listing->count; i++) {
    bool fits = used + NAME_SIZE + sizeof(" ...") < sizeof(names);
    text_format(names + used, sizeof(names) - used, " %s",
                fits ? listing->items[i].name : "...");
    used = strlen(names);
    if (!fits)
      break;
  }
  log_error("no device '%s' in %s/class/infiniband, which has:%s", name,
            scope->options.sysfs_root, names);
}

static bool resolve_devices(struct scope *scope,
                            struct device_listing *listing) {
  struct text_list given = scope->devices;
  scope->devices = (struct text_list){0};
  for (size_t i = 0; i < given.count; i++)
    (listing_has(listing, given.items[i]) ? scope_add_once : add_split)(
        &scope->devices, given.items[i]);
  text_list_free(&given);

  for (size_t i = 0; i < scope->devices.count; i++)
    if (!listing_has(listing, scope->devices.items[i])) {
      report_missing(scope, scope->devices.items[i], listing);
      return false;
    }
  return true;
}

/* Writes an expression that matches any one of the texts, or anything. */
static void put_choice(FILE *out, const struct text_list *texts) {
  fputs(texts->count > 0 ? "(" : "(.*", out);
  for (size_t i = 0; i < texts->count; i++) {
    fputs(i > 0 ? "|" : "", out);
    for (const char *c = texts->items[i]; *c != '\0'; c++)
      fprintf(out, "%s%c", strchr(".[\\()*+?{|^$", *c) ? "\\" : "", *c);
  }
  fputc(')', out);
}

static void select_ports(struct scope *scope) {
  char *expression = NULL, error[128];
  size_t size;
  FILE *out = open_memstream(&expression, &size);
  if (out == NULL)
    out_of_memory();
  fputc('^', out);
  put_choice(out, &scope->devices);
  fputc(':', out);
  put_choice(out, &scope->ports);
  fputc('$', out);
  if (fclose(out) != 0 || expression == NULL ||
      patterns_add_regex(&scope->options.ports, expression, error,
                         sizeof(error)) != 0)
    out_of_memory();
  free(expression);
}

bool scope_finish(struct scope *scope) {
  struct device_listing listing = {0};
  int status = device_list(&scope->options, &listing);
  if (status != 0)
    log_error("cannot list the devices under %s: %s", scope->options.sysfs_root,
              error_text(status));
  bool found = status == 0 && resolve_devices(scope, &listing);
  free(listing.items);
  if (found && scope->devices.count + scope->ports.count > 0)
    select_ports(scope);
  return found;
}

void scope_report_empty(const struct scope *scope) {
  if (scope->ports.count > 0)
    log_error("no selected device has port %s%s", scope->ports.items[0],
              scope->ports.count > 1 ? ", or the others named" : "");
  else
    log_error("no RDMA port in %s/class/infiniband", scope->options.sysfs_root);
}

void scope_free(struct scope *scope) {
  patterns_free(&scope->options.ports);
  text_list_free(&scope->devices);
  text_list_free(&scope->ports);
}
