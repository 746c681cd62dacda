#include "health/rails.h"

#include "base/units.h"
#include "health/checks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct rail {
  const struct description *adapter;
  const struct node *node;
  uint64_t number;                  /* orders the values, before the text */
  char text[DESCRIPTION_TEXT_SIZE]; /* the value, for people */
};

struct trait {
  const char *topic;
  const char *what;
  bool on_port;
  bool highest_wins; /* or else the most common, and the highest in a tie */
  /* Sets the rail's value. Returns false if it has none. */
  bool (*read)(struct rail *rail);
  const char *remedy;
};

static bool link_number(struct rail *rail, const char *name) {
  return counter_set_value(&rail->node->sets[SET_LINK], name, &rail->number);
}

static bool read_rate(struct rail *rail) {
  return link_number(rail, "rate") &&
         units_si(rail->text, (double)rail->number, "b/s") != NULL;
}

static bool read_mtu(struct rail *rail) {
  return link_number(rail, "mtu") &&
         text_format(rail->text, sizeof(rail->text), "%" PRIu64, rail->number);
}

/* RoCE derives its MTU from this one, which serves where verbs do not answer.
 */
static bool read_netdev_mtu(struct rail *rail) {
  if (link_number(rail, "mtu"))
    return false;
  const struct description *adapter = rail->adapter;
  rail->number = adapter->nodes[rail->node - adapter->device->nodes].netdev_mtu;
  return rail->number != 0 &&
         text_format(rail->text, sizeof(rail->text), "%" PRIu64, rail->number);
}

static bool read_firmware(struct rail *rail) {
  text_copy(rail->text, sizeof(rail->text), rail->adapter->firmware);
  return *rail->text != '\0';
}

static const struct trait traits[] = {
    {"sibling_rate", "It is slower than a sibling rail: its rate", true, true,
     read_rate,
     "Reseat or replace the cable, and check the switch port's speed."},
    {"sibling_mtu", "Its MTU", true, false, read_mtu,
     "Give all rails one MTU: on the interface for RoCE, in the subnet manager "
     "for InfiniBand."},
    {"sibling_mtu", "Its interface's MTU", true, false, read_netdev_mtu,
     "Give all rails one MTU, with ip link set."},
    {"sibling_firmware", "Its firmware", false, false, read_firmware,
     "Install one version on all adapters of this model, and reset them."},
};

static int compare_families(const struct rail *a, const struct rail *b) {
  int order = (int)a->node->layer - (int)b->node->layer;
  if (order == 0)
    order = a->adapter->device->is_virtual_function -
            b->adapter->device->is_virtual_function;
  if (order == 0)
    order = strcmp(a->adapter->driver, b->adapter->driver);
  return order != 0 ? order : strcmp(a->adapter->model, b->adapter->model);
}

/* The highest comes first. */
static int compare_values(const struct rail *a, const struct rail *b) {
  if (a->number != b->number)
    return a->number > b->number ? -1 : 1;
  return strverscmp(b->text, a->text);
}

static int compare_rails(const void *first, const void *second) {
  const struct rail *a = first, *b = second;
  int order = compare_families(a, b);
  if (order == 0)
    order = compare_values(a, b);
  return order != 0 ? order : strverscmp(a->node->instance, b->node->instance);
}

static size_t run_length(const struct rail *rails, size_t count,
                         int (*compare)(const struct rail *,
                                        const struct rail *)) {
  size_t length = 1;
  while (length < count && compare(&rails[0], &rails[length]) == 0)
    length++;
  return length;
}

static void judge_family(const struct trait *trait, const struct rail *rails,
                         size_t count, const struct finding_sink *sink) {
  const struct rail *norm = rails;
  size_t agreeing = run_length(rails, count, compare_values);
  for (size_t i = agreeing, length; !trait->highest_wins && i < count;
       i += length) {
    length = run_length(rails + i, count - i, compare_values);
    if (length > agreeing) {
      norm = &rails[i];
      agreeing = length;
    }
  }

  for (const struct rail *rail = rails; rail < rails + count; rail++) {
    if (compare_values(rail, norm) == 0)
      continue;
    struct finding finding = finding_on_node(rail->adapter->device, rail->node);
    finding_say(&finding, "%s is %s, against %s on %s", trait->what, rail->text,
                norm->text, norm->node->instance);
    if (agreeing > 1)
      finding_say(&finding, " and %zu more", agreeing - 1);
    finding_say(&finding, ".");
    finding_report(&finding, SEVERITY_WARNING, trait->topic, trait->remedy,
                   sink);
  }
}

struct rails {
  struct rail *items;
  size_t count, capacity;
};

static bool gather(struct rails *rails, const struct trait *trait,
                   const struct description *adapter) {
  for (size_t i = 0; adapter->is_read && i < adapter->device->node_count; i++) {
    struct rail rail = {.adapter = adapter, .node = &adapter->device->nodes[i]};
    if (rail.node->is_port != trait->on_port ||
        (trait->on_port && !checks_is_active(rail.node)) || !trait->read(&rail))
      continue;
    if (array_reserve(&rails->items, &rails->capacity, rails->count + 1,
                      sizeof(rail)) != 0)
      return false;
    rails->items[rails->count++] = rail;
  }
  return true;
}

bool rails_judge(const struct inventory *inventory,
                 const struct descriptions *descriptions,
                 const struct finding_sink *sink) {
  struct rails rails = {0};
  bool has_memory = true;
  for (const struct trait *trait = traits; trait < traits + COUNT_OF(traits);
       trait++) {
    rails.count = 0;
    for (size_t i = 0; has_memory && i < inventory_status(inventory).count; i++)
      has_memory = gather(&rails, trait, descriptions_at(descriptions, i));
    if (!has_memory || rails.count == 0)
      continue;
    qsort(rails.items, rails.count, sizeof(*rails.items), compare_rails);
    for (size_t i = 0, length; i < rails.count; i += length) {
      length = run_length(rails.items + i, rails.count - i, compare_families);
      judge_family(trait, rails.items + i, length, sink);
    }
  }
  free(rails.items);
  return has_memory;
}
