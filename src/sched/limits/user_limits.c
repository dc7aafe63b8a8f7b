#include "user_limits.h"

#include "limit_table.h"
#include "policies.h"
#include "sched/quota/quota_request.h"
#include "sched/state/marks.h"
#include "usher/model/names.h"

static uint64_t
key(const struct sched *sched UNUSED, const struct queue *queue, const struct sched_entry *entry)
{
    /* Users are told apart under every policy, since perUser.pending is counted by shape.  The
     * unknown user has a key too. */
    return queue->limits.policies[POLICY_QUEUE_POLICY].n ? (uintptr_t) entry->workload.user + 1 : 0;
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

static struct user_usage *
usage_get(struct sched *sched, const struct queue_policy *policy, atom_t user)
{
    struct user_usage *usage = table_find(&sched->limits.users, policy, user);
    if (!usage) {
        const struct user_limits *limits = queue_policy_limits(policy, user);
        usage = xcalloc(1, sizeof *usage + limits->resources.n * sizeof *usage->resources);
        usage->policy = policy;
        usage->user = atom_ref(user);
        usage->limits = limits;
        table_put(&sched->limits.users, policy, user, usage);
    }
    return usage;
}

static void
usage_destroy(struct user_usage *usage)
{
    atom_unref(usage->user);
    free(usage);
}

void
user_limits_unlink(struct sched *sched)
{
    TABLE_DESTROY_WITH(&sched->limits.users, usage_destroy);
}

static bool
is_at_limit(const struct user_limits *limits, int32_t n_running)
{
    return limits->running != LIMIT_UNSET && n_running >= limits->running;
}

static void
note_asking(struct user_usage *usage, struct queue *queue)
{
    for (size_t i = 0; i < MIN(usage->n_asking, MAX_ASKING); i++) {
        if (usage->asking[i] == queue) {
            return;
        }
    }
    if (usage->n_asking < MAX_ASKING) {
        usage->asking[usage->n_asking] = queue;
    }
    usage->n_asking = MIN(usage->n_asking, MAX_ASKING) + 1;
}

static void
tell_asking_queues(struct sched *sched, struct user_usage *usage)
{
    queue_vec queues = {0};
    if (usage->n_asking > MAX_ASKING) {
        node_list_queues(target_node(sched, &usage->policy->policy.target), &queues);
    }
    for (size_t i = 0; i < (queues.n ? queues.n : MIN(usage->n_asking, MAX_ASKING)); i++) {
        struct queue *queue = queues.n ? queues.items[i] : usage->asking[i];
        limits_change_answers(sched, queue);
        mark_node_changed(sched, &queue->node); /* For the reasons at its front. */
    }
    VEC_DESTROY(&queues);
    usage->n_asking = 0;
    for (size_t i = 0; i < usage->limits->resources.n; i++) {
        usage->resources[i].most_allowed = usage->resources[i].least_refused = 0;
    }
}

static void
usage_add(struct user_usage *usage, const struct allocation *allocation, int sign)
{
    const struct user_limits *limits = usage->limits;
    usage->n_running += sign;
    for (size_t i = 0; i < limits->resources.n; i++) {
        usage->resources[i].held += sign * charged(allocation, limits->resources.items[i].resource);
    }
}

static void
count(struct sched *sched, const struct allocation *allocation, int sign)
{
    QUEUE_POLICIES_FOR_EACH (policy, allocation->queue) {
        struct user_usage *usage = usage_get(sched, policy, allocation->user);
        const struct user_limits *limits = usage->limits;
        bool changes_answers =
            is_at_limit(limits, usage->n_running) != is_at_limit(limits, usage->n_running + sign);
        usage_add(usage, allocation, sign);
        for (size_t i = 0; i < limits->resources.n; i++) {
            const struct user_resource *resource = &usage->resources[i];
            wide_t room = limits->resources.items[i].value - resource->held;
            changes_answers |= (resource->most_allowed && resource->most_allowed > room) ||
                               (resource->least_refused && resource->least_refused <= room);
        }
        if (changes_answers) {
            tell_asking_queues(sched, usage);
        }
    }
}

static void
add_all(struct sched *sched, int sign)
{
    TABLE_FOR_EACH (const struct queue, queue, &sched->queues) {
        QUEUE_POLICIES_FOR_EACH (policy, queue) {
            VEC_FOR_EACH (allocation, &queue->allocations) {
                usage_add(usage_get(sched, policy, (*allocation)->user), *allocation, sign);
            }
        }
    }
}

static size_t
recount(struct sched *sched)
{
    size_t n = 0;
    add_all(sched, -1);
    TABLE_FOR_EACH (struct user_usage, usage, &sched->limits.users) {
        n += usage->n_running != 0;
        usage->n_running = 0;
        for (size_t i = 0; i < usage->limits->resources.n; i++) {
            n += usage->resources[i].held != 0;
            usage->resources[i].held = 0;
        }
    }
    add_all(sched, 1);
    return n;
}

/* The workload's claim, if that is counted under 'policy'. */
static const struct allocation *
counted_claim(const struct sched_entry *entry, const struct queue_policy *policy)
{
    const struct allocation *claim = entry_claim(entry);
    return claim && queue_is_under(claim->queue, &policy->policy) ? claim : NULL;
}

/* What the user's other workloads hold of the resource at 'index' of their limits. */
static int64_t
held_by_others(const struct user_usage *usage, size_t index, const struct allocation *claim)
{
    wide_t own = claim ? charged(claim, usage->limits->resources.items[index].resource) : 0;
    return narrow(usage->resources[index].held - own);
}

static bool
check_policy(struct sched *sched, const struct sched_entry *entry,
             const struct queue_policy *policy, struct wait_reason *reason)
{
    struct user_usage *usage = usage_get(sched, policy, entry->workload.user);
    const struct user_limits *limits = usage->limits;
    const struct allocation *claim = counted_claim(entry, policy);
    const char *name = policy->policy.meta.name, *user = str_or(usage->user, UNKNOWN_USER);
    int32_t n_others = usage->n_running - (claim != NULL);
    note_asking(usage, entry_queue(entry));
    if (is_at_limit(limits, n_others)) {
        WAIT_ADD(reason, WAIT_USER_RUNNING, .names = {name, user},
                 .amounts = {limits->running, n_others});
        return false;
    }

    const struct quota_request *request = entry->shape->request;
    for (size_t i = 0; i < limits->resources.n; i++) {
        const struct amount *limit = &limits->resources.items[i];
        struct user_resource *resource = &usage->resources[i];
        struct need_item total = request_total(request, limit->resource);
        int64_t amount = need_amount(&total, request_smallest_count(request));
        int64_t held = held_by_others(usage, i, claim);
        if (amount && amount_add(held, amount) > limit->value) {
            resource->least_refused =
                resource->least_refused ? MIN(resource->least_refused, amount) : amount;
            WAIT_ADD(reason, amount > limit->value ? WAIT_USER_TOO_LARGE : WAIT_USER_RESOURCE,
                     limit->resource, .names = {name, user},
                     .amounts = {limit->value, amount, held});
            return false;
        }
        resource->most_allowed = MAX(resource->most_allowed, amount);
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
            int64_t held = usage ? held_by_others(usage, i, counted_claim(entry, policy)) : 0;
            int64_t room = MAX(limit->value - amount_add(held, total.fixed), 0);
            most = total.per_pod ? MIN(most, room / total.per_pod) : most;
        }
    }
    return (int32_t) most;
}

/* The size of a workload that may shrink changes with every admission of its user's. */
static bool
is_steady(const struct sched *sched UNUSED, const struct sched_entry *entry)
{
    return entry->shape->request->elastic < 0;
}

static bool
is_passed(const struct sched *sched, const struct allocation *allocation)
{
    QUEUE_POLICIES_FOR_EACH (policy, allocation->queue) {
        const struct user_limits *limits = queue_policy_limits(policy, allocation->user);
        const struct user_usage *usage = table_find(&sched->limits.users, policy, allocation->user);
        if (limits->running != LIMIT_UNSET && usage->n_running > limits->running) {
            return true;
        }
        for (size_t i = 0; i < limits->resources.n; i++) {
            const struct amount *limit = &limits->resources.items[i];
            if (charged(allocation, limit->resource) &&
                usage->resources[i].held > widen(limit->value)) {
                return true;
            }
        }
    }
    return false;
}

const struct limit user_limit = {.key = key,
                                 .check = check,
                                 .is_steady = is_steady,
                                 .most_pods = most_pods,
                                 .count = count,
                                 .recount = recount,
                                 .is_passed = is_passed};
