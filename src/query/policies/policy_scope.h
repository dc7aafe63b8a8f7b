/* policy_scope.h: which policies and users one request for the view "policies" may show.
 *
 * A request that is confined to namespaces, or filtered by a namespace or a queue, covers the
 * ClusterQueues that those lead to, and the users who have a job there.  A caller's own jobs count
 * in whichever namespace they are. */
#pragma once

#include "query/common/view.h"
#include "usher/sched/policy.h"

struct policy_scope {
    struct view *view;
    atom_t caller;        /* May be NULL. */
    bool covers_all;      /* The tables are then empty. */
    struct table queues;  /* Names of ClusterQueues. */
    struct table users;   /* By ClusterQueue and user, and by NULL and user. */
    size_t offset, limit; /* Of the users or the jobs of one policy. */
};

void policy_scope_init(struct policy_scope *scope, struct view *view);
void policy_scope_destroy(struct policy_scope *scope);

bool policy_scope_covers(const struct policy_scope *scope, const struct policy *policy);

/* The ClusterQueues of a target that the request covers.  The caller destroys the result. */
atom_vec policy_scope_queues(const struct policy_scope *scope, const struct policy_target *target);

/* Whether the request may name 'user' as one who has jobs in 'queues'.  NULL is UNKNOWN_USER. */
bool policy_scope_has_user(const struct policy_scope *scope, const atom_vec *queues, atom_t user);
