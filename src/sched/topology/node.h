/* node.h: one real node, and what is free on it. */
#pragma once

#include "usher/model/core_objects.h"
#include "usher/model/queues.h"

/* A sum of amounts.  It cannot saturate, so whatever was added can be taken away again. */
__extension__ typedef __int128 total_t;

/* Stands for the resource "pods", of which every pod takes one without asking. */
#define RESOURCE_PODS NULL

enum node_use {
    USE_OTHER,   /* Other pods, and the earlier pod sets of the request that is being placed. */
    USE_CHARGED, /* Bookings, which an emptied topology is without. */
    N_USES,
};

struct node_resource {
    atom_t resource;
    int64_t allocatable;
    total_t used[N_USES];
};

/* Where a flavor's tree has a machine. */
struct tree_position {
    struct domain_tree *tree;
    uint32_t slot;
};

struct topo_node {
    atom_t name;
    const struct node *object; /* NULL while only pods name it. */
    VEC(struct node_resource) resources;
    VEC(struct tree_position) positions;
    VEC(struct charged_domain *) domains;
};

struct topo_node *topo_node_create(atom_t name);
void topo_node_destroy(struct topo_node *node);
void topo_node_set_object(struct topo_node *node, const struct node *object);

/* Whether it has no node and no usage. */
bool topo_node_is_unused(const struct topo_node *node);

/* Add to its usage, or with a negative number take from it, and tell its trees. */
void topo_node_use(struct topo_node *node, enum node_use use, atom_t resource, total_t amount);
void topo_node_use_pods(struct topo_node *node, enum node_use use, const amount_span *request,
                        int64_t count);

total_t topo_node_charged(const struct topo_node *node, atom_t resource);

/* Whether more is used than there is, of a resource that bookings use. */
bool topo_node_is_overcommitted(const struct topo_node *node);

/* Never negative. */
int64_t topo_node_free(const struct topo_node *node, atom_t resource, bool assume_empty);

/* How many pods with 'request' fit in the sum of what 'machines' have free.  With a 'leader', how
 * many fit beside one pod that requests that, or -1 if it does not fit itself. */
int32_t topo_nodes_room(struct topo_node *const *nodes, size_t n, const amount_span *request,
                        const amount_span *leader, bool assume_empty);

/* For a walk over thousands of 'machines' that is at index 'i', which would otherwise spend most of
 * its time waiting for memory: start to load the stocks, or the nodes, of those that come soon. */
void topo_nodes_prefetch_resources(struct topo_node *const *nodes, size_t n, size_t i);
void topo_nodes_prefetch_objects(struct topo_node *const *nodes, size_t n, size_t i);

/* The first reason for which a node takes no such pod, however empty it is. */
enum node_verdict {
    VERDICT_ELIGIBLE,
    VERDICT_NOT_READY,
    VERDICT_CORDONED,
    VERDICT_TAINT,
    VERDICT_SELECTOR,
    VERDICT_AFFINITY,
};

/* These need a node.  'flavor' adds its tolerations, and may be NULL. */
bool topo_node_is_usable(const struct topo_node *node); /* Ready, and not cordoned. */
enum node_verdict topo_node_filter(const struct topo_node *node, const struct pod_spec *spec,
                                   const struct flavor *flavor);
const struct taint *topo_node_blocking_taint(const struct topo_node *node,
                                             const struct pod_spec *spec,
                                             const struct flavor *flavor);

/* Whether every machine gives both the same verdict. */
bool pod_constraints_equal(const struct pod_spec *a, const struct pod_spec *b);
bool tolerations_equal(const toleration_span *a, const toleration_span *b);
