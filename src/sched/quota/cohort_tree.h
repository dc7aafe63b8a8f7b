/* cohort_tree.h: ClusterQueues and cohorts as members of trees, and the realms that trees form. */
#pragma once

#include "sched/state/state.h"

/* Each makes the member if there is none.  One that nothing refers to lasts until the next
 * trees_rebuild(). */
struct queue *queue_get(struct sched *sched, atom_t name);
struct quota_node *cohort_get(struct sched *sched, atom_t name);

struct flavor_quota *node_find_quota(const struct quota_node *node, atom_t flavor, atom_t resource);
struct flavor_quota *node_get_quota(struct sched *sched, struct quota_node *node, atom_t flavor,
                                    atom_t resource);

/* The most of 'resource' that a ClusterQueue can hold in all its flavors, in whole units. */
double queue_capacity(const struct quota_node *queue, atom_t resource);

/* Derives links, limits, cohorts' usage and realms from the specs and ClusterQueues' usage.  The
 * new realms are awake and have no claimants. */
void trees_rebuild(struct sched *sched);
void trees_destroy(struct sched *sched);
