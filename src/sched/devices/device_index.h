/* device_index.h: the published devices, grouped by the nodes that can use them, and which of them
 * are held.
 *
 * A "site" is all the devices that the same nodes can use.  A local site is one node's own.  A
 * shared site has the devices with one node selector, or those for all nodes. */
#pragma once

#include "usher/base/list.h"
#include "usher/base/table.h"
#include "usher/sched/devices.h"

/* Whose holds and pending pods count.  The arrays below have one item for other pods and one for
 * the pods of charges, and each value is how many of those items count. */
enum counted_pods {
    COUNT_NO_PODS,
    COUNT_OTHER_PODS,
    COUNT_ALL_PODS,
};

struct device_pool {
    atom_t driver, name;
    struct list slices;
    int64_t n_declared; /* The sum of their resourceSliceCounts. */
    uint32_t n_slices;
    uint32_t n_held; /* The pool is kept while it has a slice or a held device. */
};

/* Whether the pool has all the slices that its driver has announced. */
static inline bool
device_pool_is_complete(const struct device_pool *pool)
{
    return (int64_t) pool->n_slices * pool->n_slices >= pool->n_declared;
}

struct indexed_slice {
    device_bits held[2]; /* By other pods, and by the pods of charges. */
    const struct resource_slice *object;
    struct device_pool *pool;
    struct list link;
    const struct cached_match *matches;
};

/* The devices of one slice that are in one site. */
struct site_part {
    device_bits devices;
    struct indexed_slice *slice;
};

/* Some of a pod's needs: bit i is the need at index i. */
typedef uint64_t need_bits;
#define MAX_POD_NEEDS 64

/* Like pods that kube-scheduler has yet to give devices. */
struct pending_pods {
    const struct pod_devices *devices; /* Borrowed. */
    need_bits taking;                  /* The needs that may get devices of the site. */
    need_bits relying;                 /* Those of them that the site must be able to serve. */
    int64_t counts[2];                 /* Of other pods, and of the pods of charges. */
};

static inline bool
pending_pods_are_alike(const struct pending_pods *a, const struct pending_pods *b)
{
    return a->devices == b->devices && a->taking == b->taking && a->relying == b->relying;
}

struct topo_node;

struct device_site {
    atom_t key; /* A local site's node, or a shared site's selector as text. */
    bool shared;
    bool listed; /* It is about to be reported. */
    VEC(struct site_part) parts;
    VEC(struct pending_pods) pending;

    /* The index's owner fills these in. */
    struct topo_node *node;        /* Of a local site. */
    VEC(struct topo_node *) nodes; /* Of a shared site. */
};

/* A zeroed index is empty. */
struct device_index {
    struct table slices;        /* By (NULL, name). */
    struct table pools;         /* By (driver, name). */
    struct table held;          /* By (pool, device name). */
    struct table local, shared; /* Sites, by (NULL, key). */
};

/* Hears that a site's devices have changed.  A site without parts is destroyed after the call. */
typedef void device_site_fn(void *aux, struct device_site *site);

void device_index_destroy(struct device_index *index);

/* Adds or replaces the slice of that name, or with NULL removes it. */
void device_index_set_slice(struct device_index *index, atom_t name,
                            const struct resource_slice *slice, device_site_fn *on_site, void *aux);

/* Adds ('delta' 1) or removes (-1) one holder of each device of 'hold'. */
void device_index_hold(struct device_index *index, const struct device_hold *hold, int delta,
                       device_site_fn *on_site, void *aux);

/* Like resource_slice_match(), but remembers the latest results. */
const struct slice_match *indexed_slice_match(struct indexed_slice *slice,
                                              const struct device_filter *filter);

/* Gives 'slice' the remembered results of the same slice in another index. */
void indexed_slice_copy_matches(struct indexed_slice *slice, const struct indexed_slice *original);

/* Whether a shared site, which must have a part, is in reach of 'node'. */
bool device_site_reaches(const struct device_site *site, const struct node *node);

/* Adds ('sign' 1) or subtracts (-1) pending pods. */
void device_site_count(struct device_site *site, const struct pending_pods *pods, int sign);

static inline bool
device_bits_has(device_bits bits, size_t i)
{
    return (bits >> i) & 1;
}

static inline int
device_bits_count(device_bits bits)
{
    return __builtin_popcountll((uint64_t) bits) + __builtin_popcountll((uint64_t) (bits >> 64));
}
