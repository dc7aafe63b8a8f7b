/* The victim search under fair sharing: from the root down to whoever has the highest share. */
#include "victims.h"

#include "holding.h"
#include "share.h"

/* One walk over a subtree with one strategy. */
struct walk {
    struct search *search;
    uint64_t stamp;
    bool entitled;    /* The preemptor stays within its own quota, so no share need be compared. */
    bool final_share; /* The strategy is LessThanOrEqualToFinalShare. */
    bool second;      /* It looks again at what the first strategy set aside. */
    bool tied;        /* The way to the present target depends on which candidate is its next. */

    /* The children of the lowest common ancestor of the preemptor and the target. */
    struct member *ours, *theirs;
};

static struct holding *
first_candidate(const struct walk *walk, struct queue *queue)
{
    struct holding *next = search_peek(walk->search, queue);
    return walk->second && queue->source.aside ? queue->source.aside : next;
}

static struct member *choose_child(struct walk *walk, const struct member *cohort);

/* The candidate that the walk would come to next under 'member'.  Without one, prunes 'member' and
 * returns NULL. */
static const struct holding *
next_under(struct walk *walk, struct member *member)
{
    const struct holding *next = NULL;
    if (member->is_queue) {
        next = first_candidate(walk, member_queue(member));
    } else {
        for (struct member *child; !next && (child = choose_child(walk, member));) {
            next = next_under(walk, child);
        }
    }
    if (!next) {
        member->pruned = walk->stamp;
    }
    return next;
}

/* Whether 'a' is the better victim of two whose sides have the same share. */
static bool
wins_tie(const struct walk *walk, const struct holding *a, const struct holding *b)
{
    bool a_own = a->queue == walk->search->queue, b_own = b->queue == walk->search->queue;
    return a->evicted == b->evicted && a_own != b_own ? b_own : holdings_compare(a, b) < 0;
}

/* Equal shares can differ in their last bits, when they come from different weights. */
static bool
is_above(double a, double b)
{
    return a > b * (1 + 1e-12);
}

/* The child of 'cohort' that is on the preemptor's side, or NULL. */
static struct member *
our_child(const struct walk *walk, const struct member *cohort)
{
    return cohort->on_path == walk->search->stamp ? cohort->toward : NULL;
}

/* Returns the child of 'cohort' to take from next, or NULL. */
static struct member *
choose_child(struct walk *walk, const struct member *cohort)
{
    /* Once our own side has nothing left its share is final, and no lower one can yield to it. */
    struct member *ours = our_child(walk, cohort);
    double floor = ours && ours->pruned == walk->stamp && !walk->entitled ? share_of(ours) : 0;
    struct member *best = NULL;
    const struct holding *best_next = NULL; /* Looked for only once there is a tie. */
    walk->search->sched->work += 1 + cohort->children.n / 8;
    VEC_FOR_EACH (item, &cohort->children) {
        struct member *child = *item;
        double share = share_of(child);
        if (share < floor || (best && is_above(share_of(best), share)) ||
            child->pruned == walk->stamp ||
            (child != ours && (share == 0 || search_rules_out(walk->search, child))) ||
            (child->is_queue && !next_under(walk, child))) {
            continue;
        }
        if (!best || is_above(share, share_of(best))) {
            best = child;
            best_next = NULL;
            continue;
        }
        walk->tied = true;
        best_next = best_next ? best_next : next_under(walk, best);
        const struct holding *next = next_under(walk, child);
        if (next && (!best_next || wins_tie(walk, next, best_next))) {
            best = child;
            best_next = next;
        }
    }
    /* If all with the highest share turned out to have no candidate, lower shares come next. */
    return best && best->pruned == walk->stamp ? choose_child(walk, cohort) : best;
}

/* The preemptor's side's share, less any advantage that it has from the drift of weights. */
static double
our_share(const struct walk *walk)
{
    return share_of(walk->ours) * (1 + walk->ours->risen) / (1 - walk->theirs->fallen);
}

/* Whether the strategy is sure to spare everything under 'member', which is on the other side. */
static bool
spares_all(const struct walk *walk, struct member *member)
{
    double ours = our_share(walk), theirs = share_of(walk->theirs);
    if (share_is_tolerated(ours, theirs)) {
        return true;
    }
    if (!walk->final_share || theirs < ours) {
        return theirs <= ours;
    }
    return share_after_loss(walk->theirs, member) < ours;
}

/* Returns the next ClusterQueue under 'scope' to take from, or NULL. */
static struct queue *
choose_target(struct walk *walk, struct member *scope)
{
    struct member *member = scope;
    while (!member->is_queue) {
        walk->tied &= member != scope;
        struct member *ours = our_child(walk, member), *child = choose_child(walk, member);
        if (child) {
            if (ours) {
                walk->ours = ours;
                walk->theirs = child;
            }
            if (!walk->entitled && child != ours && walk->ours && spares_all(walk, child)) {
                child->pruned = walk->stamp;
                member = walk->tied ? scope : member;
            } else {
                member = child;
            }
        } else if (member == scope) {
            return NULL;
        } else {
            /* No share has changed, so without a tie starting over leads back to the parent. */
            member->pruned = walk->stamp;
            member = walk->tied ? scope : member->parent;
        }
    }
    return first_candidate(walk, member_queue(member)) ? member_queue(member) : NULL;
}

/* Lifts a candidate of another ClusterQueue if the strategy allows that. */
static bool
try_lift(const struct walk *walk, struct holding *holding)
{
    double ours = our_share(walk);
    holding_lift(walk->search->sched, holding);
    if (walk->final_share && ours > share_of(walk->theirs)) {
        holding_restore(walk->search->sched, holding);
        return false;
    }
    return true;
}

/* Takes the first candidate of 'queue' that passes.  Returns whether the request then fits. */
static bool
take_first(const struct walk *walk, struct queue *queue)
{
    struct search *search = walk->search;
    struct source *source = &queue->source;
    for (struct holding *holding; (holding = search_peek(search, queue));) {
        source->next = NULL;
        if (queue == search->queue || walk->entitled) {
            holding_lift(search->sched, holding);
            return search_take(search, holding,
                               queue == search->queue ? VICTIM_IN_QUEUE : VICTIM_RECLAIMED);
        }
        if (try_lift(walk, holding)) {
            return search_take(search, holding, VICTIM_FAIR_SHARING);
        }
        source->aside = source->aside ? source->aside : holding;
        if (walk->tied) {
            break; /* The next candidate may lose the tie that this one won. */
        }
    }
    return false;
}

/* The second strategy takes at most one workload of each queue. */
static bool
take_second(const struct walk *walk, struct queue *queue)
{
    struct holding *holding = first_candidate(walk, queue);
    holding_lift(walk->search->sched, holding);
    queue->source = (struct source){.search = queue->source.search};
    return search_take(walk->search, holding, VICTIM_FAIR_SHARING);
}

static bool
run_walk(struct walk *walk, struct member *scope)
{
    walk->stamp = ++walk->search->sched->stamp;
    for (struct queue *queue; (queue = choose_target(walk, scope));) {
        if (walk->second ? take_second(walk, queue) : take_first(walk, queue)) {
            return true;
        }
    }
    return false;
}

static bool
search_scope(struct search *search, struct member *scope, bool entitled)
{
    const struct sched_policy *policy = search->sched->policy;
    struct walk first = {search, .entitled = entitled, .final_share = policy->final_share_strategy};
    struct walk second = {search, .second = true};
    return run_walk(&first, scope) ||
           (!entitled && !scope->is_queue && policy->final_share_strategy &&
            policy->initial_share_strategy && run_walk(&second, scope));
}

static bool
is_entitled(const struct search *search)
{
    VEC_FOR_EACH (charge, search->charges) {
        if (charge->contested &&
            charge->cell->used[LEDGER_PLANNED] + widen(charge->amount) > charge->cell->quota) {
            return false;
        }
    }
    return true;
}

/* Whether, at some level, a sibling's share is high enough to lose a first victim.  In a tree at
 * rest none is, and this finds that out without disturbing the shares that are known. */
static bool
has_richer_sibling(const struct search *search, const struct member *widest)
{
    for (struct member *ours = &search->queue->member; ours != widest; ours = ours->parent) {
        bool borrows;
        double share = share_with(ours, search->charges, &borrows);
        VEC_FOR_EACH (sibling, &ours->parent->children) {
            if (*sibling != ours && share_of(*sibling) >= share &&
                !share_is_tolerated(share, share_of(*sibling))) {
                return true;
            }
        }
    }
    return false;
}

bool
fair_search(struct search *search)
{
    struct member *own = &search->queue->member;
    struct member *widest = search->queue->spec->reclaim ? own->fence : own;
    bool entitled = search->entitled = is_entitled(search), found = false;
    if (!entitled && !search_peek(search, search->queue) && !has_richer_sibling(search, widest)) {
        return false;
    }

    ascent_start(search);
    for (struct member *from = own; from != widest; from = from->parent) {
        ascent_step(search);
        from->parent->on_path = search->stamp;
        from->parent->toward = from;
        from->parent->capped = ascent_exceeds_maximum(search);
    }

    /* Under each maximum that blocks the request, all is tried before anything outside it. */
    charges_apply(search->charges, LEDGER_PLANNED, 1);
    search->charged = true;
    for (struct member *scope = own; !found && scope != widest->parent; scope = scope->parent) {
        found = (scope == widest || scope->capped) && search_scope(search, scope, entitled);
    }
    search->charged = false;
    charges_apply(search->charges, LEDGER_PLANNED, -1);
    return found;
}
