/* roll.h: the present state of every queue and cohort that has series, gathered for one scrape. */
#pragma once

#include "control/modules.h"
#include "usher/sched/history.h"
#include "usher/sched/inventory.h"

struct roll_entry {
    struct subject subject;
    const struct meta *object; /* NULL for a cohort. */

    const struct inventory_quota_node *member; /* Unless it is a LocalQueue. */
    struct sched_queue_status local;           /* If it is. */

    bool has_standing;
    struct history_figures standing;

    /* For queues. */
    size_t n_active, n_inadmissible, n_finished;
    size_t n_stuck_pods, n_leftover_pods;
    usec_t longest_wait;
    VEC(struct amount) requested; /* By those that wait in a ClusterQueue. */
};

struct roll {
    struct table entries[N_SUBJECT_KINDS]; /* By namespace and name. */
    inventory_quota_node_vec members;
};

/* Fills in a zeroed 'roll', which is valid until the loop next turns. */
void roll_take(struct roll *roll, struct control *control);
void roll_destroy(struct roll *roll);
