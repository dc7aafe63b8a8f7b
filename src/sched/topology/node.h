/* node.h: what is used and free on one node, and which pods the node accepts. */
#pragma once

#include "usher/model/core_objects.h"
#include "usher/model/demand.h"
#include "usher/model/queues.h"

/* A sum of amounts, too wide to saturate, so that subtracting an amount undoes adding it. */
__extension__ typedef __int128 total_t;

/* Stands for the resource "pods", of which every pod takes one without asking. */
#define RESOURCE_PODS NULL

enum node_use {
    USE_OTHER,   /* Pods that no charge covers, and gangs that are placed on trial. */
    USE_CHARGED, /* Charges of admissions and claims.  'assume_empty' ignores these. */
    N_USES,
};

struct node_resource {
    atom_t resource;
    int64_t allocatable;
    total_t used[N_USES];
};

/* Where a node is in one flavor's tree. */
struct tree_position {
    struct domain_tree *tree;
    uint32_t slot;
};

struct topo_node {
    atom_t name;
    const struct node *object; /* NULL if pods name a Node that does not exist. */
    VEC(struct node_resource) resources;
    VEC(struct tree_position) positions;
    VEC(struct charged_domain *) domains;
    struct device_site *site;     /* Its own devices, or NULL. */
    struct node_devices *devices; /* Or NULL. */
};

struct topo_node *topo_node_create(atom_t name);
void topo_node_destroy(struct topo_node *node);
void topo_node_set_object(struct topo_node *node, const struct node *object);

/* Whether 'node' has no Node object, devices or usage, and so can be forgotten. */
bool topo_node_is_unused(const struct topo_node *node);

/* These add to the usage of 'node', or subtract a negative number, and tell its trees. */
void topo_node_use(struct topo_node *node, enum node_use use, atom_t resource, total_t amount);
void topo_node_use_amounts(struct topo_node *node, enum node_use use, const amount_span *request,
                           int64_t count);
void topo_node_use_pods(struct topo_node *node, enum node_use use, const struct pod_demand *pods,
                        int64_t count);
void topo_node_note_change(const struct topo_node *node);

/* What one of 'pods' takes of the allocatable amounts of 'node': not the extended resources that
 * the node serves with devices.  The result may point into 'buffer', which the caller destroys. */
typedef VEC(struct amount) request_buffer;
amount_span topo_node_request(const struct topo_node *node, const struct pod_demand *pods,
                              request_buffer *buffer);

/* Whether charges need more of some resource, or more devices, than other pods leave them. */
bool topo_node_is_overcommitted(const struct topo_node *node);

/* Never negative. */
int64_t topo_node_free(const struct topo_node *node, atom_t resource, bool assume_empty);

/* How many pods with 'request' fit in the sum of what 'nodes' have free.  If 'leader' is not NULL,
 * how many fit beside one pod with that request, or -1 if the leader itself does not fit. */
int32_t topo_nodes_room(struct topo_node *const *nodes, size_t n, const amount_span *request,
                        const amount_span *leader, bool assume_empty);

/* Likewise for one node, but also counts its own devices. */
int32_t topo_node_room(struct topo_node *node, const struct pod_demand *pods,
                       const struct pod_demand *leader, bool assume_empty);

/* A loop over thousands of 'nodes' mostly waits for memory.  Called at index 'i', these start to
 * load the resources, or the Node objects, that the loop will need soon. */
void topo_nodes_prefetch_resources(struct topo_node *const *nodes, size_t n, size_t i);
void topo_nodes_prefetch_objects(struct topo_node *const *nodes, size_t n, size_t i);

/* The first reason for which a node refuses a pod, however much room it has. */
enum node_verdict {
    VERDICT_ELIGIBLE,
    VERDICT_NOT_READY,
    VERDICT_CORDONED,
    VERDICT_TAINT,
    VERDICT_SELECTOR,
    VERDICT_AFFINITY,
};

/* These need 'node->object'.  'flavor' adds its tolerations to those of 'spec', and may be NULL. */
bool topo_node_is_usable(const struct topo_node *node); /* Ready, and not cordoned. */
enum node_verdict topo_node_filter(const struct topo_node *node, const struct pod_spec *spec,
                                   const struct flavor *flavor);

/* The first of 'taints' that keeps pods off, and that neither 'spec' nor 'flavor' tolerates. */
const struct taint *find_blocking_taint(const taint_span *taints, const struct pod_spec *spec,
                                        const struct flavor *flavor);

/* Whether 'a' and 'b' have the same selector, affinity and tolerations, and so the same
 * verdicts. */
bool pod_constraints_equal(const struct pod_spec *a, const struct pod_spec *b);
bool tolerations_equal(const toleration_span *a, const toleration_span *b);
