/* recent_use.h: how much each user has used lately, for fairBetweenUsers.
 *
 * For each resource, a user's use is what they hold plus a decaying average of what they have held,
 * as a share of what the target can hold.  The highest share counts.  It is worked out when the
 * user's holdings change, and for all users at each sample, so the order stands still in between.
 */
#pragma once

#include "sched/state/state.h"
#include "usher/sched/order.h"

struct use_capacity {
    atom_t resource; /* Owns a reference. */
    double amount;
};

/* The target of a policy with fairBetweenUsers.  Where targets nest, only the widest has one. */
struct use_scope {
    enum target_kind kind;
    atom_t name;
    struct quota_node *node; /* NULL while the policies are not linked. */
    VEC(struct use_capacity) capacities;
    struct table accounts; /* By (NULL, user). */
};

/* The shapes of one user in one ClusterQueue. */
struct waiting_user {
    struct use_account *account;
    struct queue *queue;
    struct list shapes, account_link;
    bool outdated; /* It is in its queue's 'order.outdated'. */
};

void recent_use_create(struct sched *sched);

/* Gives each ClusterQueue its scope, after policies_link(), and frees the scopes that none has.
 * No allocation may be counted, and no shape watched, from unlinking until linking. */
void recent_use_link(struct sched *sched);
void recent_use_unlink(struct sched *sched);

/* Adds ('sign' 1) or takes away (-1) an admission or a claim.  That counts from the next
 * recent_use_settle(), since only a pass knows the time. */
void recent_use_count(struct sched *sched, const struct allocation *allocation, int sign);
void recent_use_settle(struct sched *sched);

/* Call this when 'sched->order.now' has moved on.  Settles, and takes a sample if one is due. */
void recent_use_advance(struct sched *sched);
usec_t recent_use_next_sample(const struct sched *sched);

/* 0 if 'queue' has no scope. */
double recent_use_of(const struct queue *queue, atom_t user);

/* Returns the use of the shape's user.  From then on, each change of that lists the user in the
 * queue's 'order.outdated'.  The queue must have a scope. */
double recent_use_watch(struct sched *sched, struct shape *shape);
void recent_use_unwatch(struct sched *sched, struct shape *shape); /* Any shape. */

/* See sched_begin_past_use() and those after it. */
usec_t recent_use_begin_past(struct sched *sched);
void recent_use_add_past(struct sched *sched, const struct past_use *use);
void recent_use_end_past(struct sched *sched);

/* Gives 'copy', which has the same scopes and no workloads yet, the accounts of 'sched'. */
void recent_use_copy(struct sched *copy, const struct sched *sched);
