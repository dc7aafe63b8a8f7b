/* The victim search under fair sharing: from the root down to the queue with the highest share. */
#include "victims.h"

#include "sched/queue/allocation.h"
#include "sched/quota/ledger.h"
#include "sched/quota/share.h"

/* One walk over a subtree with one strategy. */
struct fair_walk {
    struct victim_search *search;
    uint64_t stamp;
    bool entitled;    /* The preemptor stays within its own quota, so no share need be compared. */
    bool final_share; /* The strategy is LessThanOrEqualToFinalShare. */
    bool second;      /* The second strategy, which starts with what the first deferred. */
    bool tied;        /* Equal shares were met, so the candidates decided the present target. */

    /* The children of the lowest common ancestor of the preemptor and the target. */
    struct quota_node *ours, *theirs;
};

static struct allocation *
first_candidate(const struct fair_walk *walk, struct queue *queue)
{
    struct allocation *next = search_peek(walk->search, queue);
    return walk->second && queue->source.deferred ? queue->source.deferred : next;
}

static struct quota_node *choose_child(struct fair_walk *walk, const struct quota_node *cohort);

/* The candidate that the walk would come to next under 'node'.  If there is none, marks 'node' as
 * exhausted and returns NULL. */
static const struct allocation *
next_under(struct fair_walk *walk, struct quota_node *node)
{
    const struct allocation *next = NULL;
    if (node->is_queue) {
        next = first_candidate(walk, node_queue(node));
    } else {
        for (struct quota_node *child; !next && (child = choose_child(walk, node));) {
            next = next_under(walk, child);
        }
    }
    if (!next) {
        node->search.exhausted = walk->stamp;
    }
    return next;
}

/* Whether 'a' is the better victim of two whose sides have the same share. */
static bool
wins_tie(const struct fair_walk *walk, const struct allocation *a, const struct allocation *b)
{
    bool a_own = a->queue == walk->search->queue, b_own = b->queue == walk->search->queue;
    return a->evicted == b->evicted && a_own != b_own ? b_own : allocations_compare(a, b) < 0;
}

/* Equal shares can differ in their last bits, when they come from different weights. */
static bool
is_above(double a, double b)
{
    return a > b * (1 + 1e-12);
}

/* The child of 'cohort' that is on the preemptor's side, or NULL. */
static struct quota_node *
our_child(const struct fair_walk *walk, const struct quota_node *cohort)
{
    return cohort->search.on_path == walk->search->stamp ? cohort->search.path_child : NULL;
}

/* Returns the child of 'cohort' to take from next, or NULL. */
static struct quota_node *
choose_child(struct fair_walk *walk, const struct quota_node *cohort)
{
    /* The share of an exhausted side is final, and no lower share can yield to the preemptor. */
    struct quota_node *ours = our_child(walk, cohort);
    double floor =
        ours && ours->search.exhausted == walk->stamp && !walk->entitled ? share_of(ours) : 0;
    struct quota_node *best = NULL;
    const struct allocation *best_next = NULL; /* Looked for only once there is a tie. */
    walk->search->sched->work += 1 + cohort->children.n / 8;
    VEC_FOR_EACH (item, &cohort->children) {
        struct quota_node *child = *item;
        double share = share_of(child);
        if (share < floor || (best && is_above(share_of(best), share)) ||
            child->search.exhausted == walk->stamp ||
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
        const struct allocation *next = next_under(walk, child);
        if (next && (!best_next || wins_tie(walk, next, best_next))) {
            best = child;
            best_next = next;
        }
    }
    /* If all with the highest share turned out to have no candidate, lower shares come next. */
    return best && best->search.exhausted == walk->stamp ? choose_child(walk, cohort) : best;
}

/* The share of the preemptor's side, raised to cancel any advantage from the drift of weights. */
static double
our_share(const struct fair_walk *walk)
{
    return share_of(walk->ours) * (1 + walk->ours->risen) / (1 - walk->theirs->fallen);
}

/* Whether the strategy is sure to spare everything under 'node', which is on the victims' side. */
static bool
spares_all(const struct fair_walk *walk, struct quota_node *node)
{
    double ours = our_share(walk), theirs = share_of(walk->theirs);
    if (share_is_tolerated(ours, theirs)) {
        return true;
    }
    if (!walk->final_share || theirs < ours) {
        return theirs <= ours;
    }
    return share_after_loss(walk->theirs, node) < ours;
}

/* Returns the next ClusterQueue under 'scope' to take from, or NULL. */
static struct queue *
choose_target(struct fair_walk *walk, struct quota_node *scope)
{
    struct quota_node *node = scope;
    while (!node->is_queue) {
        walk->tied &= node != scope;
        struct quota_node *ours = our_child(walk, node), *child = choose_child(walk, node);
        if (child) {
            if (ours) {
                walk->ours = ours;
                walk->theirs = child;
            }
            if (!walk->entitled && child != ours && walk->ours && spares_all(walk, child)) {
                child->search.exhausted = walk->stamp;
                node = walk->tied ? scope : node;
            } else {
                node = child;
            }
        } else if (node == scope) {
            return NULL;
        } else {
            /* No share has changed, so without a tie a new walk would come back to the parent. */
            node->search.exhausted = walk->stamp;
            node = walk->tied ? scope : node->parent;
        }
    }
    return first_candidate(walk, node_queue(node)) ? node_queue(node) : NULL;
}

/* Lifts a candidate of another ClusterQueue if the strategy allows that. */
static bool
try_lift(const struct fair_walk *walk, struct allocation *allocation)
{
    double ours = our_share(walk);
    allocation_lift(walk->search->sched, allocation);
    if (walk->final_share && ours > share_of(walk->theirs)) {
        allocation_restore(walk->search->sched, allocation);
        return false;
    }
    return true;
}

/* Takes the queue's first candidate that the strategy allows.  Returns whether the request fits. */
static bool
take_first(const struct fair_walk *walk, struct queue *queue)
{
    struct victim_search *search = walk->search;
    struct victim_source *source = &queue->source;
    for (struct allocation *allocation; (allocation = search_peek(search, queue));) {
        source->next = NULL;
        if (queue == search->queue || walk->entitled) {
            allocation_lift(search->sched, allocation);
            return search_take(search, allocation,
                               queue == search->queue ? VICTIM_IN_QUEUE : VICTIM_RECLAIMED);
        }
        if (try_lift(walk, allocation)) {
            return search_take(search, allocation, VICTIM_FAIR_SHARING);
        }
        source->deferred = source->deferred ? source->deferred : allocation;
        if (walk->tied) {
            break; /* The next candidate may lose the tie that this one won. */
        }
    }
    return false;
}

/* The second strategy takes at most one workload of each queue. */
static bool
take_second(const struct fair_walk *walk, struct queue *queue)
{
    struct allocation *allocation = first_candidate(walk, queue);
    allocation_lift(walk->search->sched, allocation);
    queue->source = (struct victim_source){.search = queue->source.search};
    return search_take(walk->search, allocation, VICTIM_FAIR_SHARING);
}

static bool
run_walk(struct fair_walk *walk, struct quota_node *scope)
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
search_scope(struct victim_search *search, struct quota_node *scope, bool entitled)
{
    const struct sched_policy *policy = search->sched->policy;
    struct fair_walk first = {search, .entitled = entitled,
                              .final_share = policy->final_share_strategy};
    struct fair_walk second = {search, .second = true};
    return run_walk(&first, scope) ||
           (!entitled && !scope->is_queue && policy->final_share_strategy &&
            policy->initial_share_strategy && run_walk(&second, scope));
}

static bool
is_entitled(const struct victim_search *search)
{
    VEC_FOR_EACH (charge, search->charges) {
        if (charge->contested &&
            charge->fq->used[LEDGER_PLANNED] + widen(charge->amount) > charge->fq->quota) {
            return false;
        }
    }
    return true;
}

/* Whether, at some level, a sibling's share is high enough to lose a first victim.  In a settled
 * tree none is, and this finds that out without invalidating the cached shares. */
static bool
has_richer_sibling(const struct victim_search *search, const struct quota_node *widest)
{
    for (struct quota_node *ours = &search->queue->node; ours != widest; ours = ours->parent) {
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
fair_search(struct victim_search *search)
{
    struct quota_node *own = &search->queue->node;
    struct quota_node *widest = search->queue->spec->reclaim ? own->fence : own;
    bool entitled = search->entitled = is_entitled(search), found = false;
    if (!entitled && !search_peek(search, search->queue) && !has_richer_sibling(search, widest)) {
        return false;
    }

    ascent_start(search);
    for (struct quota_node *from = own; from != widest; from = from->parent) {
        ascent_step(search);
        from->parent->search.on_path = search->stamp;
        from->parent->search.path_child = from;
        from->parent->search.capped = ascent_exceeds_maximum(search);
    }

    /* Under a cohort whose maximum or Reservation blocks the request, all is tried before what is
     * outside. */
    charges_apply(search->charges, LEDGER_PLANNED, 1);
    search->charged = true;
    for (struct quota_node *scope = own; !found && scope != widest->parent; scope = scope->parent) {
        bool overruns = search_overrun_target(search) == scope;
        found = (scope == widest || scope->search.capped || overruns) &&
                search_scope(search, scope, entitled);
        if (overruns && search_overrun_target(search) == scope) {
            break;
        }
    }
    search->charged = false;
    charges_apply(search->charges, LEDGER_PLANNED, -1);
    return found;
}
