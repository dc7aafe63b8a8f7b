#include "policy_objects.h"

#include "order_objects.h"
#include "sched/limits/budgets.h"
#include "sched/limits/limit_table.h"
#include "sched/limits/policies.h"
#include "sched/limits/user_limits.h"
#include "sched/queue/allocation.h"
#include "sched/queue/pending_queue.h"
#include "sched/reservations/calendar.h"

void
policy_objects_create(struct sched *sched)
{
    list_init(&sched->limits.budgets.changed);
    sched->limits.budgets.deadline = USEC_NEVER;
    sched->limits.reservations.relink_at = sched->limits.reservations.retry_at = USEC_NEVER;
    limits_add(sched, &block_admission_limit);
    limits_add(sched, &dependency_limit);
    limits_add(sched, &budget_limit);
    limits_add(sched, &user_limit);
    limits_add(sched, &sweep_limit);
    limits_add(sched, &reservation_limit);
}

void
policy_objects_destroy(struct sched *sched)
{
    policy_objects_unlink(sched);
    for (enum policy_kind kind = 0; kind < N_POLICY_KINDS; kind++) {
        TABLE_DESTROY_WITH(&sched->limits.policies[kind], rc_unref);
    }
    budgets_link(sched); /* This frees the accounts, and the next those of users. */
    order_objects_link(sched);
    TABLE_DESTROY_WITH(&sched->limits.unreported, rc_unref);
    VEC_DESTROY(&sched->limits.rows);
}

void
sched_set_policy(struct sched *sched, enum policy_kind kind, atom_t name,
                 const struct policy *policy)
{
    struct table *policies = &sched->limits.policies[kind];
    const struct policy *old = table_find(policies, NULL, name);
    if (meta_has_same_spec(old ? &old->meta : NULL, policy ? &policy->meta : NULL)) {
        return;
    }
    table_remove(policies, NULL, name);
    if (policy) {
        table_put(policies, NULL, policy->meta.name, rc_ref(policy));
    }
    rc_unref(old);
    sched->stale = sched->limits.linked = true;
}

void
policy_objects_unlink(struct sched *sched)
{
    if (!sched->limits.linked) {
        return;
    }
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        allocations_leave_limits(sched, queue);
    }
    order_objects_unlink(sched);
    calendars_unlink(sched);
    user_limits_unlink(sched);
    budgets_unlink(sched);
    policies_unlink(sched);
}

static void
note_changes(struct queue_limits *limits)
{
    uint64_t hash = limits->calendar_hash;
    for (enum policy_kind kind = 0; kind < N_POLICY_KINDS; kind++) {
        VEC_FOR_EACH (policy, &limits->policies[kind]) {
            hash = hash_add(hash_add(hash, (uintptr_t) *policy),
                            (uint64_t) (*policy)->meta.generation);
        }
    }
    VEC_FOR_EACH (account, &limits->budgets) {
        VEC_FOR_EACH (resource, &(*account)->resources) {
            hash = hash_add(hash, resource->spending.spent_at != 0);
        }
    }
    limits->changed = hash != limits->hash;
    limits->hash = hash;
}

void
policy_objects_link(struct sched *sched)
{
    struct sched_limits *limits = &sched->limits;
    if (!limits->linked) {
        return;
    }
    policies_link(sched);
    order_objects_link(sched);
    budgets_link(sched);
    calendars_link(sched);
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        allocations_join_limits(sched, queue);
        note_changes(&queue->limits);
        limits_change_answers(sched, queue);
    }
    pending_queue_rekey(sched);

    sched->stale = limits->linked = false;
    for (enum policy_kind kind = 0; kind < N_POLICY_KINDS; kind++) {
        limits->linked |= table_count(&limits->policies[kind]) > 0;
    }
}

void
policy_objects_report(struct sched *sched)
{
    calendars_mark_changed(sched);
    if (!table_count(&sched->limits.unreported)) {
        return;
    }
    TABLE_FOR_EACH (const struct policy, policy, &sched->limits.unreported) {
        if (sched->listener->policy_changed) {
            sched->listener->policy_changed(sched->aux, policy->kind, policy->meta.name);
        }
    }
    TABLE_DESTROY_WITH(&sched->limits.unreported, rc_unref);
}

void
policy_objects_copy(struct sched *copy, const struct sched *sched)
{
    for (enum policy_kind kind = 0; kind < N_POLICY_KINDS; kind++) {
        TABLE_FOR_EACH (const struct policy, policy, &sched->limits.policies[kind]) {
            sched_set_policy(copy, kind, policy->meta.name, policy);
        }
    }
}
