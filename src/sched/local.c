#include "local.h"

#include <math.h>
#include <string.h>

#include "backlog.h"
#include "notify.h"
#include "plan.h"
#include "sched/history/accounting.h"
#include "tree.h"

/* The smallest consumption that a status can show. */
#define LEAST_CONSUMPTION 1e-9

struct local *
local_get(struct sched *sched, atom_t namespace, atom_t name)
{
    struct local *local = table_find(&sched->locals, namespace, name);
    if (!local) {
        local = xcalloc(1, sizeof *local);
        local->namespace = atom_ref(namespace);
        local->name = atom_ref(name);
        list_init(&local->plans);
        table_put(&sched->locals, namespace, name, local);
    }
    return local;
}

static void
forget_consumption(struct local *local)
{
    VEC_FOR_EACH (consumed, &local->consumed) {
        atom_unref(consumed->resource);
    }
    VEC_DESTROY(&local->consumed);
    local->consumed_at = 0;
}

void
local_release(struct sched *sched, struct local *local)
{
    if (!local->spec && !local->n_holdings && list_is_empty(&local->plans)) {
        history_forget_local(sched, local);
        table_remove(&sched->locals, local->namespace, local->name);
        list_remove(&local->changed_link);
        forget_consumption(local);
        VEC_DESTROY(&local->usage);
        atom_unref(local->namespace);
        atom_unref(local->name);
        free(local);
    }
}

static struct local_usage *
usage_get(struct local *local, struct cell *cell)
{
    VEC_FOR_EACH (usage, &local->usage) {
        if (usage->cell == cell) {
            return usage;
        }
    }
    VEC_PUSH(&local->usage, (struct local_usage){.cell = cell});
    return &local->usage.items[local->usage.n - 1];
}

void
local_count(struct local *local, const struct holding *holding, int sign)
{
    local->n_reserving += (size_t) sign;
    local->n_admitted += holding->admitted ? (size_t) sign : 0;
    VEC_FOR_EACH (charge, &holding->charges) {
        struct local_usage *usage = usage_get(local, charge->cell);
        usage->reserved += sign * widen(charge->amount);
        usage->admitted += holding->admitted ? sign * widen(charge->amount) : 0;
        if (!usage->reserved) {
            *usage = local->usage.items[--local->usage.n];
        }
    }
}

static bool
is_by_usage(const struct local *local)
{
    return local->queue && local->queue->by_usage;
}

/* Usage history, if it is on, takes the place of admission fair sharing. */
static bool
is_sampled(const struct sched *sched, const struct local *local)
{
    return is_by_usage(local) && !sched->history;
}

static double
whole_units(atom_t resource, wide_t amount)
{
    return (double) narrow(amount) / (strcmp(resource, "cpu") ? 1 : 1000);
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
    VEC_FOR_EACH (weight, &policy->resource_weights) {
        if (weight->resource == resource) {
            return (double) weight->value / (double) QUANTITY_ONE;
        }
    }
    bool bytes = !strcmp(resource, "memory") || !strcmp(resource, "ephemeral-storage") ||
                 str_has_prefix(resource, "hugepages-");
    return bytes ? 0x1p-30 : 1;
}

/* What a reservation counts for at once, so that one LocalQueue cannot take all between samples. */
static double
penalty(const struct sched_policy *policy, atom_t resource, wide_t amount)
{
    return strcmp(resource, "pods")
               ? recency(policy, policy->usage_interval) * whole_units(resource, amount)
               : 0;
}

static double
compute_rank(const struct sched_policy *policy, const struct local *local)
{
    double total = 0;
    VEC_FOR_EACH (consumed, &local->consumed) {
        total += resource_weight(policy, consumed->resource) * consumed->value;
    }
    VEC_FOR_EACH (usage, &local->usage) {
        atom_t resource = usage->cell->resource;
        total += resource_weight(policy, resource) *
                 penalty(policy, resource, usage->reserved - usage->admitted);
    }
    return local->spec->weight > 0 ? total / local->spec->weight : INFINITY;
}

void
local_rank(struct sched *sched, struct local *local)
{
    double rank = !is_by_usage(local) ? 0
                  : sched->history    ? history_rank(sched, local)
                                      : compute_rank(sched->policy, local);
    if (rank != local->rank) {
        backlog_remove_local(sched, local);
        local->rank = rank;
        backlog_insert_local(sched, local);
        if (local->queue) {
            /* Victims now fall in another order, in which a search may succeed. */
            local->queue->unsorted = true;
            realm_wake(sched, local->queue->member.realm);
        }
    }
    if (is_sampled(sched, local) && !local->consumed_at) {
        sched->next_sample = 0;
    }
}

static void
consume(struct local *local, atom_t resource, double value)
{
    VEC_FOR_EACH (consumed, &local->consumed) {
        if (consumed->resource == resource) {
            consumed->value += value;
            return;
        }
    }
    if (value >= LEAST_CONSUMPTION) {
        VEC_PUSH(&local->consumed, (struct consumption){atom_ref(resource), value});
    }
}

static void
sample(struct sched *sched, struct local *local, usec_t now)
{
    const struct sched_policy *policy = sched->policy;
    double recent = local->consumed_at ? recency(policy, now - local->consumed_at) : 0;
    size_t n = 0;
    VEC_FOR_EACH (consumed, &local->consumed) {
        consumed->value *= policy->usage_half_life ? 1 - recent : 0;
        if (consumed->value >= LEAST_CONSUMPTION) {
            local->consumed.items[n++] = *consumed;
        } else {
            atom_unref(consumed->resource);
        }
    }
    local->consumed.n = n;
    VEC_FOR_EACH (usage, &local->usage) {
        atom_t resource = usage->cell->resource;
        consume(local, resource, recent * whole_units(resource, usage->admitted));
    }
    local->consumed_at = MAX(local->consumed_at, now);
    notify_local(sched, local);
}

void
local_settle(struct sched *sched, const struct holding *holding, usec_t admitted_at)
{
    if (is_sampled(sched, holding->local)) {
        sample(sched, holding->local, MAX(admitted_at, sched->now));
        VEC_FOR_EACH (charge, &holding->charges) {
            atom_t resource = charge->cell->resource;
            consume(holding->local, resource, penalty(sched->policy, resource, charge->amount));
        }
    }
}

void
locals_sample(struct sched *sched)
{
    if (sched->now < sched->next_sample) {
        return;
    }
    usec_t interval = sched->policy->usage_interval;
    sched->next_sample = USEC_NEVER;
    TABLE_FOR_EACH (struct local, local, &sched->locals) {
        if (!is_sampled(sched, local)) {
            continue;
        }
        /* An idle LocalQueue is left alone, so that its status is not rewritten for ever. */
        bool idle = !local->consumed.n && !local->n_admitted;
        if (!local->consumed_at || (!idle && sched->now >= local->consumed_at + interval)) {
            sample(sched, local, sched->now);
            local_rank(sched, local);
            realm_wake(sched, local->queue->member.realm);
        }
        /* Those due at about the same time are sampled together. */
        usec_t due = idle ? sched->now + interval : local->consumed_at + interval;
        sched->next_sample = MIN(sched->next_sample, MAX(due, sched->now + interval / 8));
    }
}

static void
connect_local(struct sched *sched, struct local *local)
{
    const struct local_queue *spec = local->spec;
    if (spec && spec->cluster_queue) {
        local->queue = queue_get(sched, spec->cluster_queue);
        list_append(&local->queue->locals, &local->queue_link);
        local->queue->unsorted = true;
        local->feeds = !spec->stop_policy && !spec->meta.deleting && !spec->meta.error;
    }
    if (local->feeds) {
        local->queue->n_pending += local->n_pending;
        notify_member(sched, &local->queue->member);
        realm_wake(sched, local->queue->member.realm);
    }
    backlog_insert_local(sched, local);
}

static void
disconnect_local(struct sched *sched, struct local *local)
{
    backlog_remove_local(sched, local);
    if (local->feeds) {
        local->queue->n_pending -= local->n_pending;
        notify_member(sched, &local->queue->member);
        realm_wake(sched, local->queue->member.realm);
    }
    if (local->queue) {
        local->queue->unsorted = true;
    }
    list_remove(&local->queue_link);
    local->queue = NULL;
    local->feeds = false;
}

void
sched_set_local_queue(struct sched *sched, atom_t namespace, atom_t name,
                      const struct local_queue *spec)
{
    struct local *local = local_get(sched, namespace, name);
    const struct local_queue *old = local->spec;
    bool same_object = old && spec && old->meta.uid == spec->meta.uid;
    if (same_object && old->cluster_queue == spec->cluster_queue && old->weight == spec->weight &&
        old->stop_policy == spec->stop_policy && old->meta.deleting == spec->meta.deleting &&
        old->meta.error == spec->meta.error) {
        RC_SET(local->spec, spec);
        return;
    }

    disconnect_local(sched, local);
    RC_SET(local->spec, spec);
    if (!same_object) {
        forget_consumption(local);
        for (size_t i = 0; spec && i < spec->consumed.n; i++) {
            const struct quantity_entry *stored = &spec->consumed.items[i];
            consume(local, stored->resource, (double) stored->value / (double) QUANTITY_ONE);
        }
    }
    connect_local(sched, local);
    local_rank(sched, local);
    plans_update(sched, local);
    notify_local(sched, local);
    local_release(sched, local);
}

void
local_copy(struct sched *sched, const struct local *original)
{
    sched_set_local_queue(sched, original->namespace, original->name, original->spec);
    struct local *local = local_get(sched, original->namespace, original->name);
    forget_consumption(local);
    VEC_FOR_EACH (consumed, &original->consumed) {
        consume(local, consumed->resource, consumed->value);
    }
    local->consumed_at = original->consumed_at;
}
