/* The operator's names for nodes, from a node name map as infiniband-diags
 * reads it: lines such as   0x0002c90400000001 "rack7-leaf"   */
#ifndef FABRIC_NODE_NAMES_H
#define FABRIC_NODE_NAMES_H

#include <stdint.h>
#include <stdio.h>

#define NODE_NAMES_DEFAULT "/etc/rdma/ib-node-name-map"

/* All zero is an empty map. */
struct node_names {
  struct node_name *by_guid;
};

/* Adds the file's names. Returns 0 or a negative errno. Lines that make no
 * sense are passed over; *bad_line is the number of the first, or 0. */
int node_names_read(struct node_names *names, FILE *file, size_t *bad_line);

/* A printable name that fits MAD_NAME_SIZE, or NULL. */
const char *node_names_find(const struct node_names *names, uint64_t guid);

void node_names_free(struct node_names *names);

#endif
