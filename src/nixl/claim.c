#include "nixl/claim.h"

#include <errno.h>
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ring_claim *claims;
static uint64_t bytes;

#define KEY_SIZE offsetof(struct ring_claim, size)

int claim_take(struct ring_claim *claim) {
  int status = 0;
  pthread_mutex_lock(&lock);
  struct ring_claim *found;
  HASH_FIND(hh, claims, &claim->device, KEY_SIZE, found);
  if (found != NULL) {
    status = -EEXIST;
  } else if (HASH_COUNT(claims) == CLAIM_COUNT_MAX ||
             bytes + claim->size > (uint64_t)CLAIM_GIB_MAX << 30) {
    status = -ENOSPC;
  } else {
    HASH_ADD(hh, claims, device, KEY_SIZE, claim);
    if (claim->hh.tbl != NULL)
      bytes += claim->size;
    else
      status = -ENOMEM;
  }
  pthread_mutex_unlock(&lock);
  return status;
}

void claim_release(struct ring_claim *claim) {
  pthread_mutex_lock(&lock);
  HASH_DEL(claims, claim);
  bytes -= claim->size;
  pthread_mutex_unlock(&lock);
}
