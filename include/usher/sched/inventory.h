/* inventory.h: what there is and who has it, for people to look at.  Nothing here changes a
 * decision.
 *
 * Results are appended to vectors that the caller destroys.  Their atoms are borrowed, and valid
 * until the scheduler is next told something. */
#pragma once

#include "usher/sched/sched.h"

struct inventory_pair {
    atom_t flavor, resource;
    struct quota own; /* A cohort that does not list the pair has 0, and no limits. */
    int64_t capacity; /* The most that a ClusterQueue could hold; all quota under a cohort. */
    int64_t used, borrowed;
    int64_t admitted; /* The part of a ClusterQueue's 'used' that has passed its checks. */
};

/* A ClusterQueue, or a cohort with all that is under it.  A cohort may be only named. */
struct inventory_quota_node {
    atom_t name, parent;
    atom_t root; /* The topmost cohort at or above it, or NULL. */
    bool is_queue;
    bool active; /* For a ClusterQueue. */
    double weight;
    double share; /* With fair sharing: its weightedShare, not rounded. */
    size_t n_pending, n_reserving, n_admitted;
    VEC(struct inventory_pair) pairs;
};

typedef VEC(struct inventory_quota_node) inventory_quota_node_vec;

/* Cohorts and then ClusterQueues, each by name. */
void inventory_quota_nodes(struct sched *sched, inventory_quota_node_vec *nodes);
void inventory_quota_nodes_destroy(inventory_quota_node_vec *nodes);

/* The ClusterQueue whose sched_pending() lists the workload, or NULL. */
atom_t inventory_pending_queue(const struct sched_entry *entry);

/* Whether a waiting workload is not tried until something changes: it is held, its queue is not
 * active, or it was found unable to start in a queue where others may pass it. */
bool inventory_is_inadmissible(const struct sched_entry *entry);

/* A pair that a waiting workload could use, or a resource for which its queue has no quota. */
struct inventory_need {
    atom_t flavor; /* NULL if the queue has no quota for 'resource'. */
    atom_t resource;
    int64_t requested, available, capacity;
    size_t group_index, flavor_index, resource_index; /* In the ClusterQueue's spec. */
};

typedef VEC(struct inventory_need) inventory_need_vec;

/* Finds none for a workload that is not tried, as in a queue that is stopped. */
void inventory_needs(struct sched *sched, const struct sched_entry *entry,
                     inventory_need_vec *needs);

/* What one workload holds of a pair that another is short of. */
struct inventory_hold {
    void *owner;
    atom_t cluster_queue, flavor, resource;
    int64_t amount;
};

typedef VEC(struct inventory_hold) inventory_hold_vec;

/* Lists who holds the quota that a waiting workload lacks or, if it lacks none, the nodes that it
 * could use.  The items of one ClusterQueue are adjacent, and so are those of one workload. */
void inventory_holds(struct sched *sched, const struct sched_entry *entry,
                     inventory_hold_vec *holds);

struct inventory_stock {
    atom_t resource;
    int64_t capacity, free;
};

/* 'stocks' counts only the nodes that are ready and not cordoned.  It has each resource that counts
 * devices too, without the devices that nodes share. */
struct inventory_domain {
    atom_span path; /* Its value at each level, widest first. */
    size_t n_nodes, n_unavailable;
    VEC(struct inventory_stock) stocks;
};

/* Calls 'visit' for each domain of a flavor at the level with index 'level', in order of path. */
typedef void inventory_domain_fn(void *aux, const struct inventory_domain *domain);
void inventory_domains(struct sched *sched, atom_t flavor, size_t level, inventory_domain_fn *visit,
                       void *aux);
