#include "victims.h"

#include "claim.h"
#include "loops.h"
#include "preemption_bound.h"
#include "sched/limits/budget_limit.h"
#include "sched/queue/allocation.h"
#include "sched/quota/ledger.h"
#include "sched/quota/quota_request.h"
#include "sched/reservations/room.h"

void
victims_lift(struct sched *sched, const victim_vec *victims)
{
    VEC_FOR_EACH (victim, victims) {
        allocation_lift(sched, victim->allocation);
    }
}

void
victims_restore(struct sched *sched, const victim_vec *victims)
{
    VEC_FOR_EACH (victim, victims) {
        allocation_restore(sched, victim->allocation);
    }
}

bool
topology_fits(struct sched *sched, const struct topo_request *topology)
{
    sched->work += PLACEMENT_WORK;
    return topo_place(sched->topo, topology, NULL);
}

void
ascent_start(const struct victim_search *search)
{
    charge_vec *ascent = &search->sched->scratch.ascent;
    ascent->n = 0;
    VEC_APPEND(ascent, search->charges);
}

void
ascent_step(const struct victim_search *search)
{
    VEC_FOR_EACH (charge, &search->sched->scratch.ascent) {
        charge->amount = narrow(ledger_spill(charge->fq, widen(charge->amount)));
        charge->fq = charge->fq->parent;
    }
}

bool
ascent_exceeds_maximum(const struct victim_search *search)
{
    VEC_FOR_EACH (charge, &search->sched->scratch.ascent) {
        if (charge->amount &&
            charge->fq->used[LEDGER_PLANNED] + widen(charge->amount) > charge->fq->maximum) {
            return true;
        }
    }
    return false;
}

void
search_restart(struct victim_search *search)
{
    search->stamp = ++search->sched->stamp;
    VEC_FOR_EACH (charge, search->charges) {
        if (charge->contested) {
            charge->fq->root->wanted = search->stamp;
        }
    }
}

static bool
borrows_wanted(const struct victim_search *search, const struct quota_node *node, bool or_nodes)
{
    VEC_FOR_EACH (item, &node->quotas) {
        const struct flavor_quota *fq = *item;
        if (ledger_borrows(fq) &&
            (fq->root->wanted == search->stamp || (or_nodes && fq->has_topology))) {
            return true;
        }
    }
    return false;
}

bool
search_may_reclaim_from(const struct victim_search *search, const struct quota_node *node)
{
    return borrows_wanted(search, node, search->topology);
}

bool
search_rules_out(const struct victim_search *search, struct quota_node *node)
{
    return search->queue->spec->reclaim == PREEMPT_LOWER_PRIORITY &&
           node_lowest_priority(node) >= search->entry->shape->priority;
}

/* Whether evicting 'allocation' frees quota or nodes that the preemptor lacks and may take. */
static bool
is_in_the_way(const struct victim_search *search, const struct allocation *allocation)
{
    bool wanted = false, borrowed = false;
    VEC_FOR_EACH (charge, &allocation->charges) {
        wanted |= charge->fq->root->wanted == search->stamp;
        borrowed |= charge->fq->has_topology && ledger_borrows(charge->fq);
    }
    if (!search->topology) {
        return wanted;
    }
    bool own = allocation->queue == search->queue;
    return (wanted && (own || borrows_wanted(search, &allocation->queue->node, false))) ||
           ((own || borrowed) &&
            topo_competes(search->sched->topo, allocation->node_charge, search->topology));
}

usec_t
allocation_protected_until(const struct allocation *allocation)
{
    const struct sched_workload *workload = &allocation->entry->workload;
    usec_t min_runtime = allocation->queue->node.min_runtime;
    if (!min_runtime || allocation->evicted || allocation->is_claim) {
        return 0;
    }
    return (workload->admitted_at ? workload->admitted_at : workload->reserved_at) + min_runtime;
}

static bool
is_exempt(const struct victim_search *search, const struct allocation *allocation)
{
    for (size_t i = 0; i < search->n_exempt; i++) {
        if (search->exempt[i] == allocation) {
            return true;
        }
    }
    return false;
}

/* Under fair sharing a former victim may evict its preemptor only to reclaim its own quota. */
static bool
would_loop(const struct victim_search *search, const struct allocation *allocation)
{
    struct preemption_loops *loops = &search->queue->node.tree->loops;
    const struct sched *sched = search->sched;
    return loops_forbid(loops, search->entry, allocation->entry, sched->now) ||
           (sched->policy->fair_sharing && !search->entitled &&
            allocation->queue != search->queue &&
            loops_forbid(loops, allocation->entry, search->entry, sched->now));
}

static bool
is_candidate(const struct victim_search *search, const struct allocation *allocation)
{
    if (allocation->claimed_by || allocation->stuck || is_exempt(search, allocation) ||
        (search->preferred_stamp && allocation->preferred != search->preferred_stamp) ||
        !is_in_the_way(search, allocation) ||
        (allocation->queue != search->queue && !allocation->evicted &&
         allocation_is_covered(allocation))) {
        return false;
    }
    if (!allocation->evicted && would_loop(search, allocation)) {
        return false;
    }
    usec_t until = allocation_protected_until(allocation);
    if (until > search->now) {
        *search->protected_until = MIN(*search->protected_until, until);
        return false;
    }
    return true;
}

struct allocation *
search_peek(struct victim_search *search, struct queue *queue)
{
    const struct sched_entry *preemptor = search->entry;
    bool own = queue == search->queue;
    enum preemption_policy policy =
        own ? search->queue->spec->within_queue : search->queue->spec->reclaim;
    struct victim_source *source = &queue->source;
    if (source->search != search->stamp) {
        *source = (struct victim_source){.search = search->stamp};
        if (policy && !queue->inactive_reason && queue->spec &&
            (own || search_may_reclaim_from(search, &queue->node))) {
            allocations_sort(queue);
            source->left = queue->allocations.n;
        }
    }
    while (!source->next && source->left) {
        struct allocation *allocation = queue->allocations.items[--source->left];
        search->sched->work++;
        if (policy_allows(policy, preemptor, allocation)) {
            source->next = is_candidate(search, allocation) ? allocation : NULL;
        } else if (policy_spares_rest(policy, preemptor, allocation)) {
            source->left = 0;
        }
    }
    return source->next;
}

/* The preemptor starts once its victims have stopped, and its time limit counts from then. */
static struct applicant
search_applicant(const struct victim_search *search)
{
    usec_t delay = 0;
    VEC_FOR_EACH (victim, search->victims) {
        delay = MAX(delay, victim->allocation->entry->workload.grace_period);
    }
    return applicant_of(search->entry, search->sched->now + delay);
}

const struct quota_node *
search_overrun_target(const struct victim_search *search)
{
    struct overrun overrun = {0};
    if (search->queue->limits.calendar) {
        overrun = room_find_overrun(search_applicant(search), search->charges, TALLY_PLANNED,
                                    OVERRUN_UNLENT);
    }
    return overrun.amount ? overrun.node : NULL;
}

static bool
fits_beside_reservations(const struct victim_search *search)
{
    if (search->charged) {
        charges_apply(search->charges, LEDGER_PLANNED, -1);
    }
    bool fits = room_for_charges(search_applicant(search), search->charges, LEDGER_PLANNED);
    if (search->charged) {
        charges_apply(search->charges, LEDGER_PLANNED, 1);
    }
    return fits;
}

static bool
search_fits(const struct victim_search *search)
{
    bool has_reservations = search->queue->limits.calendar;
    VEC_FOR_EACH (charge, search->charges) {
        const struct flavor_quota *fq = charge->fq;
        wide_t amount = search->charged ? 0 : widen(charge->amount);
        if ((search->no_borrowing && fq->used[LEDGER_PLANNED] + amount > fq->quota) ||
            (charge->amount && !has_reservations &&
             amount > ledger_available(fq, LEDGER_PLANNED))) {
            return false;
        }
    }
    return (!has_reservations || fits_beside_reservations(search)) &&
           (!search->topology || topology_fits(search->sched, search->topology));
}

bool
search_take(struct victim_search *search, struct allocation *allocation, enum victim_reason reason)
{
    VEC_PUSH(search->victims, (struct victim){allocation, reason});
    search->sched->work += 2;
    return search_fits(search);
}

/* Spares every victim that the request fits without.  The last victim is known to be needed. */
static void
minimise(struct victim_search *search)
{
    victim_vec *victims = search->victims;
    for (size_t i = victims->n - 1; i--;) {
        allocation_restore(search->sched, victims->items[i].allocation);
        if (search_fits(search)) {
            victims->items[i] = victims->items[--victims->n];
        } else {
            allocation_lift(search->sched, victims->items[i].allocation);
        }
    }
}

static bool
run(struct victim_search *search)
{
    bool fair = search->sched->policy->fair_sharing;
    for (search->n_exempt = 0;;) {
        search->victims->n = 0;
        search->no_borrowing = false;
        search_restart(search);
        bool found = fair ? fair_search(search) : classical_search(search);
        if (found) {
            minimise(search);
        }
        const struct allocation *mutual = found && fair ? fair_find_mutual(search) : NULL;
        victims_restore(search->sched, search->victims);
        if (found && !mutual) {
            return true;
        }
        if (!found || search->n_exempt == MAX_EXEMPT) {
            search->victims->n = 0;
            return false;
        }
        search->exempt[search->n_exempt++] = mutual;
    }
}

struct ranked_candidate {
    struct allocation *allocation;
    bool own;
};

static int
compare_ranked(const void *a_, const void *b_)
{
    const struct ranked_candidate *a = a_, *b = b_;
    return a->allocation->evicted == b->allocation->evicted && a->own != b->own
               ? COMPARE(a->own, b->own)
               : allocations_compare(a->allocation, b->allocation);
}

/* Marks the candidates whose eviction clears one domain at less cost than the usual order would.
 * Returns the stamp with which they are marked, or 0 if there are none. */
static uint64_t
mark_preferred(struct victim_search *search)
{
    struct sched *sched = search->sched;
    VEC(struct ranked_candidate) ranking = {0};
    search_restart(search);
    classical_collect(search);
    VEC_FOR_EACH (item, &sched->scratch.sources) {
        struct queue *queue = *item;
        for (; search_peek(search, queue); queue->source.next = NULL) {
            VEC_PUSH(&ranking,
                     (struct ranked_candidate){queue->source.next, queue == search->queue});
        }
    }
    VEC_SORT(&ranking, compare_ranked);

    struct topo_candidate *candidates = xcalloc(ranking.n, sizeof *candidates);
    for (size_t i = 0; i < ranking.n; i++) {
        const struct ranked_candidate *this = &ranking.items[i];
        candidates[i].charge = this->allocation->node_charge;
        candidates[i].evicted = this->allocation->evicted;
        candidates[i].ties = i && this[-1].own == this->own &&
                             this[-1].allocation->evicted == this->allocation->evicted &&
                             this[-1].allocation->priority == this->allocation->priority;
    }
    uint64_t mark = 0;
    if (topo_prefer_victims(sched->topo, search->topology, candidates, ranking.n)) {
        mark = search->stamp;
        for (size_t i = 0; i < ranking.n; i++) {
            ranking.items[i].allocation->preferred = candidates[i].preferred ? mark : 0;
        }
    }
    free(candidates);
    VEC_DESTROY(&ranking);
    return mark;
}

/* Replaces the victims by those that clear one domain, if every policy allows that too. */
static void
prefer_one_domain(struct victim_search *search)
{
    search->preferred_stamp = mark_preferred(search);
    if (search->preferred_stamp) {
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

enum nomination_outcome
victims_find(struct victim_search *search)
{
    struct queue *queue = search->queue = entry_queue(search->entry);
    struct cohort_tree *tree = queue->node.tree;
    enum nomination_outcome outcome = OUTCOME_BLOCKED;
    search->victims->n = 0;

    if (search->topology) {
        claims_vacate_nodes(search->sched, tree, true);
    }
    if (!list_is_empty(&tree->claimants) && search_fits(search)) {
        outcome = OUTCOME_AWAITS;
    } else if (!search->no_preemption && (queue->spec->within_queue || queue->spec->reclaim) &&
               !budgets_would_demote(search->sched, search->entry, search->charges) &&
               (search->sched->testing.exhaustive ||
                !bound_rules_out(search->sched, search->entry, search->charges)) &&
               run(search)) {
        outcome = OUTCOME_PREEMPTS;
        if (search->topology && search->victims->n > 1) {
            prefer_one_domain(search);
        }
    }
    if (search->topology) {
        claims_vacate_nodes(search->sched, tree, false);
    }
    return outcome;
}
