#include "cycle.h"

#include "backfill.h"
#include "decide.h"
#include "sched/preempt/claim.h"
#include "sched/prune/blocked_bound.h"
#include "sched/prune/head_cache.h"
#include "sched/prune/skipped_heads.h"
#include "sched/queue/head_order.h"
#include "sched/queue/pending_queue.h"
#include "sched/queue/quota_request.h"
#include "sched/quota/cohort_tree.h"
#include "sched/state/marks.h"

/* Returns the shape that 'queue' fields, if any, and closes it if there is nothing new to try. */
static struct shape *
find_head(struct queue *queue)
{
    struct shape *shape = queue->open || queue->blocked_head ? pending_queue_head(queue) : NULL;
    if (shape && shape->state == SHAPE_READY &&
        (queue->blocked_head || !shape_is_parked(shape, queue))) {
        return shape;
    }
    queue->open = queue->blocked_head = false;
    return NULL;
}

static bool
take_head(struct queue *queue)
{
    struct shape *shape = find_head(queue);
    node_invalidate_head(&queue->node);
    if (shape && queue->head.entry != shape_front(shape)) {
        queue->n_resumes = 0;
        queue->head.entry = shape_front(shape);
    }
    return shape;
}

/* Ends a sweep that can decide nothing more.  It has decided something, so another follows, which
 * parks what this one has not. */
static void
end_retry_early(struct cohort_tree *tree)
{
    VEC_FOR_EACH (queue, &tree->contenders) {
        (*queue)->open = (*queue)->blocked_head = (*queue)->contending = false;
    }
    tree->contenders.n = 0;
    tree->open = false;
}

static bool
check_all_blocked(struct sched *sched, struct cohort_tree *tree)
{
    if (!tree->retry_again || tree->check_failed || sched->work < sched->next_check) {
        return false;
    }
    size_t work = sched->work;
    bool all_blocked = blocked_bound_holds(sched, tree);
    tree->check_failed = !all_blocked;

    /* Looking in vain gets no more than a third of the time. */
    sched->next_check = all_blocked ? 0 : sched->work + 2 * (sched->work - work);
    return all_blocked;
}

/* Gives a queue a turn in this round, if it has a head. */
static bool
add_head(struct sched *sched, struct queue *queue, bool head_cached)
{
    bool skipped = queue->skipped;
    queue->skipped = false;
    queue->contending = skipped ? find_head(queue) != NULL
                                : (head_cached && queue->node.head_cached) || take_head(queue);
    if (queue->contending) {
        queue->has_turn = true;
        VEC_PUSH(skipped ? &sched->skipped_heads : &sched->heads, queue);
    }
    return queue->contending;
}

/* Lists the heads of a realm, unless all that it has have been tried. */
static void
gather_heads(struct sched *sched, struct cohort_tree *tree, bool head_cached)
{
    size_t first = sched->heads.n, n = 0;
    tree->open = false;
    if (tree->retry_again && !tree->check_failed && tree->contenders.n) {
        claims_measure_gaps(tree);
        if (check_all_blocked(sched, tree)) {
            end_retry_early(tree);
        }
    }
    skipped_heads_find(sched, tree, head_cached);
    VEC_FOR_EACH (item, &tree->contenders) {
        struct queue *queue = *item;
        if (add_head(sched, queue, head_cached)) {
            tree->contenders.items[n++] = queue;
            tree->open |= queue->open;
        }
    }
    tree->contenders.n = n;
    tree->n_decisions = 0;
    tree->has_transient = false;
    if (tree->open) {
        claims_measure_gaps(tree);
    } else {
        sched->heads.n = first;
    }
}

static void
nominate(struct sched *sched, struct queue *queue, bool no_preemption)
{
    struct nomination_options options = {
        .now = sched->now,
        .starts = queue->n_resumes ? &queue->cursor : NULL,
        .no_preemption = no_preemption,
    };
    nomination_make(sched, queue->head.entry, &options, &queue->head);
    tree_wake_at(sched, queue->node.tree, queue->head.protected_until);
    queue->affects_others = head_affects_others(queue);
}

/* Keeps later heads of this round from what a blocked head is waiting for, unless it could take
 * that back from them in any case. */
static void
set_aside_for_head(struct sched *sched, struct queue *queue)
{
    const struct nomination *head = &queue->head;
    struct cohort_tree *tree = queue->node.tree;
    if (queue->spec->reclaim == PREEMPT_ANY) {
        return;
    }
    VEC_FOR_EACH (charge, &head->charges) {
        struct flavor_quota *fq = charge->fq;
        wide_t limit = (head->level ? fq->maximum : fq->quota) - fq->used[LEDGER_PLANNED];
        int64_t amount = MIN(charge->amount, narrow(limit));
        if (amount > 0) {
            VEC_PUSH(&tree->set_aside, (struct charge){fq, amount, false});
            ledger_add(fq, LEDGER_PLANNED, widen(amount));
        }
    }
    if (head->entry->shape->request->placed && tree->contenders.n > 1) {
        const struct admission *admission = nomination_admission(sched, head, true);
        if (admission) {
            VEC_PUSH(&tree->set_aside_nodes,
                     topo_add_charge(sched->topo, admission, head->entry->workload.demand));
        }
        rc_unref(admission);
    }
    tree->has_transient |= !queue_blocks(queue);
}

static void
set_aside_apply(struct sched *sched, const struct cohort_tree *tree, int sign)
{
    charges_apply(&tree->set_aside, LEDGER_PLANNED, sign);
    VEC_FOR_EACH (node_charge, &tree->set_aside_nodes) {
        (sign > 0 ? topo_restore : topo_lift)(sched->topo, *node_charge);
    }
}

static void
set_aside_release(struct sched *sched, struct cohort_tree *tree)
{
    set_aside_apply(sched, tree, -1);
    VEC_FOR_EACH (node_charge, &tree->set_aside_nodes) {
        topo_remove_charge(sched->topo, *node_charge);
    }
    tree->set_aside.n = tree->set_aside_nodes.n = 0;
}

static void
park(struct sched *sched, struct queue *queue, enum park_reason kind, uint64_t detail)
{
    struct shape *shape = queue->head.entry->shape;
    shape->parked = queue->node.tree->retry;
    mark_park_reason(sched, shape, kind, detail);
    queue->n_resumes = 0;
    if (queue_blocks(queue) && shape->unreservable != shape->parked) {
        queue->open = false;
        queue->blocked_head = queue->head.outcome != OUTCOME_NO_FIT;
    }
}

/* For a head that cannot start with the flavors that it has: it goes on to those that its scan did
 * not reach, or else is parked. */
static void
resume_or_park(struct sched *sched, struct queue *queue)
{
    const struct nomination *head = &queue->head;
    if (head->resume.n && queue->n_resumes < MAX_RESUMES &&
        !shape_is_parked(head->entry->shape, queue)) {
        flavors_copy(&queue->cursor, &head->resume);
        queue->n_resumes++;
        queue->node.tree->has_transient |= head->outcome < OUTCOME_PREEMPTS;
        queue->met_set_aside =
            (queue->n_resumes > 1 && queue->met_set_aside) || head->outcome >= OUTCOME_PREEMPTS;
    } else if (head->outcome >= OUTCOME_PREEMPTS || (queue->n_resumes && queue->met_set_aside)) {
        park(sched, queue, PARK_SET_ASIDE, 0);
    } else if (head->protected_until != USEC_NEVER) {
        park(sched, queue, PARK_MIN_RUNTIME, (uint64_t) head->protected_until);
    } else {
        park(sched, queue, PARK_SHORT, head->shortage);
    }
}

static bool
try_preemption(struct sched *sched, struct queue *queue)
{
    struct cohort_tree *tree = queue->node.tree;
    if (tree->n_decisions) {
        /* The victims may be gone, or no longer be the right ones. */
        set_aside_apply(sched, tree, -1);
        nomination_search(sched, &queue->head, sched->now);
        set_aside_apply(sched, tree, 1);
    }
    return queue->head.outcome == OUTCOME_PREEMPTS && decide_preemption(sched, &queue->head);
}

/* Returns true if another workload was admitted in place of the blocked head. */
static bool
try_backfill(struct sched *sched, struct queue *queue)
{
    struct cohort_tree *tree = queue->node.tree;
    if (!queue->spec->backfill || queue->backfilled == tree->retry) {
        return false;
    }
    struct backfill_reservation reservation;
    set_aside_apply(sched, tree, -1);
    bool reserved = reservation_make(sched, queue->head.entry, &reservation);
    set_aside_apply(sched, tree, 1);
    bool admitted = reserved && reservation_backfill(&reservation);
    if (admitted) {
        tree->n_decisions++;
        tree->has_transient = queue->open = true;
        queue->n_resumes = 0;
    } else if (reserved) {
        queue->backfilled = tree->retry;
        queue->reserved_until = reservation.time;
    } else {
        queue->head.entry->shape->unreservable = tree->retry;
    }
    reservation_destroy(&reservation);
    return admitted;
}

static void
handle_blocked_head(struct sched *sched, struct queue *queue)
{
    if (try_backfill(sched, queue)) {
        return;
    }
    if (queue->head.outcome != OUTCOME_NO_FIT &&
        queue->head.entry->shape->unreservable != queue->node.tree->retry) {
        set_aside_for_head(sched, queue);
    }
    resume_or_park(sched, queue);
}

static void
handle_head(struct sched *sched, struct queue *queue)
{
    struct cohort_tree *tree = queue->node.tree;
    enum nomination_outcome outcome = queue->head.outcome;
    usec_t pause = outcome < OUTCOME_PREEMPTS ? 0 : claims_pause(sched, queue->head.entry);
    if (pause) {
        tree_wake_at(sched, tree, pause);
        queue->open = queue->blocked_head = false;
    } else if (outcome < OUTCOME_PREEMPTS) {
        handle_blocked_head(sched, queue);
    } else if (outcome == OUTCOME_FITS && sched_blocks_admission(sched)) {
        sched->was_blocked = true;
        park(sched, queue, PARK_PODS_READY, 0);
        queue->open = queue->blocked_head = false;
    } else if (outcome == OUTCOME_FITS ? decide_admission(sched, &queue->head)
                                       : try_preemption(sched, queue)) {
        tree->n_decisions++;
        tree->has_transient = true;
        queue->n_resumes = 0;
        queue->blocked_head = false;
    } else if (tree->has_transient) {
        queue->n_resumes = tree->n_decisions ? 0 : queue->n_resumes;
        queue->open = true;
    } else {
        /* Only a blocked StrictFIFO head is in the way, and will be again in the next round. */
        resume_or_park(sched, queue);
    }
}

/* Replaces a head that was just admitted by the next of its queue, if that fits as things are. */
static bool
take_next_head(struct sched *sched, struct queue *queue)
{
    if (!take_head(queue)) {
        return false;
    }
    set_aside_apply(sched, queue->node.tree, -1);
    nominate(sched, queue, false);
    set_aside_apply(sched, queue->node.tree, 1);
    return queue->head.outcome == OUTCOME_FITS;
}

/* Whether neither the heads that remain in this round nor any later ones can start. */
static bool
is_rest_of_cycle_blocked(struct sched *sched, struct cohort_tree *tree)
{
    /* What is kept for claims is measured only between rounds. */
    if (!tree->n_decisions || tree->check_failed || !list_is_empty(&tree->claimants)) {
        return false;
    }
    set_aside_apply(sched, tree, -1);
    bool blocked = check_all_blocked(sched, tree);

    /* These proposals are from before the decision.  One that fitted needs a look only if its queue
     * was in doubt, since otherwise no choice of flavors fits. */
    for (size_t i = 0; blocked && i < sched->tried.n; i++) {
        struct queue *queue = sched->tried.items[i];
        blocked =
            !queue->contending || !queue->has_turn || blocked_bound_refutes(sched, &queue->head);
    }
    for (size_t i = 0; blocked && i < sched->heads.n; i++) {
        struct queue *queue = sched->heads.items[i];
        blocked = !queue->has_turn || queue->head.outcome != OUTCOME_PREEMPTS ||
                  blocked_bound_refutes(sched, &queue->head);
    }
    tree->check_failed |= !blocked && !sched->next_check;
    set_aside_apply(sched, tree, 1);
    return blocked;
}

static bool
may_decide(const struct queue *queue)
{
    return queue->head.outcome >= OUTCOME_PREEMPTS || queue->spec->backfill;
}

/* Of the heads that are yet to be handled. */
struct head_counts {
    int n_deciders, affects_others;
};

static void
count_head(struct head_counts *counts, const struct queue *queue, int sign)
{
    counts->n_deciders += sign * may_decide(queue);
    counts->affects_others += sign * queue->affects_others;
}

/* The order of heads that are all blocked bears only on what they keep from each other. */
static bool
needs_order(const struct sched *sched, struct head_counts counts)
{
    return sched->exhaustive || (counts.n_deciders && counts.affects_others >= ORDER_MATTERS);
}

static void
handle_in_any_order(struct sched *sched)
{
    VEC_FOR_EACH (queue, &sched->heads) {
        if ((*queue)->has_turn) {
            handle_head(sched, *queue);
        }
    }
}

/* One head each would split what comes free at one moment evenly, whatever the weights.  So with
 * usage history a queue goes on for as long as it has the lowest share.  Heads that the round does
 * not reach stay open for the next. */
static void
handle_heads(struct sched *sched, struct head_counts counts)
{
    size_t turns_left = sched->heads.n;
    for (struct queue *queue; turns_left && (queue = head_order_first(sched));) {
        size_t n_admissions = sched->n_admissions;
        struct cohort_tree *tree = queue->node.tree;
        bool fits = queue->head.outcome == OUTCOME_FITS &&
                    charges_fit(&queue->head.charges, LEDGER_PLANNED);
        if (!fits && is_rest_of_cycle_blocked(sched, tree)) {
            end_retry_early(tree);
            return;
        }
        if (!needs_order(sched, counts)) {
            handle_in_any_order(sched);
            return;
        }
        count_head(&counts, queue, -1);
        handle_head(sched, queue);
        bool stays = sched->history && queue->node.parent && sched->n_admissions > n_admissions &&
                     queue->head.outcome == OUTCOME_FITS && take_next_head(sched, queue);
        turns_left -= stays;
        count_head(&counts, queue, stays);
        queue->has_turn = stays;
        head_order_advance(sched, stays);
    }
}

static struct head_counts
nominate_heads(struct sched *sched)
{
    struct head_counts counts = {0};
    VEC_FOR_EACH (queue, &sched->heads) {
        if (!(*queue)->node.head_cached) {
            nominate(sched, *queue, false);
        }
        count_head(&counts, *queue, 1);
    }
    return counts;
}

/* Makes heads of the onlookers that remain.  They are known to have no victims, and no stake. */
static void
nominate_skipped(struct sched *sched)
{
    VEC_FOR_EACH (queue, &sched->skipped_heads) {
        take_head(*queue);
        nominate(sched, *queue, true);
        VEC_PUSH(&sched->heads, *queue);
    }
}

void
cycle_run(struct sched *sched)
{
    struct cohort_tree *head_cached = NULL;
    sched->heads.n = sched->skipped_heads.n = 0;
    LIST_FOR_EACH (link, &sched->busy) {
        struct cohort_tree *tree = CONTAINER_OF(link, struct cohort_tree, busy_link);
        head_cached = tree->all_open && head_cache_review(sched, tree) ? tree : NULL;
        tree->all_open = false;
        gather_heads(sched, tree, head_cached);
    }
    sched->n_tried += sched->heads.n + sched->skipped_heads.n;
    struct head_counts counts = nominate_heads(sched);
    if (skipped_heads_park(sched, needs_order(sched, counts))) {
        head_cached = NULL; /* A lineup has a place for every head. */
    }
    nominate_skipped(sched);
    if (!needs_order(sched, counts)) {
        handle_in_any_order(sched);
    } else {
        head_cached ? head_cache_rank(sched, head_cached) : head_order_start(sched);
        handle_heads(sched, counts);
    }
    LIST_FOR_EACH (link, &sched->busy) {
        set_aside_release(sched, CONTAINER_OF(link, struct cohort_tree, busy_link));
    }
}
