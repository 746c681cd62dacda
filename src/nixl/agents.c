#include "nixl/agents.h"

#include "base/util.h"

#include <search.h>
#include <stdlib.h>
#include <sys/queue.h>

/* Leaves an agent's name at least 19 bytes of the instance. */
#define LABEL_SIZE 33

struct agent {
  char instance[NAME_SIZE]; /* first, as the key of the tree */
  struct nixl_totals totals;
  struct nixl_latencies *latencies; /* only while it has a place */
  LIST_ENTRY(agent) link;           /* while it is recent */
  unsigned files;
  uint64_t heard_at;
  bool is_recent;
  bool is_unreported; /* heard since the last round */
  bool is_alive;      /* has shown more than a backlog */
};

struct agents {
  char prefix[NAME_SIZE];
  uint64_t timeout;
  void *tree;
  LIST_HEAD(, agent) recent;
  unsigned limit, placed;
  struct agent *places[];
};

static int compare(const void *left, const void *right) {
  return strcmp(left, right);
}

struct agents *agents_create(const char *label, unsigned limit,
                             uint64_t timeout) {
  struct agents *agents =
      calloc(1, sizeof(*agents) + limit * sizeof(struct agent *));
  if (agents == NULL)
    return NULL;
  char name[LABEL_SIZE];
  name_unique(name, sizeof(name), label);
  text_format(agents->prefix, sizeof(agents->prefix), "nixl_agent-%s-", name);
  agents->limit = limit;
  agents->timeout = timeout;
  return agents;
}

static void free_agent(void *agent) {
  free(((struct agent *)agent)->latencies);
  free(agent);
}

void agents_destroy(struct agents *agents) {
  if (agents != NULL)
    tdestroy(agents->tree, free_agent);
  free(agents);
}

struct agent *agents_acquire(struct agents *agents, const char *file_name) {
  char instance[NAME_SIZE];
  size_t used = strlen(agents->prefix);
  memcpy(instance, agents->prefix, used);
  name_unique(instance + used, sizeof(instance) - used, file_name);

  struct agent **found = tfind(instance, &agents->tree, compare);
  struct agent *agent = found != NULL ? *found : calloc(1, sizeof(*agent));
  if (found == NULL && agent != NULL) {
    text_copy(agent->instance, sizeof(agent->instance), instance);
    if (tsearch(agent, &agents->tree, compare) == NULL) {
      free(agent);
      return NULL;
    }
  }
  if (agent != NULL)
    agent->files++;
  return agent;
}

static void unlist(struct agent *agent) {
  if (agent->is_recent)
    LIST_REMOVE(agent, link);
  agent->is_recent = false;
}

/* Without a file or a place it can never be shown again. */
static void forget_if_unused(struct agents *agents, struct agent *agent) {
  if (agent->files > 0 || agent->latencies != NULL)
    return;
  unlist(agent);
  tdelete(agent, &agents->tree, compare);
  free_agent(agent);
}

void agents_release(struct agents *agents, struct agent *agent) {
  agent->files--;
  forget_if_unused(agents, agent);
}

struct nixl_totals *agent_totals(struct agent *agent) {
  return &agent->totals;
}

static void vacate(struct agents *agents, unsigned place) {
  struct agent *agent = agents->places[place];
  agents->places[place] = agents->places[--agents->placed];
  free(agent->latencies);
  agent->latencies = NULL;
  forget_if_unused(agents, agent);
}

static void seek_place(struct agents *agents, struct agent *agent) {
  for (unsigned i = 0;
       agent->is_alive && agents->placed == agents->limit && i < agents->placed;
       i++)
    if (!agents->places[i]->is_alive)
      vacate(agents, i);
  if (agents->placed == agents->limit)
    return;
  agent->latencies = calloc(1, sizeof(*agent->latencies));
  if (agent->latencies != NULL)
    agents->places[agents->placed++] = agent;
}

void agents_add(struct agents *agents, struct agent *agent,
                const struct ring_entries *entries, bool is_backlog,
                uint64_t now) {
  if (!agent->is_recent)
    LIST_INSERT_HEAD(&agents->recent, agent, link);
  agent->is_recent = agent->is_unreported = true;
  agent->is_alive |= !is_backlog;
  agent->heard_at = now;
  if (agent->latencies == NULL)
    seek_place(agents, agent);
  totals_add(&agent->totals, agent->latencies, entries);
}

struct agents_count agents_report(struct agents *agents, bool with_buckets,
                                  uint64_t now, struct batch *batch) {
  size_t recent = 0;
  for (struct agent *agent = LIST_FIRST(&agents->recent), *next; agent != NULL;
       agent = next) {
    next = LIST_NEXT(agent, link);
    if (agent->is_unreported || now < agent->heard_at + agents->timeout)
      recent++;
    else
      unlist(agent);
    agent->is_unreported = false;
  }
  for (unsigned i = agents->placed; i-- > 0;) {
    struct agent *agent = agents->places[i];
    if (agent->is_recent)
      totals_report(&agent->totals, agent->latencies, with_buckets,
                    agent->instance, batch);
    else
      vacate(agents, i);
  }
  return (struct agents_count){agents->placed, recent - agents->placed};
}
