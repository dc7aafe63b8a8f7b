/* device_catalog.h: the cluster's ResourceSlices, and sums over the devices that match a filter.
 *
 * A slice counts if no slice of its pool has a newer generation.  Its pool need not be complete,
 * since kube-scheduler 1.34 allocates from one that is not.
 *
 * The sums of each question that is in use are kept up to date, so a repeated question costs a
 * lookup.  A change to a slice costs, for each question, in proportion to the slices of its node,
 * and to those of its pool only if the pool's generation or completeness changes. */
#pragma once

#include "usher/model/config.h"
#include "usher/model/resource_slice.h"

struct device_catalog;

/* Hears of a slice that counts, or (NULL) no longer does.  It must not call the catalog. */
typedef void catalog_slice_fn(void *aux, atom_t name, const struct resource_slice *slice);

struct device_catalog *device_catalog_create(catalog_slice_fn *on_slice, void *aux);
void device_catalog_destroy(struct device_catalog *catalog);

/* Adds or replaces the slice of that name, or with NULL removes it. */
void device_catalog_set_slice(struct device_catalog *catalog, atom_t name,
                              const struct resource_slice *slice);

/* Calls 'visit' for each slice that counts. */
void device_catalog_visit(const struct device_catalog *catalog, catalog_slice_fn *visit, void *aux);

/* The slice that counts and has this device, whose index goes in '*i'; or NULL. */
const struct resource_slice *device_catalog_find_device(const struct device_catalog *catalog,
                                                        atom_t driver, atom_t pool,
                                                        const char *name, size_t *i);

/* What 'source' charges for the device at index 'i', or -1 if that has no such figure.  'request'
 * is what is asked of a capacity source, or NULL. */
int64_t slice_device_figure(const struct resource_slice *slice, size_t i,
                            const struct device_source *source, const quantity_t *request);

/* No request can get more devices than this, so counts stop here.  A larger cluster then changes
 * no answer, and wakes no workload. */
#define MAX_CLAIM_DEVICES 32

/* Of the devices that may match a filter. */
struct device_summary {
    /* At most 'enough'.  With a source it leaves out incomplete pools, whose missing slices could
     * have a larger figure. */
    int64_t n_devices;
    int64_t most_on_node; /* No node can use more.  At most MAX_CLAIM_DEVICES. */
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

/* Whether slices may have changed the answer to a question, since the last call. */
bool device_catalog_take_change(struct device_catalog *catalog);

/* Forgets the questions that were not asked since the last trim.  If there are any, the next change
 * to a slice counts as a change of their answers, so that those in use are asked again. */
void device_catalog_trim(struct device_catalog *catalog);
