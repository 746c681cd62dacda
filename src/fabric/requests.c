#include "fabric/requests.h"

#include <errno.h>

static void start(struct requests *requests, struct umad_call *call) {
  call->request.key = requests->key;
  umad_start(requests->channel, call);
}

static void count(struct requests *requests, const struct umad_call *call) {
  int status = call->status;
  requests->sent += call->was_sent;
  requests->timeouts +=
      call->was_sent && (status == -ETIMEDOUT || status == -EBUSY);
  if (!call->was_sent || status == -EBUSY || status == -ECANCELED)
    requests->error = status;
}

void requests_run(struct requests *requests, struct subnet *subnet,
                  const struct task_kind *kind, void *context) {
  struct umad_call calls[REQUESTS_IN_FLIGHT] = {0};
  struct switch_task tasks[REQUESTS_IN_FLIGHT];
  struct subnet_switch *last = NULL;
  for (size_t used = 0;;) {
    struct umad_call *call = NULL;
    if (used < kind->in_flight)
      call = &calls[used++];
    else if ((call = umad_wait(requests->channel, calls, used)) != NULL)
      count(requests, call);
    else
      return;

    struct switch_task *task = &tasks[call - calls];
    struct mad_request next;
    bool goes_on = requests->error == 0 && call->request.class != 0 &&
                   kind->advance(task, call, &next, context);
    while (!goes_on && requests->error == 0) {
      struct subnet_switch *owner = last ? last->hh.next : subnet->switches;
      if (owner == NULL)
        break;
      last = owner;
      *task = (struct switch_task){.owner = owner};
      goes_on = kind->applies(owner, context) &&
                kind->advance(task, NULL, &next, context);
    }
    if (goes_on) {
      call->request = next;
      start(requests, call);
    }
  }
}

int requests_ask(struct requests *requests, struct umad_call *call) {
  if (requests->error != 0)
    return requests->error;
  start(requests, call);
  umad_wait(requests->channel, call, 1);
  count(requests, call);
  return call->status;
}

int requests_check_node(const struct umad_call *call,
                        const struct subnet_switch *owner) {
  struct mad_node_info node;
  int status = call->status;
  if (status == 0)
    status = mad_decode_node_info(call->data, &node);
  return status == 0 && node.guid != owner->guid ? -ESTALE : status;
}
