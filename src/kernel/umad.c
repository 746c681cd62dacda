#include "kernel/umad.h"

#include "base/clock.h"
#include "base/retry.h"
#include "base/thread.h"
#include "base/util.h"
#include "kernel/sysfs.h"
#include "kernel/umad_ibsim.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#define TRY_MILLISECONDS 200
#define RETRIES 2
/* The kernel reports a timeout well before this. */
#define CALL_TIME (1500 * MILLISECOND)
#define STUCK_TIME (15 * SECOND) /* at least, between calls that test it */
#define OPEN_TIME (500 * MILLISECOND)
#define WAIT_SLICE (25 * MILLISECOND) /* between looks for a cancellation */
/* After this long unused, a channel is probably that of a device that left. */
#define IDLE_TIME (3600 * SECOND)
#define PERFORMANCE_QKEY 0x80010000

struct umad_channel {
  char device[UMAD_DEVICE_SIZE];
  unsigned port;
  uint64_t guid; /* of the port */
  int fd;
  int agents[3]; /* as in `classes`; negative if the port refuses the class */

  /* The rest is under the lock. */
  uint64_t registration;
  unsigned users;
  uint64_t last_used;
  bool is_dead; /* it is closed once it has no users */
  bool has_receiver;
  struct umad_call *in_flight;
  uint32_t transaction;
  uint64_t last_packet;
  /* Calls have had no reply and no timeout, so ibsim, or a driver, hangs. More
   * of them would fill its queue and block. */
  bool is_stuck;
  struct retry stuck;
  struct umad_channel *next;
};

/* A thread that opens a port, since libibumad may block there without end. */
struct umad_opener {
  char device[UMAD_DEVICE_SIZE];
  unsigned port;
  uint64_t registration, deadline;
  unsigned waiters;
  bool is_done;
  int status;
  struct umad_channel *channel; /* borrowed for the waiters */
  struct umad_opener *next;
};

union umad_packet {
  struct ib_user_mad header;
  uint8_t bytes[sizeof(struct ib_user_mad) + MAD_SIZE];
};

static const enum mad_class classes[] = {MAD_SUBNET_BY_PATH, MAD_SUBNET_BY_LID,
                                         MAD_PERFORMANCE};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct umad_channel *channels;
static struct umad_opener *openers;
static atomic_bool is_cancelled;

static void make_condition(void) { thread_cond_init(&changed); }

void umad_cancel_all(void) { is_cancelled = true; }

/* Keeps libibumad from printing its own complaint. ibsim's preload sets itself
 * up in the first such read, and cannot do that on two threads. */
int umad_check_module(void) {
  static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
  char text[16];
  pthread_mutex_lock(&one_at_a_time);
  int status =
      sysfs_read(IB_UMAD_ABI_DIR, IB_UMAD_ABI_FILE, text, sizeof(text));
  umad_ibsim_limit_exit();
  pthread_mutex_unlock(&one_at_a_time);
  return sysfs_is_absent(status) ? -ENOPKG : status;
}

static int identify(const struct umad_opener *opener,
                    struct umad_channel *channel) {
  umad_port_t port;
  int status = umad_check_module();
  if (status != 0)
    return status;
  if (umad_get_port(opener->device, (int)opener->port, &port) < 0)
    return -ENODEV;
  text_copy(channel->device, sizeof(channel->device), port.ca_name);
  channel->port = (unsigned)port.portnum;
  channel->guid = port.port_guid;
  bool is_infiniband = strcmp(port.link_layer, "InfiniBand") == 0 ||
                       strcmp(port.link_layer, "IB") == 0;
  umad_release_port(&port);
  return is_infiniband ? 0 : -EPROTONOSUPPORT;
}

static int open_descriptor(struct umad_channel *channel) {
  errno = 0;
  channel->fd = umad_open_port(channel->device, (int)channel->port);
  if (channel->fd < 0) /* its result for a refused open() is just -EIO */
    return errno != 0 ? -errno : channel->fd;
  fcntl(channel->fd, F_SETFD, FD_CLOEXEC); /* it could reconfigure the subnet */
  for (size_t i = 0; i < COUNT_OF(classes); i++)
    channel->agents[i] =
        umad_register(channel->fd, (int)classes[i], 1, 0, NULL);
  return 0;
}

static bool is_named(const struct umad_channel *channel, const char *device,
                     unsigned port) {
  return !channel->is_dead && channel->port == port &&
         strcmp(channel->device, device) == 0;
}

/* Borrows the open channel of the same port, if there is one. */
static struct umad_channel *find_same(const struct umad_channel *wanted) {
  for (struct umad_channel *at = channels; at != NULL; at = at->next) {
    if (!is_named(at, wanted->device, wanted->port))
      continue;
    at->is_dead = at->guid != wanted->guid;
    if (!at->is_dead) {
      at->users++;
      return at;
    }
  }
  return NULL;
}

static void close_unused(void) {
  for (struct umad_channel **link = &channels; *link != NULL;) {
    struct umad_channel *channel = *link;
    if (channel->users == 0 &&
        (channel->is_dead || clock_now() - channel->last_used > IDLE_TIME)) {
      *link = channel->next;
      umad_close_port(channel->fd);
      free(channel);
    } else {
      link = &channel->next;
    }
  }
}

static void *run_opener(void *argument) {
  struct umad_opener *opener = argument;
  struct umad_channel *fresh = calloc(1, sizeof(*fresh)), *channel = NULL;
  int status = fresh != NULL ? identify(opener, fresh) : -ENOMEM;

  pthread_mutex_lock(&lock);
  if (status == 0 && (channel = find_same(fresh)) == NULL) {
    close_unused();
    status = open_descriptor(fresh); /* asks no firmware */
    if (status == 0) {
      fresh->users = 1;
      LL_PREPEND(channels, fresh);
      channel = fresh;
      fresh = NULL;
    }
  }
  if (channel != NULL) {
    channel->last_used = clock_now();
    if (opener->registration != 0)
      channel->registration = opener->registration;
    channel->users -= opener->waiters == 0;
  }
  opener->channel = channel;
  opener->status = status;
  opener->is_done = true;
  LL_DELETE(openers, opener);
  if (opener->waiters == 0)
    free(opener);
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
  free(fresh);
  return NULL;
}

static int find_opener(const struct umad_address *address,
                       struct umad_opener **found) {
  for (*found = openers; *found != NULL; *found = (*found)->next)
    if ((*found)->port == address->port &&
        strcmp((*found)->device, address->device) == 0)
      return 0;

  struct umad_opener *opener = calloc(1, sizeof(*opener));
  if (opener == NULL)
    return -ENOMEM;
  text_copy(opener->device, sizeof(opener->device), address->device);
  opener->port = address->port;
  opener->registration = address->registration;
  opener->deadline = clock_now() + OPEN_TIME;
  pthread_t thread;
  int status = thread_start(&thread, "rdma-umad", run_opener, opener);
  if (status != 0) {
    free(opener);
    return status;
  }
  pthread_detach(thread);
  LL_PREPEND(openers, opener);
  *found = opener;
  return 0;
}

static int open_channel(const struct umad_address *address,
                        struct umad_channel **channel) {
  struct umad_opener *opener;
  int status = find_opener(address, &opener);
  if (status != 0)
    return status;
  opener->waiters++;
  while (!opener->is_done && !is_cancelled && clock_now() < opener->deadline)
    thread_cond_wait_until(&changed, &lock, clock_now() + WAIT_SLICE);
  opener->waiters--;
  if (!opener->is_done)
    return is_cancelled ? -ECANCELED : -EINPROGRESS;

  status = opener->status;
  *channel = opener->channel;
  if (opener->waiters == 0)
    free(opener); /* the last waiter inherits the opener's hold */
  else if (status == 0)
    (*channel)->users++;
  return status;
}

int umad_channel_get(const struct umad_address *address,
                     struct umad_channel **channel) {
  if (strlen(address->device) >= UMAD_DEVICE_SIZE)
    return -ENAMETOOLONG;
  if (is_cancelled)
    return -ECANCELED;
  pthread_once(&once, make_condition);
  pthread_mutex_lock(&lock);
  struct umad_channel *at = channels;
  while (at != NULL && !is_named(at, address->device, address->port))
    at = at->next;
  int status = 0;
  if (at != NULL && (address->registration == 0 ||
                     address->registration == at->registration)) {
    at->users++;
    *channel = at;
  } else {
    status = open_channel(address, channel);
  }
  pthread_mutex_unlock(&lock);
  return status;
}

void umad_channel_put(struct umad_channel *channel) {
  pthread_mutex_lock(&lock);
  channel->users--;
  channel->last_used = clock_now();
  if (channel->is_dead)
    close_unused();
  pthread_mutex_unlock(&lock);
}

const char *umad_channel_device(const struct umad_channel *channel) {
  return channel->device;
}

unsigned umad_channel_port(const struct umad_channel *channel) {
  return channel->port;
}

static void finish(struct umad_channel *channel, struct umad_call *call,
                   int status) {
  LL_DELETE(channel->in_flight, call);
  call->status = status;
  call->time = clock_now();
  call->state = CALL_DONE;
}

static void deliver(struct umad_channel *channel, union umad_packet *packet,
                    size_t size) {
  const uint8_t *mad = umad_get_mad(packet);
  struct umad_call *call;
  LL_SEARCH_SCALAR(channel->in_flight, call, transaction, mad_transaction(mad));
  if (call == NULL)
    return;
  int status = umad_status(packet);
  finish(channel, call,
         status == 0 ? mad_decode_reply(&call->request, mad, size, call->data)
         : status == ETIMEDOUT ? -ETIMEDOUT
                               : -EIO);
}

/* Takes one packet for whoever waits for it, with the lock released meanwhile.
 * Returns false if none came in that time. */
static bool receive(struct umad_channel *channel, uint64_t time) {
  union umad_packet packet = {0};
  int size = MAD_SIZE;
  channel->has_receiver = true;
  pthread_mutex_unlock(&lock);
  bool has_packet = umad_poll(channel->fd, (int)(time / MILLISECOND)) == 0;
  int status = has_packet ? umad_recv(channel->fd, &packet, &size, 0) : 0;
  if (status < 0) /* the device is gone, as the next send will find */
    clock_sleep_until(clock_now() + time);
  pthread_mutex_lock(&lock);
  channel->has_receiver = false;

  if (has_packet) {
    channel->last_packet = clock_now();
    channel->is_stuck = false;
    retry_succeeded(&channel->stuck);
  }
  if (has_packet && status >= 0)
    deliver(channel, &packet, (size_t)MAX_OF(size, 0));
  pthread_cond_broadcast(&changed);
  return has_packet;
}

/* While a channel is stuck, only a rare call is sent, to see if it still is. */
static bool may_send(struct umad_channel *channel) {
  if (channel->is_stuck && !channel->has_receiver)
    receive(channel, 0);
  if (!channel->is_stuck)
    return true;
  if (!retry_due(&channel->stuck, clock_now()))
    return false;
  retry_failed(&channel->stuck, clock_now() + STUCK_TIME);
  return true;
}

static int send_call(struct umad_channel *channel, struct umad_call *call) {
  const struct mad_request *request = &call->request;
  int agent = -1;
  for (size_t i = 0; i < COUNT_OF(classes); i++)
    if (classes[i] == request->class)
      agent = channel->agents[i];
  if (agent < 0)
    return -ENOPROTOOPT;

  union umad_packet packet = {0};
  mad_encode_get(request, call->transaction, umad_get_mad(&packet));
  if (request->class == MAD_PERFORMANCE)
    umad_set_addr(&packet, (int)request->lid, 1, 0, (int)PERFORMANCE_QKEY);
  else if (request->class == MAD_SUBNET_BY_LID)
    umad_set_addr(&packet, (int)request->lid, 0, 0, 0);
  else
    umad_set_addr(&packet, 0xffff, 0, 0, 0);
  errno = 0;
  if (umad_send(channel->fd, agent, &packet, MAD_SIZE, TRY_MILLISECONDS,
                RETRIES) >= 0)
    return 0;
  return errno != 0 ? -errno : -EIO;
}

void umad_start(struct umad_channel *channel, struct umad_call *call) {
  pthread_mutex_lock(&lock);
  int status = is_cancelled ? -ECANCELED : may_send(channel) ? 0 : -EBUSY;
  call->state = CALL_IN_FLIGHT;
  call->transaction = ++channel->transaction;
  call->time = clock_now();
  LL_APPEND(channel->in_flight, call);
  pthread_mutex_unlock(&lock);

  if (status == 0)
    status = send_call(channel, call);
  call->was_sent = status == 0;
  if (status == 0)
    return;
  pthread_mutex_lock(&lock);
  /* These are what the descriptor of a removed device gives. */
  channel->is_dead |= status == -EIO || status == -EINVAL || status == -ENODEV;
  if (call->state == CALL_IN_FLIGHT)
    finish(channel, call, status);
  pthread_mutex_unlock(&lock);
}

/* Call it only when no packet waits: this thread may have been held up. */
static void give_up_on_overdue(struct umad_channel *channel, uint64_t now) {
  struct umad_call *call, *next;
  LL_FOREACH_SAFE(channel->in_flight, call, next) {
    if (call->time + (call->time_limit ? call->time_limit : CALL_TIME) > now)
      continue;
    bool is_stuck = call->time_limit == 0 && channel->last_packet < call->time;
    if (is_stuck && !channel->is_stuck)
      retry_failed(&channel->stuck, now + STUCK_TIME);
    channel->is_stuck |= is_stuck;
    finish(channel, call, is_stuck ? -EBUSY : -ETIMEDOUT);
  }
}

struct umad_call *umad_wait(struct umad_channel *channel,
                            struct umad_call *calls, size_t count) {
  struct umad_call *done = NULL;
  pthread_mutex_lock(&lock);
  for (;;) {
    bool is_waiting = false;
    for (size_t i = 0; done == NULL && i < count; i++) {
      /* A reply that is about to come is taken first: ibsim needs that. */
      if (calls[i].state == CALL_IN_FLIGHT && is_cancelled &&
          clock_now() - calls[i].time > WAIT_SLICE)
        finish(channel, &calls[i], -ECANCELED);
      is_waiting |= calls[i].state == CALL_IN_FLIGHT;
      done = calls[i].state == CALL_DONE ? &calls[i] : NULL;
    }
    if (done != NULL || !is_waiting)
      break;
    uint64_t now = clock_now();
    if (channel->has_receiver)
      thread_cond_wait_until(&changed, &lock, now + WAIT_SLICE);
    else if (!receive(channel, WAIT_SLICE))
      give_up_on_overdue(channel, now);
  }
  if (done != NULL)
    done->state = CALL_IDLE;
  pthread_mutex_unlock(&lock);
  return done;
}

int umad_ask(struct umad_channel *channel, struct umad_call *calls,
             size_t count) {
  for (size_t i = 0; i < count; i++)
    umad_start(channel, &calls[i]);
  while (umad_wait(channel, calls, count) != NULL)
    continue;
  for (size_t i = 0; i < count; i++)
    if (calls[i].status != 0)
      return calls[i].status;
  return 0;
}
