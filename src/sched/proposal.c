#include "proposal.h"

#include <string.h>

#include "flavors.h"
#include "plan.h"
#include "victims.h"

void
proposal_destroy(struct proposal *proposal)
{
    VEC_DESTROY(&proposal->charges);
    VEC_DESTROY(&proposal->flavors);
    VEC_DESTROY(&proposal->victims);
    VEC_DESTROY(&proposal->resume);
}

static int32_t
set_count(const struct proposal *proposal, size_t set)
{
    const struct plan *plan = proposal->entry->shape->plan;
    return (int) set == plan->elastic ? proposal->count : plan->demand->items[set].count;
}

bool
proposal_nodes(const struct proposal *proposal, size_t n_needs, struct topo_request *request)
{
    const struct plan *plan = proposal->entry->shape->plan;
    bool any = false;
    request->n = plan->placed ? plan->demand->n : 0;
    request->assume_empty = false;
    for (size_t set = 0; set < request->n; set++) {
        struct topo_pod_set *pods = &request->sets[set];
        *pods = (struct topo_pod_set){&plan->demand->items[set], NULL, set_count(proposal, set)};
        for (size_t i = 0; i < n_needs; i++) {
            const struct need *need = &plan->needs.items[i];
            const struct cell *cell = need->offers[proposal->flavors.items[i] * need->n_resources];
            if (need->sets >> set & 1 && cell->on_nodes) {
                pods->flavor = cell->flavor;
                any = true;
            }
        }
    }
    return any;
}

static void
search_for(struct sched *sched, struct proposal *proposal, usec_t now, bool peaceful)
{
    struct topo_request nodes;
    bool on_nodes = proposal_nodes(proposal, proposal->flavors.n, &nodes);
    VEC_FOR_EACH (charge, &proposal->charges) {
        charge->contested |= on_nodes && charge->cell->on_nodes;
    }
    struct search search = {
        .sched = sched,
        .entry = proposal->entry,
        .charges = &proposal->charges,
        .nodes = on_nodes ? &nodes : NULL,
        .now = now,
        .peaceful = peaceful,
        .victims = &proposal->victims,
        .protected_until = &proposal->protected_until,
    };
    proposal->outcome = victims_find(&search);
}

void
proposal_search(struct sched *sched, struct proposal *proposal, usec_t now)
{
    search_for(sched, proposal, now, false);
}

/* A flavor can look better than one that fits, resource by resource, and yet have no victims for
 * the whole.  Replaces such a proposal by one that needs no victims, if there is one. */
static void
fall_back(struct sched *sched, struct proposal *proposal)
{
    struct proposal plain = {
        .entry = proposal->entry,
        .count = proposal->count,
        .protected_until = proposal->protected_until,
    };
    flavors_assign(sched, &(struct attempt){.peaceful = true}, &plain);
    if (plain.outcome == OUTCOME_FITS) {
        plain.resume.n = 0;
        proposal_destroy(proposal);
        *proposal = plain;
    } else {
        proposal_destroy(&plain);
    }
}

static bool
try_size(struct sched *sched, const struct attempt *attempt, int32_t count,
         struct proposal *proposal)
{
    proposal->count = count;
    flavors_assign(sched, attempt, proposal);
    if (proposal->outcome == OUTCOME_BLOCKED) {
        search_for(sched, proposal, attempt->now, attempt->peaceful);
    }
    if (proposal->outcome <= OUTCOME_BLOCKED && !proposal->resume.n &&
        (proposal->saw_fit || attempt->starts)) {
        fall_back(sched, proposal);
    }
    return proposal->outcome > OUTCOME_BLOCKED;
}

/* Only whole slices can be placed. */
static int32_t
size_step(const struct pod_demand *pods)
{
    return pods->topology->n_layers ? MAX(pods->topology->layers[0].size, 1) : 1;
}

static int32_t
smallest_count(const struct plan *plan)
{
    if (plan->elastic < 0) {
        return 0;
    }
    const struct pod_demand *pods = &plan->demand->items[plan->elastic];
    int64_t step = size_step(pods), rounded = (pods->min_count + step - 1) / step * step;
    return (int32_t) MIN(rounded, pods->count);
}

/* Like try_size(), but goes on to later flavors if the scan stopped at one without victims. */
static bool
try_every_flavor(struct sched *sched, struct attempt attempt, int32_t count,
                 struct proposal *proposal)
{
    flavor_vec starts = {0};
    bool found = try_size(sched, &attempt, count, proposal);
    for (int i = 0; !found && proposal->resume.n && i < MAX_GROUP_FLAVORS; i++) {
        flavors_copy(&starts, &proposal->resume);
        attempt.starts = &starts;
        found = try_size(sched, &attempt, count, proposal);
    }
    VEC_DESTROY(&starts);
    return found;
}

/* Replaces a proposal that failed by the largest smaller one that a bisection finds. */
static void
shrink(struct sched *sched, const struct attempt *attempt, struct proposal *proposal)
{
    const struct plan *plan = proposal->entry->shape->plan;
    const struct pod_demand *pods = &plan->demand->items[plan->elastic];
    struct attempt quiet = {.now = attempt->now, .starts = attempt->starts};
    struct proposal *probe = &sched->probe;

    int32_t step = size_step(pods);
    int32_t most = pods->count / step, least = (pods->min_count - 1) / step + 1;
    for (int32_t low = 0, high = most - least + 1; low < high;) {
        int32_t cut = low + (high - low) / 2, count = (most - cut) * step;
        probe->entry = proposal->entry;
        probe->protected_until = proposal->protected_until;
        bool last_chance = most - cut == least && !proposal->resume.n;
        if (count < pods->count && (last_chance ? try_every_flavor(sched, quiet, count, probe)
                                                : try_size(sched, &quiet, count, probe))) {
            struct proposal failed = *proposal;
            *proposal = *probe;
            *probe = failed;
            high = cut;
        } else {
            proposal->protected_until = probe->protected_until;
            low = cut + 1;
        }
    }
}

void
proposal_make(struct sched *sched, struct sched_entry *entry, const struct attempt *attempt,
              struct proposal *proposal)
{
    const struct plan *plan = entry->shape->plan;
    proposal->entry = entry;
    proposal->protected_until = USEC_NEVER;
    int32_t count = attempt->smallest ? smallest_count(plan) : plan_full_count(plan);
    if (!try_size(sched, attempt, count, proposal) && plan->elastic >= 0 && !attempt->peaceful) {
        shrink(sched, attempt, proposal);
    }
}

/* What 'admission' gives the pod sets of 'need' of one pair, or -1 if it does not name it. */
static int64_t
granted(const struct admission *admission, const struct need *need, const struct cell *cell)
{
    int64_t total = -1;
    for (size_t set = 0; set < admission->assignments.n; set++) {
        VEC_FOR_EACH (grant, &admission->assignments.items[set].grants) {
            if (need->sets >> set & 1 && grant->resource == cell->resource &&
                grant->flavor == cell->flavor) {
                total = amount_add(MAX(total, 0), grant->amount);
            }
        }
    }
    return total;
}

static bool
adopt_need(struct proposal *proposal, const struct need *need, const struct admission *admission)
{
    const struct need_item *items = proposal->entry->shape->plan->items.items;
    for (size_t flavor = 0; flavor < need->n_flavors; flavor++) {
        bool same = need->eligible >> flavor & 1;
        for (size_t i = need->first_item; same && i < need->first_item + need->n_items; i++) {
            same = granted(admission, need, need_cell(need, flavor, &items[i])) ==
                   need_amount(&items[i], proposal->count);
        }
        if (same) {
            VEC_PUSH(&proposal->flavors, (uint8_t) flavor);
            for (size_t i = need->first_item; i < need->first_item + need->n_items; i++) {
                charges_add(&proposal->charges, need_cell(need, flavor, &items[i]),
                            need_amount(&items[i], proposal->count), false);
            }
            return true;
        }
    }
    return false;
}

bool
proposal_adopt(struct proposal *proposal, struct sched_entry *entry,
               const struct admission *admission)
{
    const struct plan *plan = entry->shape->plan;
    if (plan->bar || !admission || admission->cluster_queue != plan->local->queue->member.name ||
        admission->assignments.n != plan->demand->n) {
        return false;
    }
    proposal->entry = entry;
    proposal->count = plan->elastic < 0 ? 0 : admission->assignments.items[plan->elastic].count;
    proposal->charges.n = proposal->flavors.n = proposal->victims.n = 0;
    for (size_t set = 0; set < plan->demand->n; set++) {
        const struct pod_demand *pods = &plan->demand->items[set];
        const struct assignment *assignment = &admission->assignments.items[set];
        if (assignment->pod_set != pods->name || assignment->count != set_count(proposal, set) ||
            assignment->count < pods->min_count || assignment->count > pods->count) {
            return false;
        }
    }
    VEC_FOR_EACH (need, &plan->needs) {
        if (!adopt_need(proposal, need, admission)) {
            return false;
        }
    }
    return true;
}

static int
compare_grants(const void *a, const void *b)
{
    return strcmp(((const struct grant *) a)->resource, ((const struct grant *) b)->resource);
}

static void
fill_assignment(void *owner, const struct proposal *proposal, size_t set,
                struct assignment *assignment)
{
    const struct plan *plan = proposal->entry->shape->plan;
    const struct pod_demand *pods = &plan->demand->items[set];
    struct grant *grants = rc_array(owner, pods->quota.n + 1, sizeof *grants);
    size_t n = 0;
    assignment->pod_set = rc_atom(owner, pods->name);
    assignment->count = set_count(proposal, set);
    for (size_t i = 0; i < plan->needs.n; i++) {
        const struct need *need = &plan->needs.items[i];
        for (size_t j = 0; need->sets >> set & 1 && j < need->n_items; j++) {
            const struct cell *cell = need_cell(need, proposal->flavors.items[i],
                                                &plan->items.items[need->first_item + j]);
            int64_t per_pod = pod_demand_amount(pods, cell->resource);
            if (per_pod >= 0 && n <= pods->quota.n) {
                grants[n++] =
                    (struct grant){rc_atom(owner, cell->resource), rc_atom(owner, cell->flavor),
                                   amount_multiply(per_pod, assignment->count)};
            }
        }
    }
    qsort(grants, n, sizeof *grants, compare_grants);
    assignment->grants.items = grants;
    assignment->grants.n = n;
}

/* Takes the references in 'placements', which may be NULL. */
static const struct admission *
build_admission(const struct proposal *proposal, const struct placement **placements)
{
    const struct plan *plan = proposal->entry->shape->plan;
    struct admission *admission = rc_new(sizeof *admission);
    struct assignment *assignments = rc_array(admission, plan->demand->n, sizeof *assignments);
    for (size_t set = 0; set < plan->demand->n; set++) {
        fill_assignment(admission, proposal, set, &assignments[set]);
        assignments[set].placement = placements ? rc_adopt(admission, placements[set]) : NULL;
    }
    admission->cluster_queue = rc_atom(admission, plan->local->queue->member.name);
    admission->assignments.items = assignments;
    admission->assignments.n = plan->demand->n;
    return admission;
}

const struct admission *
proposal_admission(struct sched *sched, const struct proposal *proposal, bool assume_empty)
{
    const flavor_vec *flavors = &proposal->flavors;
    struct topo_request nodes;
    if (proposal_nodes(proposal, flavors->n, &nodes)) {
        const struct placement *placements[MAX_POD_SETS] = {0};
        nodes.assume_empty = assume_empty;
        sched->work += PLACEMENT_WORK;
        return topo_place(sched->topo, &nodes, placements) ? build_admission(proposal, placements)
                                                           : NULL;
    }

    struct plan *plan = proposal->entry->shape->plan;
    if (!plan->admission || plan->admission_count != proposal->count ||
        (flavors->n && memcmp(plan->admission_flavors.items, flavors->items, flavors->n) != 0)) {
        RC_MOVE(plan->admission, build_admission(proposal, NULL));
        plan->admission_count = proposal->count;
        flavors_copy(&plan->admission_flavors, flavors);
    }
    return rc_ref(plan->admission);
}

void
flavors_copy(flavor_vec *to, const flavor_vec *from)
{
    to->n = 0;
    VEC_FOR_EACH (flavor, from) {
        VEC_PUSH(to, *flavor);
    }
}
