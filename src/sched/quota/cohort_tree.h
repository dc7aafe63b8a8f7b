/* cohort_tree.h: builds the trees of quota nodes from the ClusterQueues' and cohorts' specs. */
#pragma once

#include "sched/state/state.h"

/* Each creates the node if need be.  A node that nothing refers to lasts until trees_rebuild(). */
struct queue *queue_get(struct sched *sched, atom_t name);
struct quota_node *cohort_get(struct sched *sched, atom_t name);

struct flavor_quota *node_find_quota(const struct quota_node *node, atom_t flavor, atom_t resource);
struct flavor_quota *node_get_quota(struct sched *sched, struct quota_node *node, atom_t flavor,
                                    atom_t resource);

/* Whether 'node' is 'ancestor' or below it. */
static inline bool
node_is_under(const struct quota_node *node, const struct quota_node *ancestor)
{
    while (node && node != ancestor) {
        node = node->parent;
    }
    return node;
}

/* The same pair at 'ancestor', or NULL if 'fq' is not under that node. */
static inline const struct flavor_quota *
quota_at(const struct flavor_quota *fq, const struct quota_node *ancestor)
{
    while (fq && fq->node != ancestor) {
        fq = fq->parent;
    }
    return fq;
}

/* The most of 'resource' that a ClusterQueue can hold in all its flavors, in whole units. */
double queue_capacity(const struct quota_node *queue, atom_t resource);

/* Derives links, limits, cohorts' usage and trees from the specs and the ClusterQueues' usage.  The
 * new trees are woken, and have no claimants. */
void trees_rebuild(struct sched *sched);
void trees_destroy(struct sched *sched);
