#include "local_queue.h"

#include <math.h>
#include <string.h>

#include "pending_queue.h"
#include "sched/quota/cohort_tree.h"
#include "sched/quota/quota_request.h"
#include "sched/state/marks.h"

/* The smallest consumption that a status can show. */
#define LEAST_CONSUMPTION 1e-9

/* Added to usage, so that LocalQueues that hold nothing are ranked by their effective weights. */
#define LEAST_USAGE 1e-9

struct local_queue_state *
local_queue_get(struct sched *sched, atom_t namespace, atom_t name)
{
    struct local_queue_state *local_queue = table_find(&sched->local_queues, namespace, name);
    if (!local_queue) {
        local_queue = xcalloc(1, sizeof *local_queue);
        local_queue->namespace = atom_ref(namespace);
        local_queue->name = atom_ref(name);
        list_init(&local_queue->requests);
        table_put(&sched->local_queues, namespace, name, local_queue);
    }
    return local_queue;
}

static void
forget_consumption(struct local_queue_state *local_queue)
{
    VEC_FOR_EACH (consumed, &local_queue->consumed) {
        atom_unref(consumed->resource);
    }
    VEC_DESTROY(&local_queue->consumed);
    local_queue->consumed_at = 0;
}

void
local_queue_release(struct sched *sched, struct local_queue_state *local_queue)
{
    if (!local_queue->spec && !local_queue->n_allocations &&
        list_is_empty(&local_queue->requests)) {
        sched->changes.local_queue_freed = true;
        table_remove(&sched->local_queues, local_queue->namespace, local_queue->name);
        list_remove(&local_queue->changed_link);
        forget_consumption(local_queue);
        VEC_DESTROY(&local_queue->usage);
        atom_unref(local_queue->namespace);
        atom_unref(local_queue->name);
        free(local_queue);
    }
}

static struct local_queue_usage *
usage_get(struct local_queue_state *local_queue, struct flavor_quota *fq)
{
    struct local_queue_usage *usage = VEC_FIND(&local_queue->usage, fq, fq);
    if (usage) {
        return usage;
    }
    VEC_PUSH(&local_queue->usage, (struct local_queue_usage){.fq = fq});
    return &local_queue->usage.items[local_queue->usage.n - 1];
}

void
local_queue_count(struct local_queue_state *local_queue, const struct allocation *allocation,
                  int sign)
{
    local_queue->n_reserving += (size_t) sign;
    local_queue->n_admitted += allocation->admitted ? (size_t) sign : 0;
    VEC_FOR_EACH (charge, &allocation->charges) {
        struct local_queue_usage *usage = usage_get(local_queue, charge->fq);
        usage->reserved += sign * widen(charge->amount);
        usage->admitted += allocation->admitted ? sign * widen(charge->amount) : 0;
        if (!usage->reserved) {
            *usage = local_queue->usage.items[--local_queue->usage.n];
        }
    }
}

static bool
is_by_usage(const struct local_queue_state *local_queue)
{
    return local_queue->queue && local_queue->queue->by_usage;
}

/* Usage history, if it is on, takes the place of admission fair sharing. */
static bool
is_sampled(const struct sched *sched, const struct local_queue_state *local_queue)
{
    return is_by_usage(local_queue) && !sched->history;
}

/* The weight that the latest 'period' has in an average with the configured half-life. */
static double
recency(const struct sched_policy *policy, usec_t period)
{
    return policy->usage_half_life
               ? 1 - exp2(-(double) MAX(period, 0) / (double) policy->usage_half_life)
               : 0;
}

/* Bytes without a weight of their own count by the GiB, or memory would outweigh all else. */
static double
resource_weight(const struct sched_policy *policy, atom_t resource)
{
    const struct quantity_entry *weight = VEC_FIND(&policy->resource_weights, resource, resource);
    if (weight) {
        return (double) weight->value / (double) QUANTITY_ONE;
    }
    bool bytes = !strcmp(resource, "memory") || !strcmp(resource, "ephemeral-storage") ||
                 str_has_prefix(resource, "hugepages-");
    return bytes ? 0x1p-30 : 1;
}

/* What a reservation adds to consumption at once, so that one LocalQueue cannot take all the quota
 * between two samples. */
static double
penalty(const struct sched_policy *policy, atom_t resource, wide_t amount)
{
    return strcmp(resource, "pods")
               ? recency(policy, policy->usage_interval) * in_units(resource, amount)
               : 0;
}

static double
rank_by_consumption(const struct sched_policy *policy, const struct local_queue_state *local_queue)
{
    double total = 0;
    VEC_FOR_EACH (consumed, &local_queue->consumed) {
        total += resource_weight(policy, consumed->resource) * consumed->value;
    }
    VEC_FOR_EACH (usage, &local_queue->usage) {
        atom_t resource = usage->fq->resource;
        total += resource_weight(policy, resource) *
                 penalty(policy, resource, usage->reserved - usage->admitted);
    }
    return local_queue->spec->weight > 0 ? total / local_queue->spec->weight : INFINITY;
}

/* Under usage history: the largest part that it holds of any resource, over its weight. */
static double
rank_by_history(const struct local_queue_state *local_queue)
{
    double dominant = 0;
    VEC_FOR_EACH (usage, &local_queue->usage) {
        atom_t resource = usage->fq->resource;
        wide_t held = 0;
        VEC_FOR_EACH (other, &local_queue->usage) {
            held += other->fq->resource == resource ? other->reserved : 0;
        }
        double capacity = queue_capacity(&local_queue->queue->node, resource);
        dominant = capacity > 0 ? MAX(dominant, in_units(resource, held) / capacity) : dominant;
    }
    double weight = local_queue->spec->weight * local_queue->history_factor;
    return weight > 0 ? (dominant + LEAST_USAGE) / weight : INFINITY;
}

void
local_queue_update_rank(struct sched *sched, struct local_queue_state *local_queue)
{
    double rank = !is_by_usage(local_queue) ? 0
                  : sched->history          ? rank_by_history(local_queue)
                                            : rank_by_consumption(sched->policy, local_queue);
    if (rank != local_queue->rank) {
        pending_queue_remove_local_queue(sched, local_queue);
        local_queue->rank = rank;
        pending_queue_insert_local_queue(sched, local_queue);
        if (local_queue->queue) {
            /* The preemption order has changed, so a victim search that failed may now succeed. */
            local_queue->queue->unsorted = true;
            tree_wake(sched, local_queue->queue->node.tree);
        }
    }
    if (is_sampled(sched, local_queue) && !local_queue->consumed_at) {
        sched->next_sample = 0;
    }
}

static void
consume(struct local_queue_state *local_queue, atom_t resource, double value)
{
    struct consumption *consumed = VEC_FIND(&local_queue->consumed, resource, resource);
    if (consumed) {
        consumed->value += value;
    } else if (value >= LEAST_CONSUMPTION) {
        VEC_PUSH(&local_queue->consumed, (struct consumption){atom_ref(resource), value});
    }
}

static void
sample(struct sched *sched, struct local_queue_state *local_queue, usec_t now)
{
    const struct sched_policy *policy = sched->policy;
    double recent = local_queue->consumed_at ? recency(policy, now - local_queue->consumed_at) : 0;
    size_t n = 0;
    VEC_FOR_EACH (consumed, &local_queue->consumed) {
        consumed->value *= policy->usage_half_life ? 1 - recent : 0;
        if (consumed->value >= LEAST_CONSUMPTION) {
            local_queue->consumed.items[n++] = *consumed;
        } else {
            atom_unref(consumed->resource);
        }
    }
    local_queue->consumed.n = n;
    VEC_FOR_EACH (usage, &local_queue->usage) {
        atom_t resource = usage->fq->resource;
        consume(local_queue, resource, recent * in_units(resource, usage->admitted));
    }
    local_queue->consumed_at = MAX(local_queue->consumed_at, now);
    mark_local_queue_changed(sched, local_queue);
}

void
local_queue_settle(struct sched *sched, const struct allocation *allocation, usec_t admitted_at)
{
    if (is_sampled(sched, allocation->local_queue)) {
        sample(sched, allocation->local_queue, MAX(admitted_at, sched->now));
        VEC_FOR_EACH (charge, &allocation->charges) {
            atom_t resource = charge->fq->resource;
            consume(allocation->local_queue, resource,
                    penalty(sched->policy, resource, charge->amount));
        }
    }
}

void
local_queues_sample(struct sched *sched)
{
    if (sched->now < sched->next_sample) {
        return;
    }
    usec_t interval = sched->policy->usage_interval;
    sched->next_sample = USEC_NEVER;
    TABLE_FOR_EACH (struct local_queue_state, local_queue, &sched->local_queues) {
        if (!is_sampled(sched, local_queue)) {
            continue;
        }
        /* An idle LocalQueue is left alone, so that its status is not rewritten for ever. */
        bool idle = !local_queue->consumed.n && !local_queue->n_admitted;
        if (!local_queue->consumed_at ||
            (!idle && sched->now >= local_queue->consumed_at + interval)) {
            sample(sched, local_queue, sched->now);
            local_queue_update_rank(sched, local_queue);
            tree_wake(sched, local_queue->queue->node.tree);
        }
        /* LocalQueues that are due at about the same time are sampled together. */
        usec_t due = idle ? sched->now + interval : local_queue->consumed_at + interval;
        sched->next_sample = MIN(sched->next_sample, MAX(due, sched->now + interval / 8));
    }
}

static void
connect_local_queue(struct sched *sched, struct local_queue_state *local_queue)
{
    const struct local_queue *spec = local_queue->spec;
    if (spec && spec->cluster_queue) {
        local_queue->queue = queue_get(sched, spec->cluster_queue);
        list_append(&local_queue->queue->local_queues, &local_queue->queue_link);
        local_queue->queue->unsorted = true;
        local_queue->active = !spec->stop_policy && !spec->meta.deleting && !spec->meta.error;
    }
    if (local_queue->active) {
        local_queue->queue->n_pending += local_queue->n_pending;
        mark_node_changed(sched, &local_queue->queue->node);
        tree_wake(sched, local_queue->queue->node.tree);
    }
    pending_queue_insert_local_queue(sched, local_queue);
}

static void
disconnect_local_queue(struct sched *sched, struct local_queue_state *local_queue)
{
    pending_queue_remove_local_queue(sched, local_queue);
    if (local_queue->active) {
        local_queue->queue->n_pending -= local_queue->n_pending;
        mark_node_changed(sched, &local_queue->queue->node);
        tree_wake(sched, local_queue->queue->node.tree);
    }
    if (local_queue->queue) {
        local_queue->queue->unsorted = true;
    }
    list_remove(&local_queue->queue_link);
    local_queue->queue = NULL;
    local_queue->active = false;
}

void
local_queue_set_spec(struct sched *sched, struct local_queue_state *local_queue,
                     const struct local_queue *spec)
{
    const struct local_queue *old = local_queue->spec;
    bool same_object = old && spec && old->meta.uid == spec->meta.uid;
    if (same_object && old->cluster_queue == spec->cluster_queue && old->weight == spec->weight &&
        old->stop_policy == spec->stop_policy && old->meta.deleting == spec->meta.deleting &&
        old->meta.error == spec->meta.error) {
        RC_SET(local_queue->spec, spec);
        return;
    }

    struct queue *queue = local_queue->queue;
    disconnect_local_queue(sched, local_queue);
    RC_SET(local_queue->spec, spec);
    if (!same_object) {
        forget_consumption(local_queue);
        for (size_t i = 0; spec && i < spec->consumed.n; i++) {
            const struct quantity_entry *stored = &spec->consumed.items[i];
            consume(local_queue, stored->resource, (double) stored->value / (double) QUANTITY_ONE);
        }
    }
    connect_local_queue(sched, local_queue);
    const struct sched_entry *holder = queue ? queue->order.holder : NULL;
    if (holder && (entry_queue(holder) != queue || !holder->shape->request->local_queue->active)) {
        pending_queue_set_holder(sched, queue, NULL);
    }
    local_queue_update_rank(sched, local_queue);
    requests_update(sched, local_queue);
    mark_local_queue_changed(sched, local_queue);
    local_queue_release(sched, local_queue);
}

void
local_queue_copy_consumption(struct sched *sched, const struct local_queue_state *original)
{

    struct local_queue_state *local_queue =
        local_queue_get(sched, original->namespace, original->name);
    forget_consumption(local_queue);
    VEC_FOR_EACH (consumed, &original->consumed) {
        consume(local_queue, consumed->resource, consumed->value);
    }
    local_queue->consumed_at = original->consumed_at;
}
