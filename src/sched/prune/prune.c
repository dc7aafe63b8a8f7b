#include "prune.h"

#include "blocked_bound.h"
#include "head_cache.h"
#include "reason_cache.h"
#include "sched/assign/set_aside.h"
#include "sched/preempt/claim.h"
#include "sched/queue/head_order.h"
#include "sched/quota/ledger.h"
#include "skipped_heads.h"

/* The heads of all busy trees share a cycle's turns, so only a lone tree may leave heads out. */
static bool
may_prune(const struct sched *sched)
{
    return !sched->testing.exhaustive && sched->busy.next == sched->busy.prev;
}

const queue_vec *
prune_start_retry(struct sched *sched, struct cohort_tree *tree)
{
    tree->prune.check_failed = true;
    tree->prune.retries_all = !may_prune(sched) || !blocked_bound_holds(sched, tree);
    if (tree->prune.retries_all) {
        return &tree->queues;
    }
    reason_cache_list_stale(tree, &sched->prune.tried);
    return &sched->prune.tried;
}

void
prune_end_retry(struct sched *sched, struct cohort_tree *tree)
{
    reason_cache_record(sched, tree);
}

/* Whether a retry pass that has decided something can decide nothing more. */
static bool
check_all_blocked(struct sched *sched, struct cohort_tree *tree)
{
    if (!tree->retry.again || tree->prune.check_failed || sched->work < sched->prune.next_check) {
        return false;
    }
    size_t work = sched->work;
    bool all_blocked = may_prune(sched) && blocked_bound_holds(sched, tree);
    tree->prune.check_failed = !all_blocked;
    /* After a failed check, do twice its cost in normal work before the next.  That caps checks at
     * a third of a pass. */
    sched->prune.next_check = all_blocked ? 0 : sched->work + 2 * (sched->work - work);
    return all_blocked;
}

/* Leaves the heads unparked.  This retry pass has decided something, so another will park them. */
static void
end_retry_early(struct cohort_tree *tree)
{
    VEC_FOR_EACH (item, &tree->cycle.contenders) {
        struct queue_cycle *cycle = &(*item)->cycle;
        cycle->untried = cycle->blocked_head = cycle->contending = false;
    }
    tree->cycle.contenders.n = 0;
    tree->cycle.untried = false;
}

void
prune_start_cycle(struct sched *sched)
{
    bool prunes_heads = may_prune(sched) && sched->policy->fair_sharing;
    sched->prune.cached_tree = NULL;
    sched->prune.skipped.n = 0;
    LIST_FOR_EACH (link, &sched->busy) {
        struct cohort_tree *tree = CONTAINER_OF(link, struct cohort_tree, busy_link);
        if (prunes_heads && tree->prune.retries_all && list_is_empty(&tree->claimants)) {
            head_cache_review(sched, tree);
            sched->prune.cached_tree = tree;
        }
        tree->prune.retries_all = false;
        if (tree->retry.again && !tree->prune.check_failed && tree->cycle.contenders.n) {
            claims_measure_gaps(tree);
            if (check_all_blocked(sched, tree)) {
                end_retry_early(tree);
            }
        }
        if (prunes_heads) {
            skipped_heads_find(sched, tree);
        }
    }
}

void
prune_count_head(struct sched *sched, struct queue *queue, int sign)
{
    if (sign > 0 && !queue->node.prune.head_cached) {
        queue->prune.affects_others = head_affects_others(queue);
    }
    sched->prune.n_deciders +=
        sign * (queue->head.outcome >= OUTCOME_PREEMPTS || queue->spec->backfill);
    sched->prune.affects_others += sign * queue->prune.affects_others;
}

/* If every head is blocked, their order changes only what they set aside from each other. */
bool
prune_order_matters(const struct sched *sched)
{
    return sched->testing.exhaustive ||
           (sched->prune.n_deciders && sched->prune.affects_others >= ORDER_MATTERS);
}

const queue_vec *
prune_park_skipped(struct sched *sched)
{
    sched->prune.n_deciders = sched->prune.affects_others = 0;
    VEC_FOR_EACH (queue, &sched->cycle.heads) {
        prune_count_head(sched, *queue, 1);
    }
    if (skipped_heads_park(sched, prune_order_matters(sched))) {
        sched->prune.cached_tree = NULL; /* The cached order would include the parked heads. */
    }
    VEC_FOR_EACH (queue, &sched->prune.skipped) {
        (*queue)->prune.affects_others = 0;
    }
    return &sched->prune.skipped;
}

void
prune_order_heads(struct sched *sched)
{
    if (sched->prune.cached_tree) {
        head_cache_rank(sched, sched->prune.cached_tree);
    } else {
        head_order_start(sched);
    }
}

bool
prune_ends_cycle(struct sched *sched, const struct queue *next)
{
    /* The bound needs the gaps of claims, which are measured only between cycles. */
    struct cohort_tree *tree = next->node.tree;
    if (!tree->cycle.n_decisions || tree->prune.check_failed || !list_is_empty(&tree->claimants) ||
        (next->head.outcome == OUTCOME_FITS && charges_fit(&next->head.charges, LEDGER_PLANNED))) {
        return false;
    }
    set_aside_apply(sched, tree, -1);
    bool blocked = check_all_blocked(sched, tree);

    /* The remaining heads were nominated before this cycle's decisions, and must be refuted too.
     * Outside 'tried', the bound shows that no flavors fit, so only preemptions need that. */
    for (size_t i = 0; blocked && i < sched->prune.tried.n; i++) {
        struct queue *queue = sched->prune.tried.items[i];
        blocked = !queue->cycle.contending || !queue->cycle.has_turn ||
                  blocked_bound_refutes(sched, &queue->head);
    }
    for (size_t i = 0; blocked && i < sched->cycle.heads.n; i++) {
        struct queue *queue = sched->cycle.heads.items[i];
        blocked = !queue->cycle.has_turn || queue->head.outcome != OUTCOME_PREEMPTS ||
                  blocked_bound_refutes(sched, &queue->head);
    }
    tree->prune.check_failed |= !blocked && !sched->prune.next_check;
    set_aside_apply(sched, tree, 1);
    if (blocked) {
        end_retry_early(tree);
    }
    return blocked;
}
