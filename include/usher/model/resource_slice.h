/* resource_slice.h: the devices that a driver publishes, and which of them a request can get. */
#pragma once

#include "usher/model/cel.h"
#include "usher/model/pod_spec.h"

#define MAX_SLICE_DEVICES 128 /* As in the API server. */

/* Some devices of one slice: bit i is the device at index i. */
__extension__ typedef unsigned __int128 device_bits;

/* Expressions that must all be true of a device, as of a class and a request.  Interned. */
struct device_filter {
    SPAN(const struct cel_program *) programs;
    atom_t driver;      /* Only this driver's devices match; or NULL. */
    atom_t error;       /* The first of the programs' errors, or NULL. */
    atom_t unsupported; /* Likewise. */
};

/* Returns a new reference.  'base', whose conditions the result has too, may be NULL. */
const struct device_filter *device_filter_create(const struct device_filter *base,
                                                 const atom_span *expressions, atom_t driver);

/* An amount of a counter that devices share, as the partitions of a GPU share its memory. */
struct device_counter {
    atom_t set, name;
    int64_t value;
};
typedef SPAN(struct device_counter) counter_span;

/* Which nodes can use a device. */
struct device_reach {
    atom_t node; /* If NULL, the nodes that match 'terms', or all if there are none. */
    SPAN(struct node_term) terms;
};

bool device_reach_matches(const struct device_reach *reach, const char *node_name,
                          const label_span *node_labels);

struct resource_slice {
    struct meta meta;
    atom_t driver, pool;
    int64_t generation;
    int32_t n_pool_slices;
    int32_t n_devices;
    counter_span shared_counters;        /* For the devices of the whole pool. */
    const struct slice_devices *devices; /* In a compact form: use the functions below. */
};

const struct resource_slice *resource_slice_decode(const cJSON *object);

/* Of the device at index 'i'.  The results live as long as the slice.  Taints that prevent no
 * allocation are left out. */
const char *slice_device_name(const struct resource_slice *slice, size_t i);
const struct device_reach *slice_device_reach(const struct resource_slice *slice, size_t i);
counter_span slice_device_counters(const struct resource_slice *slice, size_t i);
taint_span slice_device_taints(const struct resource_slice *slice, size_t i);
bool slice_device_allows_multiple(const struct resource_slice *slice, size_t i);

/* How much of its capacity 'name' the device gives to a request for 'request', which may be NULL.
 * Returns false if the device has no such capacity, or cannot serve the request. */
bool slice_device_capacity(const struct resource_slice *slice, size_t i, const char *name,
                           const quantity_t *request, quantity_t *given) MUST_USE;

/* Stores for each device a hash of the type and value of its attribute 'name', or 0 if it has
 * none. */
void slice_hash_attribute(const struct resource_slice *slice, const char *name,
                          uint64_t hashes[MAX_SLICE_DEVICES]);

struct slice_match {
    device_bits certain;
    device_bits possible; /* Those, and the devices for which the filter's value is unknown. */
    device_bits failed;   /* An expression fails on these, which stops kube-scheduler too. */
};

/* Evaluates 'filter' on each device, but only once for neighbours that agree in all that it reads.
 * Appends the first failure to 'error', unless that is NULL. */
struct slice_match resource_slice_match(const struct resource_slice *slice,
                                        const struct device_filter *filter, struct buf *error);

/* A quick test that 'filter' has the same results on two slices.  It may miss that they do. */
bool resource_slices_are_alike(const struct resource_slice *a, const struct resource_slice *b,
                               const struct device_filter *filter);
