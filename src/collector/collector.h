/* Rounds of samples from every selected device, for the plugin and rdmastat
 * alike. One thread at a time makes the calls. */
#ifndef COLLECTOR_COLLECTOR_H
#define COLLECTOR_COLLECTOR_H

#include "devices/inventory.h"
#include "health/monitor.h"
#include "series/plan.h"

struct collector;

/* Finds the devices, waiting two seconds at most. The options and the selection
 * must outlive the collector. Returns NULL without memory. */
struct collector *collector_create(const struct device_options *options,
                                   const struct selection *selection,
                                   uint64_t interval);

/* The same, and each round is judged by `health`, which must outlive it too.
 * The first does that only for the group health. */
struct collector *collector_create_with_health(
    const struct device_options *options, const struct selection *selection,
    uint64_t interval, const struct health_options *health);

/* Reads the devices and adds their samples, and then the counts of devices,
 * ports and errors under the instance "plugin". */
void collector_round(struct collector *collector, struct batch *batch);

/* The same, after inventory_whole_round. Each sample has its own time. */
void collector_whole_round(struct collector *collector, struct batch *batch,
                           uint64_t stall_time);

/* The snapshots behind the last round. Each entry's plan is a struct
 * device_plan, which begins with the struct plan of its series. */
struct inventory *collector_inventory(const struct collector *collector);

/* NULL if nothing is judged. */
struct monitor *collector_monitor(const struct collector *collector);

/* False if memory ran out in judging the last round. */
bool collector_has_judged_all(const struct collector *collector);

/* Returns false if a read still blocks at the deadline; see inventory_destroy.
 */
bool collector_destroy(struct collector *collector, uint64_t deadline);

#endif
