#include "round.h"

#include "backfill.h"
#include "backlog.h"
#include "claim.h"
#include "decide.h"
#include "lineup.h"
#include "notify.h"
#include "onlookers.h"
#include "order.h"
#include "plan.h"
#include "rest.h"
#include "tree.h"

/* Returns the shape that 'queue' fields, if any, and closes it if there is nothing new to try. */
static struct shape *
find_head(struct queue *queue)
{
    struct shape *shape = queue->open || queue->standing ? backlog_head(queue) : NULL;
    if (shape && shape->state == SHAPE_READY &&
        (queue->standing || !shape_is_parked(shape, queue))) {
        return shape;
    }
    queue->open = queue->standing = false;
    return NULL;
}

static bool
field_head(struct queue *queue)
{
    struct shape *shape = find_head(queue);
    lineup_break(&queue->member);
    if (shape && queue->head.entry != shape_front(shape)) {
        queue->n_resumes = 0;
        queue->head.entry = shape_front(shape);
    }
    return shape;
}

/* Ends a sweep that can decide nothing more.  It has decided something, so another follows, which
 * parks what this one has not. */
static void
cut_short(struct realm *realm)
{
    VEC_FOR_EACH (queue, &realm->contenders) {
        (*queue)->open = (*queue)->standing = (*queue)->contending = false;
    }
    realm->contenders.n = 0;
    realm->open = false;
}

static bool
has_come_to_rest(struct sched *sched, struct realm *realm)
{
    if (!realm->unsettled || realm->looked || sched->work < sched->next_look) {
        return false;
    }
    size_t work = sched->work;
    bool at_rest = rest_is_certain(sched, realm);
    realm->looked = !at_rest;

    /* Looking in vain gets no more than a third of the time. */
    sched->next_look = at_rest ? 0 : sched->work + 2 * (sched->work - work);
    return at_rest;
}

/* Gives a queue a turn in this round, if it has a head. */
static bool
enlist(struct sched *sched, struct queue *queue, bool lined_up)
{
    bool onlooker = queue->onlooker;
    queue->onlooker = false;
    queue->contending = onlooker ? find_head(queue) != NULL
                                 : (lined_up && queue->member.lined_up) || field_head(queue);
    if (queue->contending) {
        queue->has_turn = true;
        VEC_PUSH(onlooker ? &sched->onlookers : &sched->heads, queue);
    }
    return queue->contending;
}

/* Lists the heads of a realm, unless all that it has have been tried. */
static void
gather_heads(struct sched *sched, struct realm *realm, bool lined_up)
{
    size_t first = sched->heads.n, n = 0;
    realm->open = false;
    if (realm->unsettled && !realm->looked && realm->contenders.n) {
        claims_measure_gaps(realm);
        if (has_come_to_rest(sched, realm)) {
            cut_short(realm);
        }
    }
    onlookers_find(sched, realm, lined_up);
    VEC_FOR_EACH (item, &realm->contenders) {
        struct queue *queue = *item;
        if (enlist(sched, queue, lined_up)) {
            realm->contenders.items[n++] = queue;
            realm->open |= queue->open;
        }
    }
    realm->contenders.n = n;
    realm->n_decisions = 0;
    realm->passing = false;
    if (realm->open) {
        claims_measure_gaps(realm);
    } else {
        sched->heads.n = first;
    }
}

static void
nominate(struct sched *sched, struct queue *queue, bool peaceful)
{
    struct attempt attempt = {
        .now = sched->now,
        .starts = queue->n_resumes ? &queue->cursor : NULL,
        .peaceful = peaceful,
    };
    proposal_make(sched, queue->head.entry, &attempt, &queue->head);
    realm_wake_at(sched, queue->member.realm, queue->head.protected_until);
    queue->stake = head_stake(queue);
}

/* Keeps later heads of this round from what a blocked head is waiting for, unless it could take
 * that back from them in any case. */
static void
hold_capacity(struct sched *sched, struct queue *queue)
{
    const struct proposal *head = &queue->head;
    struct realm *realm = queue->member.realm;
    if (queue->spec->reclaim == PREEMPT_ANY) {
        return;
    }
    VEC_FOR_EACH (charge, &head->charges) {
        struct cell *cell = charge->cell;
        wide_t limit = (head->level ? cell->maximum : cell->quota) - cell->used[LEDGER_PLANNED];
        int64_t amount = MIN(charge->amount, narrow(limit));
        if (amount > 0) {
            VEC_PUSH(&realm->holds, (struct charge){cell, amount, false});
            cell_add(cell, LEDGER_PLANNED, widen(amount));
        }
    }
    if (head->entry->shape->plan->placed && realm->contenders.n > 1) {
        const struct admission *admission = proposal_admission(sched, head, true);
        if (admission) {
            VEC_PUSH(&realm->node_holds,
                     topo_add_charge(sched->topo, admission, head->entry->workload.demand));
        }
        rc_unref(admission);
    }
    realm->passing |= !queue_blocks(queue);
}

static void
apply_holds(struct sched *sched, const struct realm *realm, int sign)
{
    charges_apply(&realm->holds, LEDGER_PLANNED, sign);
    VEC_FOR_EACH (node_charge, &realm->node_holds) {
        (sign > 0 ? topo_restore : topo_lift)(sched->topo, *node_charge);
    }
}

static void
release_holds(struct sched *sched, struct realm *realm)
{
    apply_holds(sched, realm, -1);
    VEC_FOR_EACH (node_charge, &realm->node_holds) {
        topo_remove_charge(sched->topo, *node_charge);
    }
    realm->holds.n = realm->node_holds.n = 0;
}

static void
park(struct sched *sched, struct queue *queue, enum cause_kind kind, uint64_t detail)
{
    struct shape *shape = queue->head.entry->shape;
    shape->parked = queue->member.realm->sweep;
    notify_cause(sched, shape, kind, detail);
    queue->n_resumes = 0;
    if (queue_blocks(queue) && shape->hopeless != shape->parked) {
        queue->open = false;
        queue->standing = queue->head.outcome != OUTCOME_NO_FIT;
    }
}

/* For a head that cannot start with the flavors that it has: it goes on to those that its scan did
 * not reach, or else is parked. */
static void
give_up(struct sched *sched, struct queue *queue)
{
    const struct proposal *head = &queue->head;
    if (head->resume.n && queue->n_resumes < MAX_RESUMES &&
        !shape_is_parked(head->entry->shape, queue)) {
        flavors_copy(&queue->cursor, &head->resume);
        queue->n_resumes++;
        queue->member.realm->passing |= head->outcome < OUTCOME_PREEMPTS;
        queue->was_kept_out =
            (queue->n_resumes > 1 && queue->was_kept_out) || head->outcome >= OUTCOME_PREEMPTS;
    } else if (head->outcome >= OUTCOME_PREEMPTS || (queue->n_resumes && queue->was_kept_out)) {
        park(sched, queue, CAUSE_KEPT_FOR_HEAD, 0);
    } else if (head->protected_until != USEC_NEVER) {
        park(sched, queue, CAUSE_MIN_RUNTIME, (uint64_t) head->protected_until);
    } else {
        park(sched, queue, CAUSE_SHORT, head->shortage);
    }
}

static bool
try_preemption(struct sched *sched, struct queue *queue)
{
    struct realm *realm = queue->member.realm;
    if (realm->n_decisions) {
        /* The victims may be gone, or no longer be the right ones. */
        apply_holds(sched, realm, -1);
        proposal_search(sched, &queue->head, sched->now);
        apply_holds(sched, realm, 1);
    }
    return queue->head.outcome == OUTCOME_PREEMPTS && decide_preemption(sched, &queue->head);
}

/* Returns true if another workload was admitted in place of the blocked head. */
static bool
try_backfill(struct sched *sched, struct queue *queue)
{
    struct realm *realm = queue->member.realm;
    if (!queue->spec->backfill || queue->backfilled == realm->sweep) {
        return false;
    }
    struct reservation reservation;
    apply_holds(sched, realm, -1);
    bool reserved = reservation_make(sched, queue->head.entry, &reservation);
    apply_holds(sched, realm, 1);
    bool admitted = reserved && reservation_backfill(&reservation);
    if (admitted) {
        realm->n_decisions++;
        realm->passing = queue->open = true;
        queue->n_resumes = 0;
    } else if (reserved) {
        queue->backfilled = realm->sweep;
        queue->reserved_until = reservation.time;
    } else {
        queue->head.entry->shape->hopeless = realm->sweep;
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
        queue->head.entry->shape->hopeless != queue->member.realm->sweep) {
        hold_capacity(sched, queue);
    }
    give_up(sched, queue);
}

static void
handle_head(struct sched *sched, struct queue *queue)
{
    struct realm *realm = queue->member.realm;
    enum outcome outcome = queue->head.outcome;
    usec_t pause = outcome < OUTCOME_PREEMPTS ? 0 : claims_pause(sched, queue->head.entry);
    if (pause) {
        realm_wake_at(sched, realm, pause);
        queue->open = queue->standing = false;
    } else if (outcome < OUTCOME_PREEMPTS) {
        handle_blocked_head(sched, queue);
    } else if (outcome == OUTCOME_FITS && sched_blocks_admission(sched)) {
        sched->was_blocked = true;
        park(sched, queue, CAUSE_PODS_READY, 0);
        queue->open = queue->standing = false;
    } else if (outcome == OUTCOME_FITS ? decide_admission(sched, &queue->head)
                                       : try_preemption(sched, queue)) {
        realm->n_decisions++;
        realm->passing = true;
        queue->n_resumes = 0;
        queue->standing = false;
    } else if (realm->passing) {
        queue->n_resumes = realm->n_decisions ? 0 : queue->n_resumes;
        queue->open = true;
    } else {
        /* Only a blocked StrictFIFO head is in the way, and will be again in the next round. */
        give_up(sched, queue);
    }
}

/* Replaces a head that was just admitted by the next of its queue, if that fits as things are. */
static bool
field_next(struct sched *sched, struct queue *queue)
{
    if (!field_head(queue)) {
        return false;
    }
    apply_holds(sched, queue->member.realm, -1);
    nominate(sched, queue, false);
    apply_holds(sched, queue->member.realm, 1);
    return queue->head.outcome == OUTCOME_FITS;
}

/* Whether neither the heads that remain in this round nor any later ones can start. */
static bool
is_round_spent(struct sched *sched, struct realm *realm)
{
    /* What is kept for claims is measured only between rounds. */
    if (!realm->n_decisions || realm->looked || !list_is_empty(&realm->claimants)) {
        return false;
    }
    apply_holds(sched, realm, -1);
    bool spent = has_come_to_rest(sched, realm);

    /* These proposals are from before the decision.  One that fitted needs a look only if its queue
     * was in doubt, since otherwise no choice of flavors fits. */
    for (size_t i = 0; spent && i < sched->doubted.n; i++) {
        struct queue *queue = sched->doubted.items[i];
        spent = !queue->contending || !queue->has_turn || rest_defeats(sched, &queue->head);
    }
    for (size_t i = 0; spent && i < sched->heads.n; i++) {
        struct queue *queue = sched->heads.items[i];
        spent = !queue->has_turn || queue->head.outcome != OUTCOME_PREEMPTS ||
                rest_defeats(sched, &queue->head);
    }
    realm->looked |= !spent && !sched->next_look;
    apply_holds(sched, realm, 1);
    return spent;
}

static bool
may_decide(const struct queue *queue)
{
    return queue->head.outcome >= OUTCOME_PREEMPTS || queue->spec->backfill;
}

/* Of the heads that are yet to be handled. */
struct tally {
    int n_deciders, stakes;
};

static void
tally_head(struct tally *tally, const struct queue *queue, int sign)
{
    tally->n_deciders += sign * may_decide(queue);
    tally->stakes += sign * queue->stake;
}

/* The order of heads that are all blocked bears only on what they keep from each other. */
static bool
needs_order(const struct sched *sched, struct tally tally)
{
    return sched->exhaustive || (tally.n_deciders && tally.stakes >= STAKES_FOR_ORDER);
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
handle_heads(struct sched *sched, struct tally tally)
{
    size_t turns_left = sched->heads.n;
    for (struct queue *queue; turns_left && (queue = order_first(sched));) {
        size_t n_admissions = sched->n_admissions;
        struct realm *realm = queue->member.realm;
        bool fits = queue->head.outcome == OUTCOME_FITS &&
                    charges_fit(&queue->head.charges, LEDGER_PLANNED);
        if (!fits && is_round_spent(sched, realm)) {
            cut_short(realm);
            return;
        }
        if (!needs_order(sched, tally)) {
            handle_in_any_order(sched);
            return;
        }
        tally_head(&tally, queue, -1);
        handle_head(sched, queue);
        bool stays = sched->history && queue->member.parent && sched->n_admissions > n_admissions &&
                     queue->head.outcome == OUTCOME_FITS && field_next(sched, queue);
        turns_left -= stays;
        tally_head(&tally, queue, stays);
        queue->has_turn = stays;
        order_advance(sched, stays);
    }
}

static struct tally
nominate_heads(struct sched *sched)
{
    struct tally tally = {0};
    VEC_FOR_EACH (queue, &sched->heads) {
        if (!(*queue)->member.lined_up) {
            nominate(sched, *queue, false);
        }
        tally_head(&tally, *queue, 1);
    }
    return tally;
}

/* Makes heads of the onlookers that remain.  They are known to have no victims, and no stake. */
static void
nominate_onlookers(struct sched *sched)
{
    VEC_FOR_EACH (queue, &sched->onlookers) {
        field_head(*queue);
        nominate(sched, *queue, true);
        VEC_PUSH(&sched->heads, *queue);
    }
}

void
round_run(struct sched *sched)
{
    struct realm *lined_up = NULL;
    sched->heads.n = sched->onlookers.n = 0;
    LIST_FOR_EACH (link, &sched->busy) {
        struct realm *realm = CONTAINER_OF(link, struct realm, busy_link);
        lined_up = realm->all_open && lineup_review(sched, realm) ? realm : NULL;
        realm->all_open = false;
        gather_heads(sched, realm, lined_up);
    }
    sched->n_tried += sched->heads.n + sched->onlookers.n;
    struct tally tally = nominate_heads(sched);
    if (onlookers_dismiss(sched, needs_order(sched, tally))) {
        lined_up = NULL; /* A lineup has a place for every head. */
    }
    nominate_onlookers(sched);
    if (!needs_order(sched, tally)) {
        handle_in_any_order(sched);
    } else {
        lined_up ? lineup_rank(sched, lined_up) : order_start(sched);
        handle_heads(sched, tally);
    }
    LIST_FOR_EACH (link, &sched->busy) {
        release_holds(sched, CONTAINER_OF(link, struct realm, busy_link));
    }
}
