#include "user_limits.h"

#include "limit_table.h"
#include "policies.h"
#include "sched/quota/quota_request.h"
#include "usher/model/names.h"

static uint64_t
key(const struct sched *sched UNUSED, const struct queue *queue, const struct sched_entry *entry)
{
    /* Users are told apart under every policy, since perUser.pending is counted by shape. */
    return queue->limits.policies[POLICY_QUEUE_POLICY].n ? user_key(entry) : 0;
}

static wide_t
charged(const struct allocation *allocation, atom_t resource)
{
    wide_t total = 0;
    VEC_FOR_EACH (charge, &allocation->charges) {
        total += charge->fq->resource == resource ? widen(charge->amount) : 0;
    }
    return total;
}

static void
count(struct sched *sched, const struct allocation *allocation, int sign)
{
    QUEUE_POLICIES_FOR_EACH (policy, allocation->queue) {
        const amount_span *limited = &queue_policy_limits(policy, allocation->user)->resources;
        struct user_usage *usage = table_find(&sched->limits.users, policy, allocation->user);
        if (!usage) {
            usage = xcalloc(1, sizeof *usage + limited->n * sizeof *usage->held);
            usage->policy = policy;
            usage->user = allocation->user;
            table_put(&sched->limits.users, policy, allocation->user, usage);
        }
        for (size_t i = 0; i < limited->n; i++) {
            usage->held[i] += sign * charged(allocation, limited->items[i].resource);
        }
        usage->n_running += sign;
        if (!usage->n_running) {
            free(table_remove(&sched->limits.users, policy, allocation->user));
        }
    }
}

/* The workload's claim, if that is counted under 'policy'. */
static const struct allocation *
counted_claim(const struct sched_entry *entry, const struct queue_policy *policy)
{
    const struct allocation *claim = entry_claim(entry);
    return claim && queue_is_under(claim->queue, &policy->policy) ? claim : NULL;
}

/* What the user's other workloads hold of the resource at 'index' of 'limits'. */
static int64_t
held_by_others(const struct user_usage *usage, const struct user_limits *limits, size_t index,
               const struct allocation *claim)
{
    wide_t own = claim ? charged(claim, limits->resources.items[index].resource) : 0;
    return usage ? narrow(usage->held[index] - own) : 0;
}

static bool
check_policy(const struct sched *sched, const struct sched_entry *entry,
             const struct queue_policy *policy, struct wait_reason *reason)
{
    atom_t user = entry->workload.user, name = policy->policy.meta.name;
    const struct user_limits *limits = queue_policy_limits(policy, user);
    const struct user_usage *usage = table_find(&sched->limits.users, policy, user);
    const struct allocation *claim = counted_claim(entry, policy);
    int32_t n_others = usage ? usage->n_running - (claim != NULL) : 0;
    if (limits->running != LIMIT_UNSET && n_others >= limits->running) {
        WAIT_ADD(reason, WAIT_USER_RUNNING, .names = {name, str_or(user, UNKNOWN_USER)},
                 .amounts = {limits->running, n_others});
        return false;
    }

    const struct quota_request *request = entry->shape->request;
    for (size_t i = 0; i < limits->resources.n; i++) {
        const struct amount *limit = &limits->resources.items[i];
        struct need_item total = request_total(request, limit->resource);
        int64_t amount = need_amount(&total, request_smallest_count(request));
        int64_t held = held_by_others(usage, limits, i, claim);
        if (amount && amount_add(held, amount) > limit->value) {
            WAIT_ADD(reason, amount > limit->value ? WAIT_USER_TOO_LARGE : WAIT_USER_RESOURCE,
                     limit->resource, .names = {name, str_or(user, UNKNOWN_USER)},
                     .amounts = {limit->value, amount, held});
            return false;
        }
    }
    return true;
}

static bool
check(struct sched *sched, const struct sched_entry *entry, struct wait_reason *reason)
{
    QUEUE_POLICIES_FOR_EACH (policy, entry_queue(entry)) {
        if (!check_policy(sched, entry, policy, reason)) {
            return false;
        }
    }
    return true;
}

static int32_t
most_pods(const struct sched *sched, const struct sched_entry *entry)
{
    int64_t most = INT32_MAX;
    QUEUE_POLICIES_FOR_EACH (policy, entry_queue(entry)) {
        const struct user_limits *limits = queue_policy_limits(policy, entry->workload.user);
        const struct user_usage *usage =
            table_find(&sched->limits.users, policy, entry->workload.user);
        for (size_t i = 0; i < limits->resources.n; i++) {
            const struct amount *limit = &limits->resources.items[i];
            struct need_item total = request_total(entry->shape->request, limit->resource);
            int64_t held = held_by_others(usage, limits, i, counted_claim(entry, policy));
            int64_t room = MAX(limit->value - amount_add(held, total.fixed), 0);
            most = total.per_pod ? MIN(most, room / total.per_pod) : most;
        }
    }
    return (int32_t) most;
}

const struct limit user_limit = {
    .key = key, .check = check, .most_pods = most_pods, .count = count};
