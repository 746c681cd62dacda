#include "nixl/claim.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;
static unsigned count;
static uint64_t bytes;

static int compare(const void *left, const void *right) {
  const struct ring_claim *a = left, *b = right;
  if (a->device != b->device)
    return a->device < b->device ? -1 : 1;
  return (a->inode > b->inode) - (a->inode < b->inode);
}

int claim_take(const struct ring_claim *claim) {
  int status = 0;
  pthread_mutex_lock(&lock);
  if (tfind(claim, &tree, compare) != NULL) {
    status = -EEXIST;
  } else if (count == CLAIM_COUNT_MAX ||
             bytes + claim->size > (uint64_t)CLAIM_GIB_MAX << 30) {
    status = -ENOSPC;
  } else if (tsearch(claim, &tree, compare) == NULL) {
    status = -ENOMEM;
  } else {
    count++;
    bytes += claim->size;
  }
  pthread_mutex_unlock(&lock);
  return status;
}

void claim_release(const struct ring_claim *claim) {
  pthread_mutex_lock(&lock);
  tdelete(claim, &tree, compare);
  count--;
  bytes -= claim->size;
  pthread_mutex_unlock(&lock);
}
