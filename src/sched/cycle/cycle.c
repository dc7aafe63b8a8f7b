#include "cycle.h"

#include "backfill.h"
#include "decide.h"
#include "limited_heads.h"
#include "sched/assign/nomination.h"
#include "sched/assign/set_aside.h"
#include "sched/limits/limit_table.h"
#include "sched/preempt/claim.h"
#include "sched/prune/prune.h"
#include "sched/queue/head_order.h"
#include "sched/queue/pending_queue.h"
#include "sched/queue/queue_head.h"
#include "sched/queue/shape_groups.h"
#include "sched/state/marks.h"

/* Returns the shape whose oldest workload is the head of 'queue' in this cycle.  If there is none
 * to try, returns NULL, and the queue stays out of cycles until it is woken. */
static struct shape *
find_head(struct sched *sched, struct queue *queue)
{
    if (queue->order.holder && !queue_holder_shape(sched, queue)) {
        pending_queue_set_holder(sched, queue, NULL);
    }
    struct shape *shape =
        queue->cycle.untried || queue->cycle.blocked_head ? pending_queue_head(sched, queue) : NULL;
    if (shape && shape->state == SHAPE_READY &&
        (queue->cycle.blocked_head || !shape_is_parked(shape, queue))) {
        return shape;
    }
    queue->cycle.untried = queue->cycle.blocked_head = false;
    return NULL;
}

static bool
take_head(struct sched *sched, struct queue *queue)
{
    struct shape *shape = find_head(sched, queue);
    node_invalidate_head(&queue->node);
    if (shape && queue->head.entry != shape_front(shape)) {
        queue->cycle.n_resumes = 0;
        queue->head.entry = shape_front(shape);
    }
    return shape;
}

/* Gives 'queue' a turn in this cycle, if it has a head. */
static bool
add_head(struct sched *sched, struct queue *queue)
{
    bool skipped = prune_take_skip(queue);
    queue->cycle.contending = skipped
                                  ? find_head(sched, queue) != NULL
                                  : prune_head_is_cached(sched, queue) || take_head(sched, queue);
    if (queue->cycle.contending) {
        queue->cycle.has_turn = true;
        VEC_PUSH(skipped ? &sched->prune.skipped : &sched->cycle.heads, queue);
    }
    return queue->cycle.contending;
}

/* Lists the heads of 'tree', unless all of them have been tried already. */
static void
gather_heads(struct sched *sched, struct cohort_tree *tree)
{
    size_t first = sched->cycle.heads.n, n = 0;
    tree->cycle.untried = false;
    VEC_FOR_EACH (item, &tree->cycle.contenders) {
        struct queue *queue = *item;
        if (add_head(sched, queue)) {
            tree->cycle.contenders.items[n++] = queue;
            tree->cycle.untried |= queue->cycle.untried;
        }
    }
    tree->cycle.contenders.n = n;
    tree->cycle.n_decisions = 0;
    tree->cycle.has_transient = false;
    if (tree->cycle.untried) {
        sched->pass.n_tried += n;
        claims_measure_gaps(tree);
    } else {
        sched->cycle.heads.n = first;
    }
}

static void
nominate(struct sched *sched, struct queue *queue, bool no_preemption)
{
    struct nomination_options options = {
        .now = sched->now,
        .starts = queue->cycle.n_resumes ? &queue->cycle.cursor : NULL,
        .no_preemption = no_preemption,
    };
    nomination_make(sched, queue->head.entry, &options, &queue->head);
    tree_wake_at(sched, queue->node.tree, queue->head.protected_until);
}

static void
park(struct sched *sched, struct queue *queue, enum park_reason reason, uint64_t detail)
{
    struct shape *shape = queue->head.entry->shape;
    shape_park(queue, shape);
    mark_park_reason(sched, queue, shape, reason, detail);
    if (shape->group) {
        shape->group->code = shape->code;
    }
    queue->cycle.n_resumes = 0;
    if (reason == PARK_SET_ASIDE) {
        queue->node.tree->order.set_aside_pass = shape->parked;
    }
    if (queue_blocks(queue) && head_gives_way_to(sched, shape)) {
        queue->cycle.untried = queue->node.tree->cycle.has_transient = true;
        queue->cycle.blocked_head = false;
    } else if (queue_blocks(queue) && shape->unreservable != shape->parked) {
        queue->cycle.untried = false;
        queue->cycle.blocked_head = queue->head.outcome != OUTCOME_NO_FIT;
        limited_heads_note(sched, queue, shape);
    }
}

/* A head that cannot start with its nominated flavors goes on, in the next cycle, to the flavors
 * that its scan did not reach.  If there are none, its shape is parked. */
static void
resume_or_park(struct sched *sched, struct queue *queue)
{
    const struct nomination *head = &queue->head;
    if (head->resume.n && queue->cycle.n_resumes < MAX_RESUMES &&
        !shape_is_parked(head->entry->shape, queue)) {
        flavors_copy(&queue->cycle.cursor, &head->resume);
        queue->cycle.n_resumes++;
        queue->node.tree->cycle.has_transient |= head->outcome < OUTCOME_PREEMPTS;
        queue->cycle.met_set_aside = (queue->cycle.n_resumes > 1 && queue->cycle.met_set_aside) ||
                                     head->outcome >= OUTCOME_PREEMPTS;
    } else if (head->outcome >= OUTCOME_PREEMPTS ||
               (queue->cycle.n_resumes && queue->cycle.met_set_aside)) {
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
    if (tree->cycle.n_decisions) {
        /* An earlier decision in this cycle may have taken or changed the victims. */
        set_aside_apply(sched, tree, -1);
        nomination_search(sched, &queue->head, sched->now);
        set_aside_apply(sched, tree, 1);
    }
    return queue->head.outcome == OUTCOME_PREEMPTS && decide_preemption(sched, &queue->head);
}

/* Makes the head the holder of the reservation, unless it leads only while a victim stops. */
static void
keep_reservation(struct sched *sched, struct queue *queue)
{
    if (!claims_victim_ahead(sched, queue->head.entry) && !queue->head.entry->slot) {
        pending_queue_set_holder(sched, queue, queue->head.entry);
    }
}

/* Returns true if another workload was admitted in place of the blocked head. */
static bool
try_backfill(struct sched *sched, struct queue *queue)
{
    struct cohort_tree *tree = queue->node.tree;
    if (!queue->spec->backfill || queue->cycle.backfilled == tree->retry.id ||
        head_gives_way_to(sched, queue->head.entry->shape)) {
        return false;
    }
    struct backfill_reservation reservation;
    set_aside_apply(sched, tree, -1);
    bool reserved = backfill_reserve(sched, queue->head.entry, &reservation);
    set_aside_apply(sched, tree, 1);
    bool admitted = reserved && backfill_admit(&reservation);
    /* After another decision the order may be outdated, and another retry pass follows. */
    if (admitted || (reserved && !tree->retry.again)) {
        keep_reservation(sched, queue);
    }
    if (admitted) {
        tree->cycle.n_decisions++;
        tree->cycle.has_transient = queue->cycle.untried = true;
        queue->cycle.n_resumes = 0;
    } else if (reserved) {
        queue->cycle.backfilled = tree->retry.id;
        queue->cycle.reserved_until = reservation.time;
    } else {
        queue->head.entry->shape->unreservable = tree->retry.id;
    }
    backfill_reservation_destroy(&reservation);
    return admitted;
}

static void
handle_blocked_head(struct sched *sched, struct queue *queue)
{
    if (try_backfill(sched, queue)) {
        return;
    }
    if (queue->head.outcome != OUTCOME_NO_FIT &&
        queue->head.entry->shape->unreservable != queue->node.tree->retry.id) {
        set_aside_for_head(sched, queue);
    }
    resume_or_park(sched, queue);
}

/* For a head that may not preempt until 'victim' has returned.  The victim's stopping wakes the
 * tree.  Others may backfill meanwhile, as they may past any head that is blocked. */
static void
await_victim(struct sched *sched, struct queue *queue, const struct allocation *victim)
{
    if (!try_backfill(sched, queue)) {
        mark_park_reason(sched, queue, queue->head.entry->shape, PARK_BEHIND_VICTIM, 0);
        tree_wake_at(sched, queue->node.tree, victim->awaited_until);
        limited_heads_note(sched, queue, queue->head.entry->shape);
        queue->cycle.untried = queue->cycle.blocked_head = false;
    }
}

/* What is set aside must not count, since the next cycle would find the same head again. */
static bool
is_now_passed_over(struct sched *sched, const struct queue *queue)
{
    const struct shape *shape = queue->head.entry->shape;
    if (!limits_concern_pairs(sched, shape)) {
        return limits_pass_over(sched, shape);
    }
    set_aside_apply(sched, queue->node.tree, -1);
    bool passed_over = limits_pass_over(sched, shape);
    set_aside_apply(sched, queue->node.tree, 1);
    return passed_over;
}

static void
handle_head(struct sched *sched, struct queue *queue)
{
    struct cohort_tree *tree = queue->node.tree;
    enum nomination_outcome outcome = queue->head.outcome;
    usec_t pause = outcome < OUTCOME_PREEMPTS ? 0 : claims_pause(sched, queue->head.entry);
    const struct allocation *victim =
        outcome == OUTCOME_PREEMPTS ? claims_victim_ahead(sched, queue->head.entry) : NULL;
    if (is_now_passed_over(sched, queue)) {
        /* An earlier head has used up a limit.  The next cycle passes over this one. */
        queue->cycle.untried = true;
    } else if (pause) {
        tree_wake_at(sched, tree, pause);
        queue->cycle.untried = queue->cycle.blocked_head = false;
    } else if (victim) {
        await_victim(sched, queue, victim);
    } else if (outcome < OUTCOME_PREEMPTS) {
        handle_blocked_head(sched, queue);
    } else if (outcome == OUTCOME_FITS && !limits_allow_any(sched, queue->head.entry, NULL)) {
        /* This limit has no key, so it would refuse the rest of the queue too. */
        park(sched, queue, PARK_LIMIT, 0);
        queue->cycle.untried = queue->cycle.blocked_head = false;
    } else if (outcome == OUTCOME_FITS ? decide_admission(sched, &queue->head)
                                       : try_preemption(sched, queue)) {
        tree->cycle.n_decisions++;
        tree->cycle.has_transient = true;
        queue->cycle.n_resumes = 0;
        queue->cycle.blocked_head = false;
    } else if (tree->cycle.has_transient) {
        queue->cycle.n_resumes = tree->cycle.n_decisions ? 0 : queue->cycle.n_resumes;
        queue->cycle.untried = true;
    } else {
        /* Only capacity set aside for a blocked StrictFIFO head is in the way, and it will be in
         * the next cycle too. */
        resume_or_park(sched, queue);
    }
}

/* Nominates the workload after a head that was just admitted.  Returns whether that one fits. */
static bool
take_next_head(struct sched *sched, struct queue *queue)
{
    if (!take_head(sched, queue)) {
        return false;
    }
    set_aside_apply(sched, queue->node.tree, -1);
    nominate(sched, queue, false);
    set_aside_apply(sched, queue->node.tree, 1);
    return queue->head.outcome == OUTCOME_FITS;
}

static void
handle_in_any_order(struct sched *sched)
{
    VEC_FOR_EACH (queue, &sched->cycle.heads) {
        if ((*queue)->cycle.has_turn) {
            handle_head(sched, *queue);
        }
    }
}

/* One head for each queue would split freed quota evenly, whatever the weights.  So with usage
 * history, a queue whose head was admitted stays in the order with its next head.  That uses up one
 * of the cycle's turns, and the heads that the cycle does not reach stay untried for the next. */
static void
handle_in_order(struct sched *sched)
{
    size_t turns_left = sched->cycle.heads.n;
    for (struct queue *queue; turns_left && (queue = head_order_first(sched));) {
        if (prune_ends_cycle(sched, queue)) {
            return;
        }
        if (!prune_order_matters(sched)) {
            handle_in_any_order(sched);
            return;
        }
        size_t n_admissions = sched->pass.n_admissions;
        prune_count_head(sched, queue, -1);
        handle_head(sched, queue);
        bool stays = sched->history && queue->node.parent &&
                     sched->pass.n_admissions > n_admissions &&
                     queue->head.outcome == OUTCOME_FITS && take_next_head(sched, queue);
        turns_left -= stays;
        prune_count_head(sched, queue, stays);
        queue->cycle.has_turn = stays;
        head_order_advance(sched, stays);
    }
}

void
cycle_run(struct sched *sched)
{
    /* 1. Take the head of each ClusterQueue. */
    prune_start_cycle(sched);
    sched->cycle.heads.n = 0;
    LIST_FOR_EACH (link, &sched->busy) {
        gather_heads(sched, CONTAINER_OF(link, struct cohort_tree, busy_link));
    }

    /* 2. Nominate each head: choose its flavors, its size and its victims. */
    VEC_FOR_EACH (queue, &sched->cycle.heads) {
        if (!prune_head_is_cached(sched, *queue)) {
            nominate(sched, *queue, false);
        }
    }
    const queue_vec *blocked = prune_park_skipped(sched);
    VEC_FOR_EACH (queue, blocked) {
        take_head(sched, *queue);
        nominate(sched, *queue, true);
        VEC_PUSH(&sched->cycle.heads, *queue);
    }

    /* 3. Order the heads, and let each in turn start, preempt or be parked. */
    if (prune_order_matters(sched)) {
        prune_order_heads(sched);
        handle_in_order(sched);
    } else {
        handle_in_any_order(sched);
    }

    /* 4. Release what was set aside for blocked heads. */
    LIST_FOR_EACH (link, &sched->busy) {
        set_aside_release(sched, CONTAINER_OF(link, struct cohort_tree, busy_link));
    }
}
