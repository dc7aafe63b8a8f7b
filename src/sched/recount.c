/* Checking every running total against the workloads that it sums. */
#include "usher/sched/view.h"

#include "holding.h"
#include "local.h"
#include "notify.h"
#include "plan.h"
#include "tree.h"

/* Stores the right value in a total of any type, and counts it in 'n' if that was a repair. */
#define REPAIR(n, total, right) ((n) += (total) != (right), (total) = (right))

enum tally {
    TALLY_HELD,
    TALLY_PLANNED,
    TALLY_ADMITTED,
    N_TALLIES,
};

static bool
counts_in(const struct holding *holding, enum tally tally)
{
    return tally == TALLY_HELD      ? !holding->is_claim
           : tally == TALLY_PLANNED ? !holding->claimed_by
                                    : holding->admitted;
}

/* Derives a holding's charges from its workload again. */
static size_t
recount_holding(struct sched *sched, struct holding *holding)
{
    size_t n = 0;
    sched->asked.n = 0;
    charges_of_holding(sched, holding, &sched->asked);
    VEC_FOR_EACH (charge, &holding->charges) {
        const struct charge *right = charges_find(&sched->asked, charge->cell);
        REPAIR(n, charge->amount, right ? right->amount : 0);
    }
    return n;
}

static size_t
recount_queue(struct sched *sched, struct queue *queue)
{
    size_t n = 0, n_reserving = 0, n_admitted = 0, n_pending = 0;
    VEC_FOR_EACH (holding, &queue->holdings) {
        n += recount_holding(sched, *holding);
        n_reserving += !(*holding)->is_claim;
        n_admitted += (*holding)->admitted;
    }
    VEC_FOR_EACH (shape, &queue->shapes) {
        n_pending += (*shape)->entries.n;
    }
    REPAIR(n, queue->n_reserving, n_reserving);
    REPAIR(n, queue->n_admitted, n_admitted);
    REPAIR(n, queue->n_pending, n_pending);

    for (enum tally tally = 0; tally < N_TALLIES; tally++) {
        VEC_FOR_EACH (holding, &queue->holdings) {
            VEC_FOR_EACH (charge, &(*holding)->charges) {
                charge->cell->extra += counts_in(*holding, tally) ? widen(charge->amount) : 0;
            }
        }
        VEC_FOR_EACH (item, &queue->member.cells) {
            struct cell *cell = *item;
            wide_t *total = tally == TALLY_ADMITTED ? &cell->admitted : &cell->used[tally];
            REPAIR(n, *total, cell->extra);
            cell->extra = 0;
        }
    }
    return n;
}

/* Compares with the children's totals, right or wrong: a rebuild derives it from repaired ones. */
static size_t
check_cohort(const struct member *cohort)
{
    size_t n = 0;
    for (int ledger = LEDGER_HELD; ledger <= LEDGER_PLANNED; ledger++) {
        VEC_FOR_EACH (child, &cohort->children) {
            VEC_FOR_EACH (cell, &(*child)->cells) {
                (*cell)->parent->extra += MAX((*cell)->used[ledger] - (*cell)->guaranteed, 0);
            }
        }
        VEC_FOR_EACH (cell, &cohort->cells) {
            n += (*cell)->used[ledger] != (*cell)->extra;
            (*cell)->extra = 0;
        }
    }
    return n;
}

static uint64_t
hash_local(const struct local *local)
{
    uint64_t hash = hash_add(hash_add(local->n_reserving, local->n_admitted), local->n_pending);
    VEC_FOR_EACH (usage, &local->usage) {
        hash += hash_add(hash_add((uintptr_t) usage->cell, (uint64_t) usage->reserved),
                         (uint64_t) usage->admitted);
    }
    return hash;
}

static size_t
recount_locals(struct sched *sched)
{
    uint64_t *before = xcalloc(table_count(&sched->locals), sizeof *before);
    size_t i = 0, n = 0, n_unready = 0;
    TABLE_FOR_EACH (struct local, local, &sched->locals) {
        before[i++] = hash_local(local);
        local->n_pending = local->n_reserving = local->n_admitted = local->usage.n = 0;
    }
    TABLE_FOR_EACH (struct shape, shape, &sched->shapes) {
        shape->plan->local->n_pending += shape->entries.n;
    }
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        VEC_FOR_EACH (holding, &queue->holdings) {
            if (!(*holding)->is_claim) {
                local_count((*holding)->local, *holding, 1);
                n_unready += !(*holding)->ready;
            }
        }
    }
    i = 0;
    TABLE_FOR_EACH (struct local, local, &sched->locals) {
        if (before[i++] != hash_local(local)) {
            notify_local(sched, local);
            n++;
        }
    }
    free(before);
    REPAIR(n, sched->n_unready, n_unready);
    return n;
}

size_t
sched_recount(struct sched *sched)
{
    size_t n = 0;
    sched_refresh(sched);
    TABLE_FOR_EACH (struct member, cohort, &sched->cohorts) {
        n += check_cohort(cohort);
    }
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        size_t wrong = recount_queue(sched, queue);
        if (wrong) {
            notify_member(sched, &queue->member);
        }
        n += wrong;
    }
    n += recount_locals(sched) + topo_recount(sched->topo);
    sched->stale |= n > 0;
    return n;
}
