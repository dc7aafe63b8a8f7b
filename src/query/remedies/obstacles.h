/* obstacles.h: the policies and annotations that may keep a workload waiting, each with the change
 * that takes it out of the way.
 *
 * A limit counts as an obstacle if the workloads ahead would reach it, even if they have not yet.
 */
#pragma once

#include "remedy.h"
#include "usher/sched/policy.h"

struct obstacle;
typedef VEC(struct obstacle) obstacle_vec;

struct obstacle {
    /* Adds the change to 'remedy'.  It may look at all obstacles, to make one patch of several. */
    void (*remove)(struct remedy *remedy, const struct obstacle *obstacle, const obstacle_vec *all);
    const struct policy *policy; /* Or NULL. */
    atom_t resource;             /* Or NULL. */

    /* The size of the change is a number of 'step's.  'n' is enough, and 'least' may be.  An 'n' of
     * 0 stands for no change. */
    int64_t step, least, n;
};

/* Each appends the obstacles of one kind. */
void find_job_rule_obstacles(const struct remedy *base, obstacle_vec *obstacles); /* job_rules.c */
void find_user_limit_obstacles(const struct remedy *base,
                               obstacle_vec *obstacles); /* exception.c */
void find_budget_obstacles(const struct remedy *base, obstacle_vec *obstacles);
void find_reservation_obstacles(const struct remedy *base, obstacle_vec *obstacles);

/* Returns a draft of 'policy', whose struct has 'size' bytes. */
void *remedy_draft_policy(struct remedy *remedy, const struct policy *policy, size_t size);

/* Like change_patch(). */
cJSON *change_policy(const struct remedy *remedy, const struct policy *policy, cJSON *patch);
