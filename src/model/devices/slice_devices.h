/* slice_devices.h: how a struct resource_slice stores its devices. */
#pragma once

#include "property_columns.h"
#include "slice_layout.h"

/* Follows its slice in one block. */
struct slice_devices {
    const struct slice_layout *layout;
    struct device_reach reach; /* Of the devices that have none of their own. */
    size_t n_columns;
    struct column columns[];
};
