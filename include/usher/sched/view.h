/* view.h: questions to the scheduler.  None changes a decision. */
#pragma once

#include "usher/sched/wait_reason.h"

/* Fills in a zeroed 'reason' with why a workload waits, and the present amounts.  It stays empty if
 * the workload holds quota, is held, or only waits for a pass to reach it. */
void sched_wait_reason(struct sched *sched, const struct sched_entry *entry, usec_t now,
                       struct wait_reason *reason);

/* The same in words.  Appends and returns what wait_reason_print() does. */
const char *sched_explain(struct sched *sched, const struct sched_entry *entry, usec_t now,
                          struct buf *message);

/* Why the pods of a workload that is 'placeable' could not be placed, or NULL if no pass has found
 * that.  The text changes at growing intervals, of up to a minute, so that it can be stored. */
const char *sched_placement_failure(const struct sched *sched, const struct sched_entry *entry);

/* Stores the owners of the first 'max' workloads that wait in a ClusterQueue, in the order in which
 * they are tried, and returns how many.  The cost follows 'max', not the queue's length. */
size_t sched_pending(struct sched *sched, atom_t cluster_queue, void **owners, size_t max);

struct sched_usage {
    atom_t flavor, resource;
    int64_t nominal;
    bool follows_nodes; /* 'nominal' is a share of the nodes: see usher/quota-from-nodes. */
    int64_t reserved;   /* By workloads that hold quota. */
    int64_t admitted;   /* By workloads whose admission checks have passed, too. */
};

struct sched_queue_status {
    const char *inactive_reason; /* For the Active condition.  NULL if the queue is active. */
    struct buf message;          /* The message of the Active condition. */
    size_t n_pending, n_reserving, n_admitted;
    VEC(struct sched_usage) usage; /* Every pair of the ClusterQueue, in the order of its spec. */

    bool has_share; /* With fair sharing on, for ClusterQueues and Cohorts. */
    int64_t weighted_share;

    usec_t consumed_at; /* With admission fair sharing, for LocalQueues; else 0. */
    VEC(struct quantity_entry) consumed;
    bool has_rank; /* For LocalQueues that are ranked by usage. */
    double rank;   /* Usage over weight.  The lowest goes first. */
};

/* Each fills in a zeroed 'status' for an object that the scheduler has been given. */
void sched_cluster_queue_status(struct sched *sched, atom_t name,
                                struct sched_queue_status *status);
void sched_local_queue_status(struct sched *sched, atom_t namespace, atom_t name,
                              struct sched_queue_status *status);
void sched_cohort_status(struct sched *sched, atom_t name, struct sched_queue_status *status);
void sched_queue_status_destroy(struct sched_queue_status *status);

/* What the last pass did.  'n_tried' counts one workload for each shape that was tried. */
struct sched_effort {
    size_t n_tried, n_admitted;
};

struct sched_effort sched_last_effort(const struct sched *sched);

/* Whether placements and other pods together take more than a node has. */
bool sched_node_is_overcommitted(struct sched *sched, atom_t node);

/* Recounts all usage from the workloads and repairs what differs.  Returns how many figures did:
 * 0, unless there is a bug. */
size_t sched_recount(struct sched *sched);
