/* device_catalog.h: the cluster's ResourceSlices, and sums over the devices that match a filter.
 *
 * The sums of each filter that is in use are kept up to date, so a change to a slice costs in
 * proportion to that slice, and a repeated question costs a lookup. */
#pragma once

#include "usher/model/config.h"
#include "usher/model/resource_slice.h"

struct device_catalog;

/* Hears when kube-scheduler can allocate from a slice, or (NULL) no longer can: only the newest
 * generation of a pool counts. */
typedef void catalog_slice_fn(void *aux, atom_t name, const struct resource_slice *slice);

struct device_catalog *device_catalog_create(catalog_slice_fn *on_slice, void *aux);
void device_catalog_destroy(struct device_catalog *catalog);

/* Adds or replaces the slice of that name, or with NULL removes it. */
void device_catalog_set_slice(struct device_catalog *catalog, atom_t name,
                              const struct resource_slice *slice);

/* Calls 'visit' for each slice that counts. */
void device_catalog_visit(const struct device_catalog *catalog, catalog_slice_fn *visit, void *aux);

/* No request can get more devices than this, so counts stop here.  A larger cluster then changes
 * no answer, and wakes no workload. */
#define MAX_CLAIM_DEVICES 32

/* Of the devices that may match a filter. */
struct device_summary {
    int64_t n_devices;    /* At most 'enough'. */
    int64_t most_on_node; /* The most that any one node can use, at most MAX_CLAIM_DEVICES. */
    int64_t largest;      /* The largest figure of 'source' among them, or -1 if none has one. */
    atom_t error;         /* Why an expression fails on some device, or NULL.  Borrowed. */
};

struct device_question {
    const struct device_filter *filter;
    int64_t enough;
    const struct device_source *source; /* Or NULL.  It outlives the catalog. */
    const quantity_t *capacity;         /* What the request asks of a capacity source, or NULL. */
};

struct device_summary device_catalog_ask(struct device_catalog *catalog,
                                         const struct device_question *question);

/* Whether slices have changed the answer to a question, since the last call. */
bool device_catalog_take_change(struct device_catalog *catalog);

/* Forgets the sums of the filters that nothing else refers to. */
void device_catalog_trim(struct device_catalog *catalog);
