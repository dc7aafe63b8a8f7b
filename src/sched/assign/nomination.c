#include "nomination.h"

#include <string.h>

#include "flavors.h"
#include "sched/limits/limit_table.h"
#include "sched/preempt/victims.h"
#include "sched/quota/ledger.h"

static int32_t
set_count(const struct nomination *nomination, size_t set)
{
    const struct quota_request *request = nomination->entry->shape->request;
    return (int) set == request->elastic ? nomination->count : request->demand->items[set].count;
}

/* The pods on flavors that delay placement are listed if 'delayed', and else the others.  Those
 * that are left out keep their flavor, with a count of 0. */
static bool
list_pods(const struct nomination *nomination, size_t n_needs, bool delayed,
          struct topo_request *topology)
{
    const struct quota_request *request = nomination->entry->shape->request;
    bool any = false;
    topology->n = request->placed ? request->demand->n : 0;
    topology->assume_empty = false;
    for (size_t set = 0; set < topology->n; set++) {
        struct topo_pod_set *pods = &topology->sets[set];
        *pods =
            (struct topo_pod_set){&request->demand->items[set], NULL, set_count(nomination, set)};
        for (size_t i = 0; i < n_needs; i++) {
            const struct need *need = &request->needs.items[i];
            const struct flavor_quota *fq =
                need->spec_quotas[nomination->flavors.items[i] * need->n_resources];
            if (need->sets >> set & 1 && fq->has_topology) {
                pods->flavor = fq->flavor;
                pods->count = fq->delays_placement == delayed ? pods->count : 0;
                any |= fq->delays_placement == delayed;
            }
        }
    }
    return any;
}

bool
nomination_topology(const struct nomination *nomination, size_t n_needs,
                    struct topo_request *topology)
{
    return list_pods(nomination, n_needs, false, topology);
}

bool
nomination_delayed_topology(const struct nomination *nomination, size_t n_needs,
                            struct topo_request *topology)
{
    return list_pods(nomination, n_needs, true, topology);
}

static void
search_for(struct sched *sched, struct nomination *nomination, usec_t now, bool no_preemption)
{
    struct topo_request topology;
    bool has_topology = nomination_topology(nomination, nomination->flavors.n, &topology);
    VEC_FOR_EACH (charge, &nomination->charges) {
        charge->contested |= has_topology && charge->fq->has_topology;
    }
    struct victim_search search = {
        .sched = sched,
        .entry = nomination->entry,
        .charges = &nomination->charges,
        .topology = has_topology ? &topology : NULL,
        .now = now,
        .no_preemption = no_preemption,
        .victims = &nomination->victims,
        .protected_until = &nomination->protected_until,
    };
    nomination->outcome = victims_find(&search);
}

void
nomination_search(struct sched *sched, struct nomination *nomination, usec_t now)
{
    search_for(sched, nomination, now, false);
}

/* Resource by resource, a flavor that needs preemption can rate better than one that fits, and yet
 * have no victims for the whole workload.  This replaces such a nomination by one that fits. */
static void
fall_back(struct sched *sched, struct nomination *nomination)
{
    struct nomination plain = {
        .entry = nomination->entry,
        .count = nomination->count,
        .protected_until = nomination->protected_until,
    };
    flavors_assign(sched, &(struct nomination_options){.no_preemption = true}, &plain);
    if (plain.outcome == OUTCOME_FITS) {
        plain.resume.n = 0;
        nomination_destroy(nomination);
        *nomination = plain;
    } else {
        nomination_destroy(&plain);
    }
}

static bool
try_size(struct sched *sched, const struct nomination_options *options, int32_t count,
         struct nomination *nomination)
{
    nomination->count = count;
    flavors_assign(sched, options, nomination);
    if (nomination->outcome == OUTCOME_BLOCKED) {
        search_for(sched, nomination, options->now, options->no_preemption);
    }
    if (nomination->outcome <= OUTCOME_BLOCKED && !nomination->resume.n &&
        (nomination->saw_fit || options->starts)) {
        fall_back(sched, nomination);
    }
    return nomination->outcome > OUTCOME_BLOCKED;
}

/* Like try_size(), but goes on to later flavors if the scan stopped at one without victims. */
static bool
try_every_flavor(struct sched *sched, struct nomination_options options, int32_t count,
                 struct nomination *nomination)
{
    flavor_vec starts = {0};
    bool found = try_size(sched, &options, count, nomination);
    for (int i = 0; !found && nomination->resume.n && i < MAX_GROUP_FLAVORS; i++) {
        flavors_copy(&starts, &nomination->resume);
        options.starts = &starts;
        found = try_size(sched, &options, count, nomination);
    }
    VEC_DESTROY(&starts);
    return found;
}

/* Replaces a nomination that failed by the largest smaller size that a bisection finds. */
static void
shrink(struct sched *sched, const struct nomination_options *options, struct nomination *nomination)
{
    const struct quota_request *request = nomination->entry->shape->request;
    const struct pod_demand *pods = &request->demand->items[request->elastic];
    struct nomination_options quiet = {.now = options->now, .starts = options->starts};
    struct nomination *probe = &sched->scratch.probe;

    int32_t step = request_size_step(request), failed_count = nomination->count;
    int32_t most = failed_count / step, least = (pods->min_count - 1) / step + 1;
    for (int32_t low = 0, high = most - least + 1; low < high;) {
        int32_t cut = low + (high - low) / 2, count = (most - cut) * step;
        probe->entry = nomination->entry;
        probe->protected_until = nomination->protected_until;
        bool last_chance = most - cut == least && !nomination->resume.n;
        if (count < failed_count && (last_chance ? try_every_flavor(sched, quiet, count, probe)
                                                 : try_size(sched, &quiet, count, probe))) {
            struct nomination failed = *nomination;
            *nomination = *probe;
            *probe = failed;
            high = cut;
        } else {
            nomination->protected_until = probe->protected_until;
            low = cut + 1;
        }
    }
}

void
nomination_make(struct sched *sched, struct sched_entry *entry,
                const struct nomination_options *options, struct nomination *nomination)
{
    const struct quota_request *request = entry->shape->request;
    nomination->entry = entry;
    nomination->protected_until = USEC_NEVER;
    int32_t count = request->elastic < 0 ? 0
                    : options->smallest  ? request_smallest_count(request)
                                         : limits_most_pods(sched, entry);
    if (!try_size(sched, options, count, nomination) && request->elastic >= 0 &&
        !options->no_preemption) {
        shrink(sched, options, nomination);
    }
}

/* How much of a pair 'admission' gives the pod sets of 'need', or -1 if it lacks the pair. */
static int64_t
granted(const struct admission *admission, const struct need *need, const struct flavor_quota *fq)
{
    int64_t total = -1;
    for (size_t set = 0; set < admission->assignments.n; set++) {
        VEC_FOR_EACH (grant, &admission->assignments.items[set].grants) {
            if (need->sets >> set & 1 && grant->resource == fq->resource &&
                grant->flavor == fq->flavor) {
                total = amount_add(MAX(total, 0), grant->amount);
            }
        }
    }
    return total;
}

static bool
adopt_need(struct nomination *nomination, const struct need *need,
           const struct admission *admission)
{
    const struct need_item *items = nomination->entry->shape->request->items.items;
    for (size_t flavor = 0; flavor < need->n_flavors; flavor++) {
        bool same = need->eligible >> flavor & 1;
        for (size_t i = need->first_item; same && i < need->first_item + need->n_items; i++) {
            same = granted(admission, need, need_quota(need, flavor, &items[i])) ==
                   need_amount(&items[i], nomination->count);
        }
        if (same) {
            VEC_PUSH(&nomination->flavors, (uint8_t) flavor);
            for (size_t i = need->first_item; i < need->first_item + need->n_items; i++) {
                charges_add(&nomination->charges, need_quota(need, flavor, &items[i]),
                            need_amount(&items[i], nomination->count), false);
            }
            return true;
        }
    }
    return false;
}

bool
nomination_adopt(struct nomination *nomination, struct sched_entry *entry,
                 const struct admission *admission)
{
    const struct quota_request *request = entry->shape->request;
    if (request->inadmissible || !admission ||
        admission->cluster_queue != request->local_queue->queue->node.name ||
        admission->assignments.n != request->demand->n) {
        return false;
    }
    nomination->entry = entry;
    nomination->count =
        request->elastic < 0 ? 0 : admission->assignments.items[request->elastic].count;
    nomination->charges.n = nomination->flavors.n = nomination->victims.n = 0;
    for (size_t set = 0; set < request->demand->n; set++) {
        const struct pod_demand *pods = &request->demand->items[set];
        const struct assignment *assignment = &admission->assignments.items[set];
        if (assignment->pod_set != pods->name || assignment->count != set_count(nomination, set) ||
            assignment->count < pods->min_count || assignment->count > pods->count) {
            return false;
        }
    }
    VEC_FOR_EACH (need, &request->needs) {
        if (!adopt_need(nomination, need, admission)) {
            return false;
        }
    }
    return true;
}

static void
fill_assignment(void *owner, const struct nomination *nomination, size_t set,
                struct assignment *assignment)
{
    const struct quota_request *request = nomination->entry->shape->request;
    const struct pod_demand *pods = &request->demand->items[set];
    struct grant *grants = rc_array(owner, pods->quota.n + 1, sizeof *grants);
    size_t n = 0;
    assignment->pod_set = rc_atom(owner, pods->name);
    assignment->count = set_count(nomination, set);
    for (size_t i = 0; i < request->needs.n; i++) {
        const struct need *need = &request->needs.items[i];
        for (size_t j = 0; need->sets >> set & 1 && j < need->n_items; j++) {
            const struct flavor_quota *fq = need_quota(need, nomination->flavors.items[i],
                                                       &request->items.items[need->first_item + j]);
            int64_t per_pod = pod_demand_amount(pods, fq->resource);
            if (per_pod >= 0 && n <= pods->quota.n) {
                grants[n++] =
                    (struct grant){rc_atom(owner, fq->resource), rc_atom(owner, fq->flavor),
                                   amount_multiply(per_pod, assignment->count)};
            }
        }
    }
    qsort(grants, n, sizeof *grants, atom_compare);
    assignment->grants.items = grants;
    assignment->grants.n = n;
}

/* Takes the references in 'placements', which may be NULL. */
static const struct admission *
build_admission(const struct nomination *nomination, const struct placement **placements)
{
    const struct quota_request *request = nomination->entry->shape->request;
    struct admission *admission = rc_new(sizeof *admission);
    struct assignment *assignments = rc_array(admission, request->demand->n, sizeof *assignments);
    struct topo_request delayed;
    bool delays = nomination_delayed_topology(nomination, nomination->flavors.n, &delayed);
    for (size_t set = 0; set < request->demand->n; set++) {
        fill_assignment(admission, nomination, set, &assignments[set]);
        if (delays && delayed.sets[set].flavor && delayed.sets[set].count) {
            assignments[set].delayed = DELAYED_PENDING;
        }
        assignments[set].placement = placements ? rc_adopt(admission, placements[set]) : NULL;
    }
    admission->cluster_queue = rc_atom(admission, request->local_queue->queue->node.name);
    admission->assignments.items = assignments;
    admission->assignments.n = request->demand->n;
    return admission;
}

const struct admission *
nomination_admission(struct sched *sched, const struct nomination *nomination, bool assume_empty)
{
    const flavor_vec *flavors = &nomination->flavors;
    struct topo_request topology;
    if (nomination_topology(nomination, flavors->n, &topology)) {
        const struct placement *placements[MAX_POD_SETS] = {0};
        topology.assume_empty = assume_empty;
        sched->work += PLACEMENT_WORK;
        return topo_place(sched->topo, &topology, placements)
                   ? build_admission(nomination, placements)
                   : NULL;
    }

    struct quota_request *request = nomination->entry->shape->request;
    if (!request->admission || request->admission_count != nomination->count ||
        (flavors->n && memcmp(request->admission_flavors.items, flavors->items, flavors->n) != 0)) {
        RC_MOVE(request->admission, build_admission(nomination, NULL));
        request->admission_count = nomination->count;
        flavors_copy(&request->admission_flavors, flavors);
    }
    return rc_ref(request->admission);
}

void
flavors_copy(flavor_vec *to, const flavor_vec *from)
{
    to->n = 0;
    VEC_APPEND(to, from);
}
