/* Finds switches and cables by directed routes, which need no subnet manager.
 * It asks only about what is marked as needing discovery, so a link that comes
 * up costs a few requests. */
#ifndef FABRIC_DISCOVERY_H
#define FABRIC_DISCOVERY_H

#include "fabric/node_names.h"
#include "fabric/requests.h"

/* Marks everything. */
void discovery_mark_all(struct subnet *subnet);

/* Begins on no further switch after the deadline; the next call goes on from
 * there. Returns 0; an error of kernel/umad.h if our own cable leads to no
 * answer; -ENOLINK if it leads to no switch; or -E2BIG or -ENOMEM if switches
 * were left out. */
int discovery_run(struct subnet *subnet, struct requests *requests,
                  const struct node_names *names, uint64_t deadline);

#endif
