/* queue_stats.h: the present state of every queue and cohort that has series, gathered for one
 * scrape. */
#pragma once

#include "control/modules.h"
#include "usher/sched/history.h"
#include "usher/sched/inventory.h"

struct queue_stats {
    struct subject subject;
    const struct meta *object; /* NULL for a cohort. */

    const struct inventory_quota_node *node; /* Unless it is a LocalQueue. */
    struct sched_queue_status local;         /* If it is. */

    bool has_history;
    struct history_figures history;

    /* For queues. */
    size_t n_active, n_inadmissible, n_finished;
    size_t n_stuck_pods, n_leftover_pods;
    usec_t longest_wait;
    VEC(struct amount) requested; /* By those that wait in a ClusterQueue. */
};

struct all_queue_stats {
    struct table entries[N_SUBJECT_KINDS]; /* By namespace and name. */
    inventory_quota_node_vec nodes;
};

/* Fills in a zeroed 'all', which is valid until the loop next turns. */
void queue_stats_collect(struct all_queue_stats *all, struct control *control);
void queue_stats_destroy(struct all_queue_stats *all);
