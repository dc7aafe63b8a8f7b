/* Workloads, as the scheduler's caller adds, changes and removes them. */
#include "objects.h"

#include "sched/cycle/second_pass.h"
#include "sched/preempt/claim.h"
#include "sched/preempt/loops.h"
#include "sched/queue/allocation.h"
#include "sched/queue/pending_queue.h"
#include "sched/quota/quota_request.h"
#include "sched/state/marks.h"
#include "usher/sched/order.h"

static void
unref_parts(const struct sched_workload *workload)
{
    atom_unref(workload->namespace);
    atom_unref(workload->name);
    atom_unref(workload->uid);
    atom_unref(workload->job_uid);
    atom_unref(workload->job_name);
    atom_unref(workload->local_queue);
    atom_unref(workload->user);
    rc_unref(workload->rules);
    rc_unref(workload->demand);
    rc_unref(workload->claim);
    rc_unref(workload->admission);
    rc_unref(workload->excess);
}

static void
assign(struct sched_entry *entry, const struct sched_workload *workload)
{
    struct sched_workload old = entry->workload;
    entry->workload = *workload;
    entry->workload.claim = workload->admission ? NULL : rc_ref(workload->claim);
    entry->workload.excess = workload->admission ? rc_ref(workload->excess) : NULL;
    atom_ref(workload->namespace);
    atom_ref(workload->name);
    atom_ref(workload->uid);
    atom_ref(workload->job_uid);
    atom_ref(workload->job_name);
    atom_ref(workload->local_queue);
    atom_ref(workload->user);
    rc_ref(workload->rules);
    rc_ref(workload->demand);
    rc_ref(workload->admission);
    unref_parts(&old);
}

static void
enter(struct sched *sched, struct sched_entry *entry)
{
    sched->version++;
    if (entry->workload.admission) {
        entry->allocation = allocation_create(sched, entry);
        second_pass_follow(sched, entry, true);
        return;
    }
    pending_queue_join(sched, entry);
    if (entry->workload.claim) {
        claimant_create(sched, entry);
    }
}

static void
leave(struct sched *sched, struct sched_entry *entry)
{
    sched->version++;
    if (entry->shape) {
        claimant_destroy(sched, entry);
        pending_queue_leave(sched, entry);
        return;
    }
    struct allocation *allocation = entry->allocation;
    struct cohort_tree *tree = allocation->queue->node.tree;
    if (tree && allocation->preempted_by) {
        loops_record(&tree->loops, allocation->preempted_by, entry);
        for (size_t i = 0; !allocation->claimed_by && i < tree->queues.n; i++) {
            /* The preemptor has lost its claim, so it may be waiting in any queue of the tree. */
            node_invalidate_bounds(&tree->queues.items[i]->node);
        }
    }
    second_pass_forget(sched, entry);
    claim_drop_victim(sched, allocation, false);
    allocation_destroy(sched, allocation);
    entry->allocation = NULL;
}

struct sched_entry *
sched_add(struct sched *sched, const struct sched_workload *workload, void *owner)
{
    struct sched_entry *entry = xcalloc(1, sizeof *entry);
    entry->owner = owner;
    assign(entry, workload);
    enter(sched, entry);
    return entry;
}

static void
note_outside_change(struct sched *sched, struct cohort_tree *tree, const struct sched_entry *entry)
{
    if (tree && loops_job_changed(&tree->loops, entry, sched->now, sched->policy->claim_timeout)) {
        tree_wake(sched, tree);
    }
}

void
sched_remove(struct sched *sched, struct sched_entry *entry)
{
    struct cohort_tree *tree = entry_tree(entry);
    leave(sched, entry);
    note_outside_change(sched, tree, entry);
    claims_forget_preemptor(sched, entry);
    unref_parts(&entry->workload);
    free(entry);
}

const struct sched_workload *
sched_workload(const struct sched_entry *entry)
{
    return &entry->workload;
}

/* Compares by expiry, because a claim that was stored may have lost its victims or placement. */
static bool
same_claim(const struct claim *a, const struct claim *b)
{
    return a == b || (a && b && a->expires == b->expires);
}

static bool
waits_alike(const struct sched_workload *a, const struct sched_workload *b)
{
    return a->local_queue == b->local_queue && a->demand == b->demand &&
           a->priority == b->priority && a->queued_at == b->queued_at && a->held == b->held &&
           a->user == b->user && a->rules == b->rules && a->place == b->place &&
           a->pinned == b->pinned && a->time_limit == b->time_limit &&
           same_claim(a->claim, b->claim);
}

/* Whether a forecast would free the quota of both at the same time. */
static bool
ends_alike(const struct sched_workload *a, const struct sched_workload *b)
{
    return a->admitted_at == b->admitted_at && a->expected_runtime == b->expected_runtime &&
           a->time_limit == b->time_limit && a->evicted == b->evicted && a->ending == b->ending &&
           a->stops_by == b->stops_by && a->pods_troubled == b->pods_troubled;
}

/* The reasons at the front of these queues may have to name another workload, or cease to. */
static void
mark_waiting_queues_changed(struct sched *sched, const struct cohort_tree *tree)
{
    for (size_t i = 0; tree && i < tree->queues.n; i++) {
        if (tree->queues.items[i]->n_pending) {
            mark_node_changed(sched, &tree->queues.items[i]->node);
        }
    }
}

static void
update_admitted(struct sched *sched, struct sched_entry *entry,
                const struct sched_workload *workload)
{
    const struct sched_workload *old = &entry->workload;
    struct allocation *allocation = entry->allocation;
    bool recharged = old->excess != workload->excess || old->demand != workload->demand ||
                     old->local_queue != workload->local_queue || old->user != workload->user ||
                     old->rules != workload->rules ||
                     (old->admission != workload->admission &&
                      !admission_equal(old->admission, workload->admission));
    bool changed = old->ending != workload->ending || old->priority != workload->priority ||
                   old->evicted != workload->evicted || old->reserved_at != workload->reserved_at ||
                   old->admitted_at != workload->admitted_at ||
                   old->pods_ready != workload->pods_ready ||
                   old->queued_at != workload->queued_at || old->time_limit != workload->time_limit;
    if (old->evicted && !workload->evicted) {
        claim_drop_victim(sched, allocation, true);
        allocation->preempted_by = NULL;
        allocation->stuck = false;
        allocation->awaited_until = 0;
    }
    if (old->time_limit != workload->time_limit) {
        tree_wake(sched, allocation->queue->node.tree); /* For backfill reservations. */
    }
    if (old->ending != workload->ending || !old->excess != !workload->excess) {
        mark_waiting_queues_changed(sched, allocation->queue->node.tree);
    }
    assign(entry, workload);
    if (changed) {
        allocation_update(sched, allocation);
    }
    if (recharged) {
        allocation_recharge(sched, allocation);
    }
    second_pass_follow(sched, entry, recharged);
}

/* Whether an update is a change from outside, after which preemption loops are forgotten.  Agreeing
 * with a decision is none.  Nor is a victim's stopping in time, or the changes of its demand as its
 * pods end and as it queues again. */
static bool
is_outside_change(const struct sched_entry *entry, const struct sched_workload *workload)
{
    const struct sched_workload *old = &entry->workload;
    if (old->priority != workload->priority || old->local_queue != workload->local_queue ||
        (old->demand != workload->demand && !old->evicted)) {
        return true;
    }
    if (entry->shape) {
        return !old->held && workload->held;
    }
    return workload->admission ? workload->evicted && !old->evicted
                               : !old->evicted || entry->allocation->stuck;
}

void
sched_update(struct sched *sched, struct sched_entry *entry, const struct sched_workload *workload)
{
    struct cohort_tree *disturbed = is_outside_change(entry, workload) ? entry_tree(entry) : NULL;
    sched->version += !ends_alike(&entry->workload, workload);
    if (!entry->shape && workload->admission) {
        update_admitted(sched, entry, workload);
    } else if (entry->shape && !workload->admission && waits_alike(&entry->workload, workload)) {
        struct sched_workload alike = *workload;
        alike.claim = entry->workload.claim;
        assign(entry, &alike);
    } else {
        const struct queue *reserved_in =
            entry_holds_reservation(entry) ? entry_queue(entry) : NULL;
        leave(sched, entry);
        assign(entry, workload);
        enter(sched, entry);
        if (reserved_in && entry_queue(entry) == reserved_in) {
            sched_set_reservation(sched, entry, true);
        }
    }
    note_outside_change(sched, disturbed, entry);
}
