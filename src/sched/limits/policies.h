/* policies.h: which policies are in force, and over which ClusterQueues. */
#pragma once

#include "sched/state/state.h"

/* Declares 'policy', and sets it to each item of a policy_vec whose items are of one kind. */
/* NOLINTBEGIN(bugprone-macro-parentheses): types and declared names cannot be bracketed. */
#define POLICY_VEC_FOR_EACH(type, policy, vec)                                                     \
    for (size_t policy##_i = 0; policy##_i < (vec)->n; policy##_i++)                               \
        for (const type *policy = (const type *) (vec)->items[policy##_i]; policy; policy = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The same for each policy of one kind that is in force over 'queue'. */
#define POLICIES_FOR_EACH(type, policy, queue, kind)                                               \
    POLICY_VEC_FOR_EACH (type, policy, &(queue)->limits.policies[kind])

#define QUEUE_POLICIES_FOR_EACH(policy, queue)                                                     \
    POLICIES_FOR_EACH (struct queue_policy, policy, queue, POLICY_QUEUE_POLICY)

static inline bool
queue_is_under(const struct queue *queue, const struct policy *policy)
{
    return VEC_CONTAINS(&queue->limits.policies[policy->kind], policy);
}

/* The ClusterQueue or cohort that 'target' names, or NULL if there is none. */
struct quota_node *target_node(const struct sched *sched, const struct policy_target *target);

/* Appends the ClusterQueues at or under 'node', which may be NULL. */
void node_list_queues(struct quota_node *node, queue_vec *queues);

/* The ClusterQueue of that name if it is at or under 'node', which may be NULL; or else NULL. */
const struct queue *queue_under(const struct sched *sched, const struct quota_node *node,
                                atom_t name);

/* Says why a name in a Reservation's 'for' is not under its target. */
void describe_stray_queue(const struct sched *sched, const struct reservation *reservation,
                          atom_t name, struct buf *message);

/* See sched_policy_problem().  'message' may be NULL. */
const char *policy_problem(const struct sched *sched, const struct policy *policy,
                           struct buf *message);

/* Appends the policies of a kind, by name. */
void policies_list(const struct sched *sched, enum policy_kind kind, policy_vec *policies);

/* These fill and empty each ClusterQueue's 'limits.policies'.  No allocation may be charged to the
 * limits meanwhile. */
void policies_link(struct sched *sched);
void policies_unlink(struct sched *sched);

/* Has the listener told that the policy's status may have changed. */
void mark_policy_changed(struct sched *sched, const struct policy *policy);
