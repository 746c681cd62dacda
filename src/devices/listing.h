/* Looks through the result of device_list. */
#ifndef DEVICES_LISTING_H
#define DEVICES_LISTING_H

#include "devices/device.h"

bool listing_has(const struct device_listing *listing, const char *name);

/* Into natural order: mlx5_2 before mlx5_10. */
void listing_sort(struct device_listing *listing);

/* In a sorted listing; NULL if there is none. */
struct listed_device *listing_find(const struct device_listing *listing,
                                   const char *name);

#endif
