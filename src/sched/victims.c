#include "victims.h"

#include "claim.h"
#include "holding.h"
#include "plan.h"
#include "reach.h"

void
victims_lift(struct sched *sched, const victim_vec *victims)
{
    VEC_FOR_EACH (victim, victims) {
        holding_lift(sched, victim->holding);
    }
}

void
victims_restore(struct sched *sched, const victim_vec *victims)
{
    VEC_FOR_EACH (victim, victims) {
        holding_restore(sched, victim->holding);
    }
}

bool
nodes_fit(struct sched *sched, const struct topo_request *nodes)
{
    sched->work += PLACEMENT_WORK;
    return topo_place(sched->topo, nodes, NULL);
}

void
ascent_start(const struct search *search)
{
    charge_vec *ascent = &search->sched->ascent;
    ascent->n = 0;
    VEC_FOR_EACH (charge, search->charges) {
        VEC_PUSH(ascent, *charge);
    }
}

void
ascent_step(const struct search *search)
{
    VEC_FOR_EACH (charge, &search->sched->ascent) {
        charge->amount = narrow(cell_spill(charge->cell, widen(charge->amount)));
        charge->cell = charge->cell->parent;
    }
}

bool
ascent_within_quota(const struct search *search)
{
    VEC_FOR_EACH (charge, &search->sched->ascent) {
        if (charge->cell->used[LEDGER_PLANNED] + widen(charge->amount) > charge->cell->quota) {
            return false;
        }
    }
    return true;
}

bool
ascent_exceeds_maximum(const struct search *search)
{
    VEC_FOR_EACH (charge, &search->sched->ascent) {
        if (charge->amount &&
            charge->cell->used[LEDGER_PLANNED] + widen(charge->amount) > charge->cell->maximum) {
            return true;
        }
    }
    return false;
}

void
search_restart(struct search *search)
{
    search->stamp = ++search->sched->stamp;
    VEC_FOR_EACH (charge, search->charges) {
        if (charge->contested) {
            charge->cell->top->wanted = search->stamp;
        }
    }
}

static bool
borrows_wanted(const struct search *search, const struct member *member, bool or_nodes)
{
    VEC_FOR_EACH (item, &member->cells) {
        const struct cell *cell = *item;
        if (cell_borrows(cell) &&
            (cell->top->wanted == search->stamp || (or_nodes && cell->on_nodes))) {
            return true;
        }
    }
    return false;
}

bool
search_exposes(const struct search *search, const struct member *member)
{
    return borrows_wanted(search, member, search->nodes);
}

bool
search_rules_out(const struct search *search, struct member *member)
{
    return search->queue->spec->reclaim == PREEMPT_LOWER_PRIORITY &&
           member_lowest_priority(member) >= search->entry->workload.priority;
}

/* Whether evicting a holding would free something that the search is after and has a right to. */
static bool
is_in_the_way(const struct search *search, const struct holding *holding)
{
    bool wanted = false, borrowed = false;
    VEC_FOR_EACH (charge, &holding->charges) {
        wanted |= charge->cell->top->wanted == search->stamp;
        borrowed |= charge->cell->on_nodes && cell_borrows(charge->cell);
    }
    if (!search->nodes) {
        return wanted;
    }
    bool own = holding->queue == search->queue;
    return (wanted && (own || borrows_wanted(search, &holding->queue->member, false))) ||
           ((own || borrowed) &&
            topo_competes(search->sched->topo, holding->node_charge, search->nodes));
}

usec_t
holding_protected_until(const struct holding *holding)
{
    const struct sched_workload *workload = &holding->entry->workload;
    usec_t min_runtime = holding->queue->member.min_runtime;
    if (!min_runtime || holding->evicted || holding->is_claim) {
        return 0;
    }
    return (workload->admitted_at ? workload->admitted_at : workload->reserved_at) + min_runtime;
}

static bool
is_exempt(const struct search *search, const struct holding *holding)
{
    for (size_t i = 0; i < search->n_exempt; i++) {
        if (search->exempt[i] == holding) {
            return true;
        }
    }
    return false;
}

/* Under fair sharing a victim does not evict its preemptor either, unless for its own quota. */
static bool
would_loop(const struct search *search, const struct holding *holding)
{
    struct loops *loops = &search->queue->member.realm->loops;
    const struct sched *sched = search->sched;
    return loops_forbid(loops, search->entry, holding->entry, sched->now) ||
           (sched->policy->fair_sharing && !search->entitled && holding->queue != search->queue &&
            loops_forbid(loops, holding->entry, search->entry, sched->now));
}

static bool
is_candidate(const struct search *search, const struct holding *holding)
{
    if (holding->claimed_by || holding->stuck || is_exempt(search, holding) ||
        (search->steered && holding->preferred != search->steered) ||
        !is_in_the_way(search, holding)) {
        return false;
    }
    if (!holding->evicted && would_loop(search, holding)) {
        return false;
    }
    usec_t until = holding_protected_until(holding);
    if (until > search->now) {
        *search->protected_until = MIN(*search->protected_until, until);
        return false;
    }
    return true;
}

struct holding *
search_peek(struct search *search, struct queue *queue)
{
    const struct sched_workload *preemptor = &search->entry->workload;
    bool own = queue == search->queue;
    enum preemption_policy policy =
        own ? search->queue->spec->within_queue : search->queue->spec->reclaim;
    struct source *source = &queue->source;
    if (source->search != search->stamp) {
        *source = (struct source){.search = search->stamp};
        if (policy && !queue->inactive_reason && queue->spec &&
            (own || search_exposes(search, &queue->member))) {
            holdings_sort(queue);
            source->left = queue->holdings.n;
        }
    }
    while (!source->next && source->left) {
        struct holding *holding = queue->holdings.items[--source->left];
        search->sched->work++;
        if (policy_allows(policy, preemptor, holding)) {
            source->next = is_candidate(search, holding) ? holding : NULL;
        } else if (policy_spares_rest(policy, preemptor, holding)) {
            source->left = 0;
        }
    }
    return source->next;
}

static bool
search_fits(const struct search *search)
{
    VEC_FOR_EACH (charge, search->charges) {
        const struct cell *cell = charge->cell;
        wide_t amount = search->charged ? 0 : widen(charge->amount);
        if ((search->strict && cell->used[LEDGER_PLANNED] + amount > cell->quota) ||
            (charge->amount && amount > cell_available(cell, LEDGER_PLANNED))) {
            return false;
        }
    }
    return !search->nodes || nodes_fit(search->sched, search->nodes);
}

bool
search_take(struct search *search, struct holding *holding, enum victim_reason reason)
{
    VEC_PUSH(search->victims, (struct victim){holding, reason});
    search->sched->work += 2;
    return search_fits(search);
}

/* Spares every victim that the request can do without.  The last was needed. */
static void
minimise(struct search *search)
{
    victim_vec *victims = search->victims;
    for (size_t i = victims->n - 1; i--;) {
        holding_restore(search->sched, victims->items[i].holding);
        if (search_fits(search)) {
            victims->items[i] = victims->items[--victims->n];
        } else {
            holding_lift(search->sched, victims->items[i].holding);
        }
    }
}

static bool
run(struct search *search)
{
    bool fair = search->sched->policy->fair_sharing;
    for (search->n_exempt = 0;;) {
        search->victims->n = 0;
        search->strict = false;
        search_restart(search);
        bool found = fair ? fair_search(search) : classical_search(search);
        if (found) {
            minimise(search);
        }
        const struct holding *returning = found && fair ? fair_find_returning(search) : NULL;
        victims_restore(search->sched, search->victims);
        if (found && !returning) {
            return true;
        }
        if (!found || search->n_exempt == MAX_EXEMPT) {
            search->victims->n = 0;
            return false;
        }
        search->exempt[search->n_exempt++] = returning;
    }
}

struct ranked {
    struct holding *holding;
    bool own;
};

static int
compare_ranked(const void *a_, const void *b_)
{
    const struct ranked *a = a_, *b = b_;
    return a->holding->evicted == b->holding->evicted && a->own != b->own
               ? COMPARE(a->own, b->own)
               : holdings_compare(a->holding, b->holding);
}

/* Marks the candidates whose eviction clears one domain at less cost than going by their order, if
 * there are such.  Returns the mark, or 0. */
static uint64_t
mark_preferred(struct search *search)
{
    struct sched *sched = search->sched;
    VEC(struct ranked) ranking = {0};
    search_restart(search);
    classical_collect(search);
    VEC_FOR_EACH (item, &sched->sources) {
        struct queue *queue = *item;
        for (; search_peek(search, queue); queue->source.next = NULL) {
            VEC_PUSH(&ranking, (struct ranked){queue->source.next, queue == search->queue});
        }
    }
    VEC_SORT(&ranking, compare_ranked);

    struct topo_candidate *candidates = xcalloc(ranking.n, sizeof *candidates);
    for (size_t i = 0; i < ranking.n; i++) {
        const struct ranked *this = &ranking.items[i];
        candidates[i].charge = this->holding->node_charge;
        candidates[i].evicted = this->holding->evicted;
        candidates[i].ties = i && this[-1].own == this->own &&
                             this[-1].holding->evicted == this->holding->evicted &&
                             this[-1].holding->priority == this->holding->priority;
    }
    uint64_t mark = 0;
    if (topo_prefer_victims(sched->topo, search->nodes, candidates, ranking.n)) {
        mark = search->stamp;
        for (size_t i = 0; i < ranking.n; i++) {
            ranking.items[i].holding->preferred = candidates[i].preferred ? mark : 0;
        }
    }
    free(candidates);
    VEC_DESTROY(&ranking);
    return mark;
}

/* Replaces the victims by those that clear one domain, if every policy allows that too. */
static void
steer(struct search *search)
{
    search->steered = mark_preferred(search);
    if (search->steered) {
        victim_vec first = *search->victims;
        *search->victims = (victim_vec){0};
        if (run(search)) {
            VEC_DESTROY(&first);
        } else {
            VEC_DESTROY(search->victims);
            *search->victims = first;
        }
    }
}

enum outcome
victims_find(struct search *search)
{
    struct queue *queue = search->queue = search->entry->shape->plan->local->queue;
    struct realm *realm = queue->member.realm;
    enum outcome outcome = OUTCOME_BLOCKED;
    search->victims->n = 0;

    if (search->nodes) {
        claims_vacate_nodes(search->sched, realm, true);
    }
    if (!list_is_empty(&realm->claimants) && search_fits(search)) {
        outcome = OUTCOME_AWAITS;
    } else if (!search->peaceful && (queue->spec->within_queue || queue->spec->reclaim) &&
               (search->sched->exhaustive ||
                !reach_falls_short(search->sched, search->entry, search->charges)) &&
               run(search)) {
        outcome = OUTCOME_PREEMPTS;
        if (search->nodes && search->victims->n > 1) {
            steer(search);
        }
    }
    if (search->nodes) {
        claims_vacate_nodes(search->sched, realm, false);
    }
    return outcome;
}
