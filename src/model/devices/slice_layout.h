/* slice_layout.h: all of a ResourceSlice's spec but its pool, its node's name, and the values of
 * attributes and capacities.  Like nodes agree in this, so it is interned. */
#pragma once

#include "usher/model/resource_slice.h"

/* A capacity's requestPolicy.  An amount that it does not set is -1. */
struct request_policy {
    atom_t capacity;
    quantity_t preset; /* 'default'. */
    SPAN(quantity_t) valid_values;
    quantity_t min, max, step;
};

struct device_layout {
    atom_t name;
    const struct device_reach *reach; /* With perDeviceNodeSelection, or else NULL. */
    counter_span counters;
    taint_span taints;
    SPAN(struct request_policy) policies;
    bool allows_multiple;
};

struct slice_layout {
    SPAN(struct device_layout) devices; /* At most MAX_SLICE_DEVICES. */
    counter_span shared_counters;
    struct device_reach reach; /* Of a slice that has no nodeName. */
    atom_t error;              /* "<field path>: <cause>". */
};

/* Returns a new reference. */
const struct slice_layout *slice_layout_decode(const cJSON *spec);
