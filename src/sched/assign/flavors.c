#include "flavors.h"

#include <string.h>

#include "sched/limits/limit_table.h"
#include "sched/preempt/victims.h"
#include "sched/reservations/reservation_limit.h"

/* What it takes for a workload to get a pair or a flavor, worst first. */
enum fit_mode {
    MODE_NO_FIT,
    MODE_NO_CANDIDATES,
    MODE_PREEMPT,
    MODE_RECLAIM,
    MODE_AWAIT,
    MODE_FIT,
};

struct flavor_rating {
    enum fit_mode mode;
    int level;
};

/* A flavor, rated for one need. */
struct flavor_option {
    struct flavor_rating rating; /* The rating of its worst resource. */
    int level;                   /* The highest borrowing level of its resources. */
    uint64_t contested; /* A bit for each item that does not fit.  Bit 63 covers all later. */
    size_t flavor;
};

struct flavor_scan {
    struct sched *sched;
    const struct nomination_options *options;
    struct nomination *nomination;
    const struct quota_request *request;
    struct queue *queue;
    const struct need *need;
};

void
rejections_destroy(struct rejections *rejections)
{
    VEC_FOR_EACH (line, &rejections->lines) {
        wait_reason_destroy(&line->reason);
    }
    VEC_DESTROY(&rejections->lines);
    VEC_DESTROY(&rejections->lacking);
    VEC_DESTROY(&rejections->caps);
}

/* Adds a rejection for the present need, and returns its reason to fill in; or NULL if the caller
 * wants no rejections. */
static struct wait_reason *
reject(const struct flavor_scan *scan)
{
    struct rejections *rejections = scan->options->rejections;
    if (!rejections) {
        return NULL;
    }
    VEC_PUSH(&rejections->lines, (struct rejection){.sets = scan->need->sets});
    return &rejections->lines.items[rejections->lines.n - 1].reason;
}

/* Makes the rejections from 'first' up to 'end' no longer concern the pod sets 'sets'. */
static void
drop_rejections(struct rejections *rejections, size_t first, size_t end, uint32_t sets)
{
    for (size_t i = first; i < end; i++) {
        rejections->lines.items[i].sets &= ~sets;
    }
}

static wide_t
find_room(const struct flavor_scan *scan, struct flavor_quota *fq, int64_t total,
          enum ledger ledger)
{
    return fq->reserved ? room_for_pair(applicant_of(scan->nomination->entry, scan->sched->now),
                                        &scan->nomination->charges, fq, total, ledger)
                        : ledger_available(fq, ledger);
}

static void
describe_shortage(const struct flavor_scan *scan, struct flavor_quota *fq, int64_t earlier,
                  int64_t amount, wide_t room)
{
    struct rejections *rejections = scan->options->rejections;
    wide_t total = widen(amount_add(earlier, amount));
    if (total > fq->capacity) {
        WAIT_ADD(reject(scan), WAIT_OVER_CAPACITY, fq->resource, .names = {fq->flavor},
                 .amounts = {earlier, amount, narrow(fq->capacity)});
    } else {
        const struct sched_entry *entry = scan->nomination->entry;
        struct wait_reason *reason = reject(scan);
        WAIT_ADD(reason, WAIT_QUOTA_IN_USE, fq->resource, .names = {fq->flavor},
                 .amounts = {narrow(total - MAX(room, 0))});
        overrun_describe(scan->sched, entry,
                         room_find_pair_overrun(applicant_of(entry, scan->sched->now),
                                                &scan->nomination->charges, fq, narrow(total),
                                                TALLY_PLANNED),
                         reason);
        VEC_PUSH(&rejections->lacking, fq->root);
    }

    const struct flavor_quota *cap = ledger_find_cap(fq, total);
    if (cap && !VEC_CONTAINS(&rejections->caps, cap)) {
        VEC_PUSH(&rejections->caps, cap);
    }
}

static bool
is_better(const struct queue *queue, struct flavor_rating a, struct flavor_rating b)
{
    bool by_level = queue->spec->prefer_preemption && a.mode > MODE_NO_CANDIDATES &&
                    b.mode > MODE_NO_CANDIDATES && a.level != b.level;
    return by_level || a.mode == b.mode ? a.mode && a.level < b.level : a.mode > b.mode;
}

/* Rates 'scratch.probe_charges' alone, by a victim search for them. */
static enum fit_mode
probe_preemption(const struct flavor_scan *scan, const struct topo_request *topology)
{
    struct sched *sched = scan->sched;
    struct victim_search search = {
        .sched = sched,
        .entry = scan->nomination->entry,
        .charges = &sched->scratch.probe_charges,
        .topology = topology,
        .now = scan->options->now,
        .no_preemption = scan->options->no_preemption,
        .victims = &sched->scratch.probe_victims,
        .protected_until = &scan->nomination->protected_until,
    };
    enum nomination_outcome outcome = victims_find(&search);
    if (outcome != OUTCOME_PREEMPTS) {
        return outcome == OUTCOME_AWAITS ? MODE_AWAIT : MODE_NO_CANDIDATES;
    }
    VEC_FOR_EACH (victim, &sched->scratch.probe_victims) {
        if (victim->reason == VICTIM_IN_QUEUE) {
            return MODE_PREEMPT;
        }
    }
    return MODE_RECLAIM;
}

static struct flavor_rating
rate_preemption(const struct flavor_scan *scan, struct flavor_quota *fq, int64_t amount)
{
    struct sched *sched = scan->sched;
    const struct cluster_queue *spec = scan->queue->spec;
    bool below_root;
    struct flavor_rating rating = {MODE_NO_FIT,
                                   ledger_borrow_level(fq, widen(amount), &below_root)};
    if (widen(amount) > fq->quota && !below_root && !spec->borrow &&
        !(sched->policy->fair_sharing && spec->reclaim) && widen(amount) > room_granted(fq)) {
        return rating;
    }

    if (sched->policy->fair_sharing && !need_has_choice(scan->need)) {
        /* No flavor is chosen and no head is ordered by this rating, so no search is needed. */
        return (struct flavor_rating){MODE_NO_CANDIDATES, rating.level};
    }

    sched->scratch.probe_charges.n = 0;
    charges_add(&sched->scratch.probe_charges, fq, amount, true);
    rating.mode = probe_preemption(scan, NULL);
    if (sched->scratch.probe_victims.n) {
        victims_lift(sched, &sched->scratch.probe_victims);
        rating.level = ledger_borrow_level(fq, widen(amount), &below_root);
        victims_restore(sched, &sched->scratch.probe_victims);
    }
    return rating;
}

/* Whether a limit keeps the workload from a pair that it could otherwise get some day. */
static bool
is_refused(const struct flavor_scan *scan, struct flavor_quota *fq, int64_t total, bool ruled_out)
{
    const struct sched_entry *entry = scan->nomination->entry;
    if (!limits_concern_pairs(scan->sched, entry->shape) || widen(total) > fq->capacity ||
        limits_allow_pair(scan->sched, entry, fq, total, NULL)) {
        return false;
    }
    if (scan->options->rejections && !ruled_out) {
        limits_allow_pair(scan->sched, entry, fq, total, reject(scan));
    }
    return true;
}

/* If another resource has 'ruled_out' the flavor already, no victims are searched for. */
static struct flavor_rating
rate_pair(const struct flavor_scan *scan, struct flavor_quota *fq, int64_t amount, bool ruled_out)
{
    const struct charge *earlier = charges_find(&scan->nomination->charges, fq);
    int64_t total = amount_add(amount, earlier ? earlier->amount : 0);
    if (is_refused(scan, fq, total, ruled_out)) {
        return (struct flavor_rating){MODE_NO_FIT, 0};
    }
    wide_t planned = find_room(scan, fq, total, LEDGER_PLANNED), room = planned;
    if (!list_is_empty(&scan->queue->node.tree->claimants)) {
        wide_t held = find_room(scan, fq, total, LEDGER_HELD);
        room = MIN(planned, held);
    }

    if (total && widen(total) > room) {
        scan->nomination->shortage += (uintptr_t) fq->flavor * 31 + (uintptr_t) fq->resource;
        if (scan->options->rejections) {
            describe_shortage(scan, fq, earlier ? earlier->amount : 0, amount, room);
        }
        if (ruled_out || widen(total) > fq->capacity) {
            return (struct flavor_rating){MODE_NO_FIT, 0};
        }
        if (widen(total) > planned) {
            return rate_preemption(scan, fq, total);
        }
    }
    bool below_root;
    return (struct flavor_rating){!total || widen(total) <= room ? MODE_FIT : MODE_AWAIT,
                                  ledger_borrow_level(fq, widen(total), &below_root)};
}

static uint64_t
item_bit(size_t index)
{
    return UINT64_C(1) << MIN(index, 63);
}

static void
add_charges(const struct flavor_scan *scan, const struct flavor_option *option, charge_vec *charges)
{
    const struct need *need = scan->need;
    for (size_t i = 0; i < need->n_items; i++) {
        const struct need_item *item = &scan->request->items.items[need->first_item + i];
        charges_add(charges, need_quota(need, option->flavor, item),
                    need_amount(item, scan->nomination->count), option->contested & item_bit(i));
    }
}

static void
describe_nodes(const struct flavor_scan *scan, size_t flavor, const struct topo_request *topology)
{
    struct rejections *rejections = scan->options->rejections;
    size_t set = topo_explain(scan->sched->topo, topology, reject(scan));
    rejections->lines.items[rejections->lines.n - 1].sets = UINT32_C(1) << set;
    const struct need *need = scan->need;
    for (size_t i = 0; i < need->n_items; i++) {
        const struct need_item *item = &scan->request->items.items[need->first_item + i];
        VEC_PUSH(&rejections->lacking, need_quota(need, flavor, item)->root);
    }
}

/* Whether an earlier need has put the same pods on the nodes of another flavor. */
static bool
placed_elsewhere(const struct flavor_scan *scan, atom_t flavor, size_t n_earlier)
{
    struct topo_request topology;
    size_t set = (size_t) __builtin_ctz(scan->need->sets);
    nomination_topology(scan->nomination, n_earlier, &topology);
    atom_t other = topology.n ? topology.sets[set].flavor : NULL;
    if (other && other != flavor) {
        bool first = strcmp(other, flavor) < 0;
        WAIT_ADD(reject(scan), WAIT_TWO_TOPOLOGY_FLAVORS,
                 .names = {first ? other : flavor, first ? flavor : other});
    }
    return other && other != flavor;
}

/* Whether some nodes could take the delayed pods of the first 'n_needs' needs.  Otherwise nodes
 * would be provisioned for nothing. */
static bool
could_be_placed_later(const struct flavor_scan *scan, size_t flavor, size_t n_needs)
{
    struct topo_request topology;
    if (!nomination_delayed_topology(scan->nomination, n_needs, &topology) ||
        topo_is_valid(scan->sched->topo, &topology)) {
        return true;
    }
    if (scan->options->rejections) {
        describe_nodes(scan, flavor, &topology);
    }
    return false;
}

/* Lowers a flavor's rating if its nodes cannot take these pods along with the earlier needs'. */
static void
rate_nodes(const struct flavor_scan *scan, struct flavor_option *option)
{
    struct sched *sched = scan->sched;
    size_t index = (size_t) (scan->need - scan->request->needs.items);
    if (placed_elsewhere(scan, scan->need->group->flavors.items[option->flavor].flavor, index)) {
        option->rating.mode = MODE_NO_FIT;
        return;
    }
    struct topo_request topology;
    scan->nomination->flavors.items[index] = (uint8_t) option->flavor;
    if (scan->need->spec_quotas[option->flavor * scan->need->n_resources]->delays_placement) {
        if (!could_be_placed_later(scan, option->flavor, index + 1)) {
            option->rating.mode = MODE_NO_FIT;
        }
        return;
    }
    if (!nomination_topology(scan->nomination, index + 1, &topology)) {
        return;
    }

    bool has_quota = option->rating.mode == MODE_FIT;
    if (has_quota && topology_fits(sched, &topology)) {
        return;
    }
    if (has_quota) {
        scan->nomination->shortage++;
        if (scan->options->rejections) {
            describe_nodes(scan, option->flavor, &topology);
        }
    }
    topology.assume_empty = true;
    if (!topology_fits(sched, &topology)) {
        if (!has_quota && scan->options->rejections) {
            describe_nodes(scan, option->flavor, &topology);
        }
        option->rating.mode = MODE_NO_FIT;
        return;
    }

    topology.assume_empty = false;
    option->contested = UINT64_MAX;
    enum fit_mode mode = MODE_NO_CANDIDATES;
    if (option->rating.mode > mode && need_has_choice(scan->need)) {
        sched->scratch.probe_charges.n = 0;
        add_charges(scan, option, &sched->scratch.probe_charges);
        mode = probe_preemption(scan, &topology);
    }
    option->rating.mode = MIN(option->rating.mode, mode);
}

static struct flavor_option
rate_flavor(const struct flavor_scan *scan, size_t flavor)
{
    const struct need *need = scan->need;
    struct flavor_option option = {.rating = {MODE_FIT, 0}, .flavor = flavor};
    for (size_t i = 0; i < need->n_items; i++) {
        const struct need_item *item = &scan->request->items.items[need->first_item + i];
        struct flavor_rating rating = rate_pair(scan, need_quota(need, flavor, item),
                                                need_amount(item, scan->nomination->count),
                                                option.rating.mode == MODE_NO_FIT);
        if (is_better(scan->queue, option.rating, rating)) {
            option.rating = rating;
        }
        option.level = MAX(option.level, rating.level);
        option.contested |= rating.mode == MODE_FIT ? 0 : item_bit(i);
    }
    if (option.rating.mode && need->spec_quotas[flavor * need->n_resources]->has_topology) {
        rate_nodes(scan, &option);
    }
    return option;
}

static bool
stops_search(const struct cluster_queue *spec, struct flavor_rating rating)
{
    return rating.mode > MODE_NO_CANDIDATES &&
           (rating.mode == MODE_FIT || spec->preempt_stops_search) &&
           (!rating.level || spec->borrow_stops_search);
}

/* Stores the order in which the flavors of a need are tried: first those of the group for which
 * provisioning has not failed, and then the others, the longest ago first.  Returns how many have
 * not failed. */
static size_t
order_flavors(const struct need *need, const atom_span *failed, uint8_t order[MAX_GROUP_FLAVORS])
{
    size_t n = 0;
    for (size_t i = 0; i < need->n_flavors; i++) {
        if (!ATOMS_CONTAIN(failed, need->group->flavors.items[i].flavor)) {
            order[n++] = (uint8_t) i;
        }
    }
    size_t n_unfailed = n;
    for (size_t age = 0; age < failed->n; age++) {
        bool repeated = atoms_contain(failed->items, age, failed->items[age]);
        for (size_t i = 0; !repeated && i < need->n_flavors; i++) {
            if (need->group->flavors.items[i].flavor == failed->items[age]) {
                order[n++] = (uint8_t) i;
            }
        }
    }
    return n_unfailed;
}

/* 'start' and '*resume' are positions in the order of flavors.  Stores in '*resume' the one after
 * that at which the scan stopped, or 0 if it saw all.
 *
 * Whatever flavorFungibility prefers, a failed flavor is rated only if no earlier one can serve.
 * Otherwise a job would return to it rather than borrow or preempt, until its retries ran out. */
static struct flavor_option
choose_flavor(const struct flavor_scan *scan, size_t start, uint8_t *resume)
{
    const struct need *need = scan->need;
    struct flavor_option best = {0};
    *resume = 0;
    if (!need->group) {
        WAIT_ADD(reject(scan), WAIT_NO_QUOTA, .resource = need->resource);
        return best;
    }
    const atom_span *failed = &scan->request->demand->failed_flavors;
    uint8_t order[MAX_GROUP_FLAVORS];
    size_t n_unfailed = failed->n ? order_flavors(need, failed, order) : need->n_flavors;
    for (size_t position = start; position < need->n_flavors; position++) {
        if (position >= n_unfailed && best.rating.mode > MODE_NO_CANDIDATES) {
            /* If 'best' has no victims after all, a flavor that fitted goes before the failed. */
            bool passed_fit = best.rating.mode != MODE_FIT && scan->nomination->saw_fit;
            *resume = passed_fit ? 0 : (uint8_t) position;
            break;
        }
        size_t i = failed->n ? order[position] : position;
        if (!(need->eligible >> i & 1)) {
            if (scan->options->rejections) {
                atom_t name = need->group->flavors.items[i].flavor;
                need_accepts(scan->sched, scan->request, need,
                             table_find(&scan->sched->flavors, NULL, name), reject(scan));
            }
            continue;
        }
        struct flavor_option option = rate_flavor(scan, i);
        if (stops_search(scan->queue->spec, option.rating)) {
            *resume = position + 1 < need->n_flavors ? (uint8_t) (position + 1) : 0;
            return option;
        }
        scan->nomination->saw_fit |= option.rating.mode == MODE_FIT;
        if (is_better(scan->queue, option.rating, best.rating)) {
            best = option;
        }
    }
    return best;
}

/* Returns false if a pod set that asks for placement got no flavor with a topology. */
static bool
check_placed(const struct flavor_scan *scan)
{
    struct topo_request topology;
    nomination_topology(scan->nomination, scan->request->needs.n, &topology);
    for (size_t i = 0; i < topology.n; i++) {
        const struct topo_pod_set *set = &topology.sets[i];
        if (set->count && !set->flavor && topo_is_explicit(set->pods->topology)) {
            if (scan->options->rejections) {
                scan->options->rejections->unplaced = set->pods->name;
            }
            return false;
        }
    }
    return true;
}

/* Returns false if the need cannot be met. */
static bool
assign_need(struct flavor_scan *scan, size_t index)
{
    struct nomination *nomination = scan->nomination;
    struct rejections *rejections = scan->options->rejections;
    const flavor_vec *starts = scan->options->starts;
    size_t n_lines = rejections ? rejections->lines.n : 0,
           n_caps = rejections ? rejections->caps.n : 0;

    scan->need = &scan->request->needs.items[index];
    VEC_PUSH(&nomination->flavors, 0);
    uint8_t resume;
    struct flavor_option option = choose_flavor(scan, starts ? starts->items[index] : 0, &resume);
    if (option.rating.mode == MODE_NO_FIT) {
        if (rejections) {
            drop_rejections(rejections, 0, n_lines, scan->need->sets);
        }
        return false;
    }

    nomination->flavors.items[index] = (uint8_t) option.flavor;
    nomination->level = MAX(nomination->level, option.level);
    add_charges(scan, &option, &nomination->charges);
    while (resume && nomination->resume.n < scan->request->needs.n) {
        VEC_PUSH(&nomination->resume, 0);
    }
    if (resume) {
        nomination->resume.items[index] = resume;
    }
    if (option.contested) {
        nomination->outcome = OUTCOME_BLOCKED;
    } else if (rejections) {
        drop_rejections(rejections, n_lines, rejections->lines.n, UINT32_MAX);
        rejections->caps.n = n_caps;
    }
    return true;
}

void
flavors_assign(struct sched *sched, const struct nomination_options *options,
               struct nomination *nomination)
{
    const struct quota_request *request = nomination->entry->shape->request;
    struct flavor_scan scan = {sched, options, nomination, request, request->local_queue->queue,
                               NULL};
    nomination->outcome = OUTCOME_FITS;
    nomination->level = 0;
    nomination->shortage = 0;
    nomination->saw_fit = false;
    nomination->charges.n = nomination->flavors.n = nomination->victims.n = nomination->resume.n =
        0;
    sched->work += 2;

    size_t n = 0;
    while (n < request->needs.n && assign_need(&scan, n)) {
        n++;
    }
    if (n < request->needs.n || (request->placed && !check_placed(&scan))) {
        nomination->outcome = OUTCOME_NO_FIT;
        nomination->level = 0;
        nomination->charges.n = nomination->resume.n = 0;
    }
}
