/* Checks every running total against the workloads that it sums, and repairs it. */
#include "usher/sched/view.h"

#include "objects.h"
#include "sched/limits/limit_table.h"
#include "sched/queue/allocation.h"
#include "sched/queue/local_queue.h"
#include "sched/quota/ledger.h"
#include "sched/quota/quota_request.h"
#include "sched/reservations/tally.h"
#include "sched/state/marks.h"

/* Stores the right value in a total of any type, and counts it in 'n' if that was a repair. */
#define REPAIR(n, total, right) ((n) += (total) != (right), (total) = (right))

enum usage_total {
    TOTAL_HELD,
    TOTAL_PLANNED,
    TOTAL_ADMITTED,
    N_TOTALS,
};

static bool
counts_in(const struct allocation *allocation, enum usage_total kind)
{
    return kind == TOTAL_HELD      ? !allocation->is_claim
           : kind == TOTAL_PLANNED ? !allocation->claimed_by
                                   : allocation->admitted;
}

/* Derives an allocation's charges from its workload again. */
static size_t
recount_allocation(struct sched *sched, struct allocation *allocation)
{
    size_t n = 0;
    sched->scratch.probe_charges.n = 0;
    charges_of_allocation(sched, allocation, &sched->scratch.probe_charges);
    VEC_FOR_EACH (charge, &allocation->charges) {
        const struct charge *right = charges_find(&sched->scratch.probe_charges, charge->fq);
        REPAIR(n, charge->amount, right ? right->amount : 0);
    }
    return n;
}

static size_t
recount_queue(struct sched *sched, struct queue *queue)
{
    size_t n = 0, n_reserving = 0, n_admitted = 0, n_pending = 0;
    VEC_FOR_EACH (allocation, &queue->allocations) {
        n += recount_allocation(sched, *allocation);
        n_reserving += !(*allocation)->is_claim;
        n_admitted += (*allocation)->admitted;
    }
    VEC_FOR_EACH (shape, &queue->pending.shapes) {
        n_pending += (*shape)->entries.n;
    }
    REPAIR(n, queue->n_reserving, n_reserving);
    REPAIR(n, queue->n_admitted, n_admitted);
    REPAIR(n, queue->n_pending, n_pending);

    for (enum usage_total kind = 0; kind < N_TOTALS; kind++) {
        VEC_FOR_EACH (allocation, &queue->allocations) {
            VEC_FOR_EACH (charge, &(*allocation)->charges) {
                charge->fq->scratch += counts_in(*allocation, kind) ? widen(charge->amount) : 0;
            }
        }
        VEC_FOR_EACH (item, &queue->node.quotas) {
            struct flavor_quota *fq = *item;
            wide_t *total = kind == TOTAL_ADMITTED ? &fq->admitted : &fq->used[kind];
            REPAIR(n, *total, fq->scratch);
            fq->scratch = 0;
        }
    }
    return n;
}

/* Checks a cohort against its children's totals before those are repaired.  A mismatch is only
 * counted, since the rebuild that follows derives the cohort's totals again. */
static size_t
check_cohort(const struct quota_node *cohort)
{
    size_t n = 0;
    for (int ledger = LEDGER_HELD; ledger <= LEDGER_PLANNED; ledger++) {
        VEC_FOR_EACH (child, &cohort->children) {
            VEC_FOR_EACH (fq, &(*child)->quotas) {
                (*fq)->parent->scratch += MAX((*fq)->used[ledger] - (*fq)->guaranteed, 0);
            }
        }
        VEC_FOR_EACH (fq, &cohort->quotas) {
            n += (*fq)->used[ledger] != (*fq)->scratch;
            (*fq)->scratch = 0;
        }
    }
    return n;
}

static uint64_t
hash_local_queue(const struct local_queue_state *local_queue)
{
    uint64_t hash = hash_add(hash_add(local_queue->n_reserving, local_queue->n_admitted),
                             local_queue->n_pending);
    VEC_FOR_EACH (usage, &local_queue->usage) {
        hash += hash_add(hash_add((uintptr_t) usage->fq, (uint64_t) usage->reserved),
                         (uint64_t) usage->admitted);
    }
    return hash;
}

static size_t
recount_local_queues(struct sched *sched)
{
    uint64_t *before = xcalloc(table_count(&sched->local_queues), sizeof *before);
    size_t i = 0, n = 0, n_unready = 0;
    TABLE_FOR_EACH (struct local_queue_state, local_queue, &sched->local_queues) {
        before[i++] = hash_local_queue(local_queue);
        local_queue->n_pending = local_queue->n_reserving = local_queue->n_admitted =
            local_queue->usage.n = 0;
    }
    TABLE_FOR_EACH (struct shape, shape, &sched->shapes) {
        shape->request->local_queue->n_pending += shape->entries.n;
    }
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        VEC_FOR_EACH (allocation, &queue->allocations) {
            if (!(*allocation)->is_claim) {
                local_queue_count((*allocation)->local_queue, *allocation, 1);
                n_unready += !(*allocation)->ready;
            }
        }
    }
    i = 0;
    TABLE_FOR_EACH (struct local_queue_state, local_queue, &sched->local_queues) {
        if (before[i++] != hash_local_queue(local_queue)) {
            mark_local_queue_changed(sched, local_queue);
            n++;
        }
    }
    free(before);
    REPAIR(n, sched->limits.n_unready, n_unready);
    return n;
}

size_t
sched_recount(struct sched *sched)
{
    size_t n = 0;
    sched_refresh(sched);
    n += tallies_recount(sched);
    TABLE_FOR_EACH (struct quota_node, cohort, &sched->cohorts) {
        n += check_cohort(cohort);
    }
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        size_t wrong = recount_queue(sched, queue);
        if (wrong) {
            mark_node_changed(sched, &queue->node);
        }
        n += wrong;
    }
    n += recount_local_queues(sched) + limits_recount(sched) + topo_recount(sched->topo);
    sched->stale |= n > 0;
    return n;
}
