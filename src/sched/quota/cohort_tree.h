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

/* For a change to what waits or is held in 'member', or to its weight. */
void node_invalidate_bounds(struct quota_node *node);

/* Derives links, limits, cohorts' usage and realms from the specs and ClusterQueues' usage.  The
 * new realms are awake and have no claimants. */
void trees_rebuild(struct sched *sched);
void trees_destroy(struct sched *sched);

/* Has everything in 'realm', which may be NULL, tried again.  During a round, that waits until the
 * sweep has ended, so that every queue gets its turns. */
void tree_wake(struct sched *sched, struct cohort_tree *tree);
void tree_wake_at(struct sched *sched, struct cohort_tree *tree, usec_t time);
void trees_wake(struct sched *sched);

/* Has the shapes of 'queue' that are not parked tried. */
void queue_open(struct sched *sched, struct queue *queue);
