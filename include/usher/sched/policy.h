/* policy.h: gives the scheduler the kinds of policy.usher, and asks what they do at present. */
#pragma once

#include "usher/sched/sched.h"

/* Adds or replaces the policy of that kind and name, or with NULL removes it. */
void sched_set_policy(struct sched *sched, enum policy_kind kind, atom_t name,
                      const struct policy *policy);

/* The policy that the scheduler was last given under that name, or NULL. */
const struct policy *sched_policy(const struct sched *sched, enum policy_kind kind, atom_t name);

typedef VEC(const struct policy *) policy_vec;

/* Appends every policy of a kind, in force or not, by name. */
void sched_list_policies(struct sched *sched, enum policy_kind kind, policy_vec *policies);

/* Appends those in force over a ClusterQueue, by name.  Budgets of users and of LocalQueues are
 * over none. */
void sched_policies_over(struct sched *sched, enum policy_kind kind, atom_t cluster_queue,
                         policy_vec *policies);

/* Appends the names of the ClusterQueues that a target of the kind ClusterQueue or Cohort has. */
void sched_target_queues(struct sched *sched, const struct policy_target *target, atom_vec *names);

/* Returns NULL if a policy is in force.  Otherwise returns the reason for its condition, like
 * "TargetNotFound" or "Invalid", and appends the message. */
const char *sched_policy_problem(struct sched *sched, const struct policy *policy,
                                 struct buf *message);

/* Moves what depends on time alone, such as spending, on to 'now'.  Decides nothing and calls no
 * listener.  sched_pass() does this too, so it is for a scheduler that runs no passes. */
void sched_advance(struct sched *sched, usec_t now);

/* What one user has under a QueuePolicy's target.  A claim counts as running. */
struct user_standing {
    atom_t user; /* NULL for UNKNOWN_USER. */
    const struct user_limits *limits;
    int64_t n_running, n_pending;
    const int64_t *held; /* One amount for each of 'limits->resources'. */
};

/* Visits each user who has a workload there.  The cost follows the number of shapes. */
void sched_visit_users(struct sched *sched, const struct queue_policy *policy,
                       void (*visit)(void *aux, const struct user_standing *standing), void *aux);

/* How many workloads of 'user' wait under the policy's target. */
int64_t sched_user_pending(struct sched *sched, const struct queue_policy *policy, atom_t user);

/* One resource of a Budget.  Hours are of whole cores, bytes or devices. */
struct spending {
    atom_t resource;
    double limit;    /* spec.hours. */
    double spent;    /* In this period.  Running jobs take it past the limit. */
    double rate;     /* What is held now, which is what each hour adds to 'spent'. */
    usec_t spent_at; /* When 'spent' reached 'limit', or 0. */
};

struct budget_status {
    struct time_span period;
    VEC(struct spending) resources; /* One for each of the Budget's 'hours'. */
};

/* Fills in a zeroed 'status', which stays empty if there is no such Budget.  The caller destroys
 * 'resources'. */
void sched_budget_status(struct sched *sched, atom_t name, usec_t now,
                         struct budget_status *status);

/* The scheduler counts spending only while it has the Budget, and starts from 0 when a Budget is
 * new, or its target, flavors or period change.  This tells it all that was spent in the period up
 * to 'now', running jobs included, in 'resource', 'spent' and 'spent_at'.  A 'spent_at' of 0 with
 * the limit reached stands for 'now'.  A resource that is left out has nothing spent. */
void sched_set_spending(struct sched *sched, atom_t name, usec_t now,
                        const struct spending *resources, size_t n);

/* Whether a workload holds quota that it got after a Budget with Demote was spent. */
bool sched_is_demoted(struct sched *sched, const struct sched_entry *entry);
