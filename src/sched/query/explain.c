/* Finds why a workload waits.  The answer comes from nominating it again, so it is never stale. */
#include "usher/sched/view.h"

#include "sched/assign/flavors.h"
#include "sched/assign/nomination.h"
#include "sched/limits/limit_table.h"
#include "sched/objects.h"
#include "sched/preempt/claim.h"
#include "sched/preempt/victims.h"
#include "sched/queue/allocation.h"
#include "sched/queue/queue_head.h"
#include "sched/state/marks.h"
#include "usher/model/device_claims.h"

#define MAX_RUNTIME_PROBES 16

static void
explain_inactive_queue(const struct sched *sched, const struct queue *queue,
                       struct wait_reason *reason)
{
    WAIT_ADD(reason, WAIT_CLUSTER_QUEUE_INACTIVE, .names = {queue->node.name});
    if (queue->node.broken) {
        struct buf error = {0};
        describe_broken_cohort(sched, queue->node.broken, &error);
        WAIT_ADD(reason, WAIT_BROKEN_COHORT, .error = error.data);
        buf_destroy(&error);
        return;
    }
    /* An unsupported check is named because, unlike other troubles, waiting will never end it. */
    VEC_FOR_EACH (rule, &queue->spec->checks) {
        const struct admission_check *check = table_find(&sched->checks, NULL, rule->check);
        if (check && check->unsupported) {
            WAIT_ADD(reason, WAIT_UNSUPPORTED_CHECK, .names = {rule->check, check->controller});
            return;
        }
    }
}

static void
explain_inadmissible(const struct sched *sched, const struct quota_request *request,
                     struct wait_reason *reason)
{
    const struct local_queue_state *local_queue = request->local_queue;
    const char *error = request->demand->error;
    switch (request->inadmissible) {
    case INADMISSIBLE_NO_LOCAL_QUEUE:
        WAIT_ADD(reason, WAIT_NO_LOCAL_QUEUE, .names = {local_queue->name});
        break;
    case INADMISSIBLE_LOCAL_QUEUE_INACTIVE:
        WAIT_ADD(reason, WAIT_LOCAL_QUEUE_INACTIVE, .names = {local_queue->name});
        break;
    case INADMISSIBLE_NO_CLUSTER_QUEUE:
        WAIT_ADD(reason, WAIT_NO_CLUSTER_QUEUE, .names = {local_queue->queue->node.name});
        break;
    case INADMISSIBLE_CLUSTER_QUEUE_INACTIVE:
        explain_inactive_queue(sched, local_queue->queue, reason);
        break;
    case INADMISSIBLE_NAMESPACE:
        WAIT_ADD(reason, WAIT_NAMESPACE);
        break;
    case INADMISSIBLE_DEMAND:
    case ADMISSIBLE:
        WAIT_ADD(reason, error ? WAIT_INVALID : WAIT_TOO_MANY_POD_SETS, .error = error,
                 .amounts = {error && error == demand_device_error(request->demand)});
    }
}

static void
add_rejections(const struct demand *demand, struct rejections *rejections,
               struct wait_reason *reason)
{
    if (rejections->unplaced) {
        WAIT_ADD(reason, WAIT_NO_TOPOLOGY_FLAVOR, .names = {rejections->unplaced});
        return;
    }
    VEC_SORT(&rejections->lines, wait_reason_compare);
    for (size_t set = 0; set < demand->n; set++) {
        size_t n_before = reason->n;
        VEC_FOR_EACH (line, &rejections->lines) {
            if (!(line->sets >> set & 1)) {
                continue;
            }
            if (reason->n == n_before) {
                WAIT_ADD(reason, WAIT_POD_SET, .names = {demand->items[set].name});
            }
            VEC_FOR_EACH (clause, &line->reason) {
                wait_reason_add(reason, clause);
            }
        }
    }
}

/* Adds a workload to the last clause if that has this cause, and otherwise to a new clause. */
static void
add_workload(struct wait_reason *reason, enum wait_cause cause, const struct sched_entry *entry)
{
    if (!reason->n || reason->items[reason->n - 1].cause != cause) {
        WAIT_ADD(reason, cause);
    }
    struct wait_clause *clause = &reason->items[reason->n - 1];
    if (clause->n_workloads++ < WAIT_MAX_WORKLOADS) {
        clause->workloads[clause->n_workloads - 1] = &entry->workload;
    }
}

static bool
holds_lacking(const struct allocation *allocation, const struct rejections *rejections)
{
    VEC_FOR_EACH (charge, &allocation->charges) {
        if (VEC_CONTAINS(&rejections->lacking, charge->fq->root)) {
            return true;
        }
    }
    return false;
}

/* Names the workloads that hold a pair that is short although they should not, or for which it is
 * kept: those that are evicted, are ending, exceed their admission, or have a claim. */
static void
add_others(const struct sched *sched, const struct cohort_tree *tree,
           const struct rejections *rejections, struct wait_reason *reason)
{
    LIST_FOR_EACH_ITEM (const struct allocation, other, evicted_link, &sched->evicted) {
        if (!other->entry->workload.ending && holds_lacking(other, rejections)) {
            add_workload(reason, WAIT_EVICTED, other->entry);
        }
    }
    TABLE_FOR_EACH (const struct allocation, other, &sched->overstaying) {
        if (other->entry->workload.ending && holds_lacking(other, rejections)) {
            add_workload(reason, WAIT_ENDING, other->entry);
        }
    }
    TABLE_FOR_EACH (const struct allocation, other, &sched->overstaying) {
        if (!other->entry->workload.ending && !other->evicted && holds_lacking(other, rejections)) {
            add_workload(reason, WAIT_EXCESS, other->entry);
        }
    }
    LIST_FOR_EACH_ITEM (const struct claimant, claimant, tree_link, &tree->claimants) {
        if (holds_lacking(claimant->allocation, rejections)) {
            add_workload(reason, WAIT_CLAIMED, claimant->entry);
        }
    }
}

/* Says when the workload can preempt, if it could once minimum runtimes have passed. */
static void
add_min_runtime(struct sched *sched, struct sched_entry *entry, usec_t now,
                struct wait_reason *reason)
{
    const struct allocation *last = NULL;
    usec_t until = USEC_NEVER;
    for (int i = 0; i < MAX_RUNTIME_PROBES; i++) {
        nomination_make(sched, entry, &(struct nomination_options){.now = until - 1},
                        &sched->scratch.trial);
        const struct allocation *latest = NULL;
        usec_t latest_end = now;
        VEC_FOR_EACH (victim, &sched->scratch.trial.victims) {
            if (allocation_protected_until(victim->allocation) > latest_end) {
                latest = victim->allocation;
                latest_end = allocation_protected_until(latest);
            }
        }
        if (!latest) {
            break;
        }
        last = latest;
        until = latest_end;
    }
    if (last) {
        WAIT_ADD(reason, WAIT_MIN_RUNTIME, .amounts = {until + USEC_SECOND - 1});
        add_workload(reason, WAIT_MIN_RUNTIME, last->entry);
    }
}

static void
explain_claimant(struct sched *sched, struct sched_entry *entry, struct rejections *rejections,
                 struct wait_reason *reason)
{
    const struct claimant *claimant = entry->claimant;
    if (!claimant->allocation) {
        return;
    }
    if (!claimant->victims.n && !limits_allow_any(sched, entry, reason)) {
        return;
    }
    claim_count_gap(claimant, -1);
    allocation_lift(sched, claimant->allocation);
    nomination_make(sched, entry,
                    &(struct nomination_options){.no_preemption = true, .rejections = rejections},
                    &sched->scratch.trial);
    allocation_restore(sched, claimant->allocation);
    claim_count_gap(claimant, 1);

    add_rejections(entry->workload.demand, rejections, reason);
    if (claimant->victims.n) {
        WAIT_ADD(reason, WAIT_VICTIMS, .amounts = {(int64_t) claimant->victims.n});
        VEC_FOR_EACH (victim, &claimant->victims) {
            add_workload(reason, WAIT_VICTIMS, (*victim)->entry);
        }
    } else if (reason->n) {
        add_others(sched, claimant->allocation->queue->node.tree, rejections, reason);
    }
}

/* Names the blocked StrictFIFO heads for which capacity is set aside. */
static void
add_blocking_heads(struct sched *sched, const struct queue *queue, struct wait_reason *reason)
{
    WAIT_ADD(reason, WAIT_NO_LONGER_FITS);
    VEC_FOR_EACH (item, &queue->node.tree->queues) {
        struct queue *other = *item;
        const struct shape *head =
            other->cycle.blocked_head && other != queue ? pending_queue_head(sched, other) : NULL;
        if (head && other->spec->reclaim != PREEMPT_ANY &&
            shape_park_reason(head) != PARK_SET_ASIDE) {
            add_workload(reason, WAIT_SET_ASIDE, shape_front(head));
        }
    }
}

static void
add_reservation_time(const struct queue *queue, struct wait_reason *reason)
{
    usec_t time = queue->cycle.reserved_until;
    if (queue->spec->backfill && queue->cycle.backfilled == queue->node.tree->retry.id) {
        WAIT_ADD(reason, time == USEC_NEVER ? WAIT_RESERVED_UNDATED : WAIT_RESERVED_FOR,
                 .amounts = {time});
    }
}

static void
add_shortage(struct sched *sched, struct sched_entry *entry, usec_t now,
             struct rejections *rejections, struct wait_reason *reason)
{
    add_rejections(entry->workload.demand, rejections, reason);
    VEC_FOR_EACH (item, &rejections->caps) {
        const struct flavor_quota *cap = *item;
        WAIT_ADD(reason, WAIT_COHORT_MAXIMUM, cap->resource,
                 .names = {cap->node->name, cap->flavor},
                 .amounts = {narrow(cap->maximum), narrow(cap->used[LEDGER_PLANNED])});
    }
    add_others(sched, entry_tree(entry), rejections, reason);
    if (sched->scratch.trial.protected_until != USEC_NEVER) {
        add_min_runtime(sched, entry, now, reason);
    }
}

/* The victim whose return 'head' awaits before it may preempt, or NULL. */
static const struct allocation *
victim_before_head(struct sched *sched, const struct shape *head, usec_t now)
{
    const struct allocation *victim = claims_victim_ahead(sched, shape_front(head));
    if (!victim || head->state != SHAPE_READY) {
        return NULL;
    }
    nomination_make(sched, shape_front(head), &(struct nomination_options){.now = now},
                    &sched->scratch.trial);
    return sched->scratch.trial.outcome == OUTCOME_PREEMPTS ? victim : NULL;
}

static void
explain_waiting(struct sched *sched, struct sched_entry *entry, usec_t now,
                struct rejections *rejections, struct wait_reason *reason)
{
    const struct shape *shape = entry->shape;
    struct queue *queue = shape_queue(shape);
    /* A cycle tries only the oldest workload of a shape, so its outcome holds for the others. */
    nomination_make(sched, shape_front(shape),
                    &(struct nomination_options){.now = now, .rejections = rejections},
                    &sched->scratch.trial);
    bool could_start = sched->scratch.trial.outcome >= OUTCOME_PREEMPTS;
    if (!could_start) {
        add_shortage(sched, entry, now, rejections, reason);
    } else if (!limits_allow_any(sched, entry, reason)) {
        return;
    }

    bool has_head = queue_blocks(queue) && shape->unreservable != queue->node.tree->retry.id;
    const struct shape *head = has_head ? pending_queue_head(sched, queue) : NULL;
    const struct allocation *victim = head ? victim_before_head(sched, head, now) : NULL;
    if (victim) {
        WAIT_ADD(reason, WAIT_BEHIND_VICTIM, .names = {queue->node.name});
        add_workload(reason, WAIT_BEHIND_VICTIM, victim->entry);
    } else if (could_start && claims_pause(sched, head ? shape_front(head) : entry)) {
        WAIT_ADD(reason, WAIT_VICTIMS_RETURN);
    } else if (head && shape_front(head) != entry) {
        /* A head that time has put first is tried only if it could start. */
        if (head->state == SHAPE_READY && !shape_is_parked(head, queue) && could_start &&
            list_is_linked(&queue->node.tree->busy_link)) {
            return;
        }
        enum wait_cause cause = queue->spec->backfill ? WAIT_BEHIND_RESERVATION : WAIT_BEHIND_HEAD;
        WAIT_ADD(reason, cause, .names = {queue->node.name});
        add_workload(reason, cause, shape_front(head));
        add_reservation_time(queue, reason);
    } else if (head && !could_start && queue->spec->backfill) {
        WAIT_ADD(reason, WAIT_HAS_RESERVATION);
        add_reservation_time(queue, reason);
    } else if (could_start && shape_park_reason(shape) == PARK_SET_ASIDE &&
               shape_is_parked(shape, queue)) {
        add_blocking_heads(sched, queue, reason);
    }
}

void
sched_wait_reason(struct sched *sched, const struct sched_entry *const_entry, usec_t now,
                  struct wait_reason *reason)
{
    struct sched_entry *entry = (struct sched_entry *) const_entry;
    if (!entry->shape || entry->workload.held) {
        return;
    }
    sched_refresh(sched);
    if (entry->shape->request->inadmissible) {
        explain_inadmissible(sched, entry->shape->request, reason);
        return;
    }

    if (!entry->claimant && limits_refuse(sched, entry, reason)) {
        return;
    }

    struct rejections rejections = {0};
    claims_measure_gaps(entry_tree(entry));
    if (entry->claimant) {
        explain_claimant(sched, entry, &rejections, reason);
    } else {
        explain_waiting(sched, entry, now, &rejections, reason);
    }
    if (!reason->n) {
        mark_wait_unreported(sched, entry); /* In case the pass finds that it waits after all. */
    }
    rejections_destroy(&rejections);
}

const char *
sched_explain(struct sched *sched, const struct sched_entry *entry, usec_t now, struct buf *message)
{
    struct wait_reason reason = {0};
    sched_wait_reason(sched, entry, now, &reason);
    const char *condition_reason = wait_reason_print(&reason, message);
    wait_reason_destroy(&reason);
    return condition_reason;
}
