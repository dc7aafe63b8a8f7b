#include "flavors.h"

#include <string.h>

#include "plan.h"
#include "victims.h"

/* How a pair or a flavor can be had, worst first. */
enum mode {
    MODE_NO_FIT,
    MODE_NO_CANDIDATES,
    MODE_PREEMPT,
    MODE_RECLAIM,
    MODE_AWAIT,
    MODE_FIT,
};

struct rating {
    enum mode mode;
    int level;
};

/* A flavor for one need. */
struct option {
    struct rating rating; /* That of its worst resource. */
    int level;            /* The highest of its resources'. */
    uint64_t contested;   /* A bit for each item of the need; the last stands for any beyond. */
    size_t flavor;
};

struct scan {
    struct sched *sched;
    const struct attempt *attempt;
    struct proposal *proposal;
    const struct plan *plan;
    struct queue *queue;
    const struct need *need;
};

void
reasons_destroy(struct reasons *reasons)
{
    VEC_FOR_EACH (line, &reasons->lines) {
        free(line->text);
    }
    VEC_DESTROY(&reasons->lines);
    VEC_DESTROY(&reasons->lacking);
    buf_destroy(&reasons->error);
    buf_destroy(&reasons->caps);
}

/* Takes 'text'. */
static void
add_reason(const struct scan *scan, uint32_t sets, char *text)
{
    VEC_PUSH(&scan->attempt->reasons->lines, (struct reason){sets, text});
}

/* Drops those of the lines from 'first' up to 'end' that concern 'sets'. */
static void
drop_reasons(struct reasons *reasons, size_t first, size_t end, uint32_t sets)
{
    for (size_t i = first; i < end; i++) {
        reasons->lines.items[i].sets &= ~sets;
    }
}

static void
describe_cap(struct buf *caps, const struct cell *cap)
{
    atom_t resource = cap->resource;
    char *text =
        xasprintf(". Cohort %s may use at most %s of %s in flavor %s, and uses %s",
                  cap->member->name, amount_format(resource, narrow(cap->maximum)).text, resource,
                  cap->flavor, amount_format(resource, narrow(cap->used[LEDGER_PLANNED])).text);
    if (!strstr(buf_string(caps), text)) {
        buf_add_string(caps, text);
    }
    free(text);
}

static void
describe_shortage(const struct scan *scan, const struct cell *cell, int64_t earlier, int64_t amount,
                  wide_t room)
{
    struct reasons *reasons = scan->attempt->reasons;
    atom_t resource = cell->resource;
    wide_t total = widen(amount_add(earlier, amount));
    char *text;
    if (total > cell->capacity) {
        text = xasprintf(
            "insufficient quota for %s in flavor %s, previously considered podsets requests (%s) + current podset request (%s) > maximum capacity (%s)",
            resource, cell->flavor, amount_format(resource, earlier).text,
            amount_format(resource, amount).text,
            amount_format(resource, narrow(cell->capacity)).text);
    } else {
        text = xasprintf("insufficient unused quota for %s in flavor %s, %s more needed", resource,
                         cell->flavor, amount_format(resource, narrow(total - MAX(room, 0))).text);
        VEC_PUSH(&reasons->lacking, cell->top);
    }
    add_reason(scan, scan->need->sets, text);

    const struct cell *cap = cell_find_cap(cell, total);
    if (cap) {
        describe_cap(&reasons->caps, cap);
    }
}

static bool
is_better(const struct queue *queue, struct rating a, struct rating b)
{
    bool by_level = queue->spec->prefer_preemption && a.mode > MODE_NO_CANDIDATES &&
                    b.mode > MODE_NO_CANDIDATES && a.level != b.level;
    return by_level || a.mode == b.mode ? a.mode && a.level < b.level : a.mode > b.mode;
}

static bool
has_choice(const struct need *need)
{
    return need->eligible & (need->eligible - 1);
}

/* Runs a victim search for the charges in 'sched->asked' alone. */
static enum mode
consult(const struct scan *scan, const struct topo_request *nodes)
{
    struct sched *sched = scan->sched;
    struct search search = {
        .sched = sched,
        .entry = scan->proposal->entry,
        .charges = &sched->asked,
        .nodes = nodes,
        .now = scan->attempt->now,
        .peaceful = scan->attempt->peaceful,
        .victims = &sched->oracle,
        .protected_until = &scan->proposal->protected_until,
    };
    enum outcome outcome = victims_find(&search);
    if (outcome != OUTCOME_PREEMPTS) {
        return outcome == OUTCOME_AWAITS ? MODE_AWAIT : MODE_NO_CANDIDATES;
    }
    VEC_FOR_EACH (victim, &sched->oracle) {
        if (victim->reason == VICTIM_IN_QUEUE) {
            return MODE_PREEMPT;
        }
    }
    return MODE_RECLAIM;
}

static struct rating
rate_preemption(const struct scan *scan, struct cell *cell, int64_t amount)
{
    struct sched *sched = scan->sched;
    const struct cluster_queue *spec = scan->queue->spec;
    bool below_root;
    struct rating rating = {MODE_NO_FIT, cell_borrow_level(cell, widen(amount), &below_root)};
    if (widen(amount) > cell->quota && !below_root && !spec->borrow &&
        !(sched->policy->fair_sharing && spec->reclaim)) {
        return rating;
    }

    if (sched->policy->fair_sharing && !has_choice(scan->need)) {
        /* Nothing is chosen or ordered by this rating. */
        return (struct rating){MODE_NO_CANDIDATES, rating.level};
    }

    sched->asked.n = 0;
    charges_add(&sched->asked, cell, amount, true);
    rating.mode = consult(scan, NULL);
    if (sched->oracle.n) {
        victims_lift(sched, &sched->oracle);
        rating.level = cell_borrow_level(cell, widen(amount), &below_root);
        victims_restore(sched, &sched->oracle);
    }
    return rating;
}

/* 'hopeless' spares the victim search for a flavor that is ruled out already. */
static struct rating
rate_pair(const struct scan *scan, struct cell *cell, int64_t amount, bool hopeless)
{
    const struct charge *earlier = charges_find(&scan->proposal->charges, cell);
    int64_t total = amount_add(amount, earlier ? earlier->amount : 0);
    wide_t planned = cell_available(cell, LEDGER_PLANNED), room = planned;
    if (!list_is_empty(&scan->queue->member.realm->claimants)) {
        wide_t held = cell_available(cell, LEDGER_HELD);
        room = MIN(planned, held);
    }

    if (total && widen(total) > room) {
        scan->proposal->shortage += (uintptr_t) cell->flavor * 31 + (uintptr_t) cell->resource;
        if (scan->attempt->reasons) {
            describe_shortage(scan, cell, earlier ? earlier->amount : 0, amount, room);
        }
        if (hopeless || widen(total) > cell->capacity) {
            return (struct rating){MODE_NO_FIT, 0};
        }
        if (widen(total) > planned) {
            return rate_preemption(scan, cell, total);
        }
    }
    bool below_root;
    return (struct rating){!total || widen(total) <= room ? MODE_FIT : MODE_AWAIT,
                           cell_borrow_level(cell, widen(total), &below_root)};
}

static uint64_t
item_bit(size_t index)
{
    return UINT64_C(1) << MIN(index, 63);
}

static void
add_charges(const struct scan *scan, const struct option *option, charge_vec *charges)
{
    const struct need *need = scan->need;
    for (size_t i = 0; i < need->n_items; i++) {
        const struct need_item *item = &scan->plan->items.items[need->first_item + i];
        charges_add(charges, need_cell(need, option->flavor, item),
                    need_amount(item, scan->proposal->count), option->contested & item_bit(i));
    }
}

static void
describe_nodes(const struct scan *scan, size_t flavor, const struct topo_request *nodes)
{
    struct buf text = {0};
    size_t set = topo_explain(scan->sched->topo, nodes, &text);
    add_reason(scan, UINT32_C(1) << set, buf_steal(&text));
    const struct need *need = scan->need;
    for (size_t i = 0; i < need->n_items; i++) {
        const struct need_item *item = &scan->plan->items.items[need->first_item + i];
        VEC_PUSH(&scan->attempt->reasons->lacking, need_cell(need, flavor, item)->top);
    }
}

/* Whether an earlier need has put the same pods on the nodes of another flavor. */
static bool
placed_elsewhere(const struct scan *scan, atom_t flavor, size_t n_earlier)
{
    struct topo_request nodes;
    size_t set = (size_t) __builtin_ctz(scan->need->sets);
    atom_t other =
        proposal_nodes(scan->proposal, n_earlier, &nodes) ? nodes.sets[set].flavor : NULL;
    if (other && other != flavor && scan->attempt->reasons) {
        bool first = strcmp(other, flavor) < 0;
        add_reason(scan, scan->need->sets,
                   xasprintf("more than one TAS flavor assigned: %s, %s", first ? other : flavor,
                             first ? flavor : other));
    }
    return other && other != flavor;
}

/* Lowers the rating of a flavor whose nodes cannot take the pods, along with those before them. */
static void
rate_nodes(const struct scan *scan, struct option *option)
{
    struct sched *sched = scan->sched;
    size_t index = (size_t) (scan->need - scan->plan->needs.items);
    if (placed_elsewhere(scan, scan->need->group->flavors.items[option->flavor].flavor, index)) {
        option->rating.mode = MODE_NO_FIT;
        return;
    }
    struct topo_request nodes;
    scan->proposal->flavors.items[index] = (uint8_t) option->flavor;
    if (!proposal_nodes(scan->proposal, index + 1, &nodes)) {
        return;
    }

    bool has_quota = option->rating.mode == MODE_FIT;
    if (has_quota && nodes_fit(sched, &nodes)) {
        return;
    }
    if (has_quota) {
        scan->proposal->shortage++;
        if (scan->attempt->reasons) {
            describe_nodes(scan, option->flavor, &nodes);
        }
    }
    nodes.assume_empty = true;
    if (!nodes_fit(sched, &nodes)) {
        if (!has_quota && scan->attempt->reasons) {
            describe_nodes(scan, option->flavor, &nodes);
        }
        option->rating.mode = MODE_NO_FIT;
        return;
    }

    nodes.assume_empty = false;
    option->contested = UINT64_MAX;
    enum mode mode = MODE_NO_CANDIDATES;
    if (option->rating.mode > mode && has_choice(scan->need)) {
        sched->asked.n = 0;
        add_charges(scan, option, &sched->asked);
        mode = consult(scan, &nodes);
    }
    option->rating.mode = MIN(option->rating.mode, mode);
}

static struct option
rate_flavor(const struct scan *scan, size_t flavor)
{
    const struct need *need = scan->need;
    struct option option = {.rating = {MODE_FIT, 0}, .flavor = flavor};
    for (size_t i = 0; i < need->n_items; i++) {
        const struct need_item *item = &scan->plan->items.items[need->first_item + i];
        struct rating rating =
            rate_pair(scan, need_cell(need, flavor, item), need_amount(item, scan->proposal->count),
                      option.rating.mode == MODE_NO_FIT);
        if (is_better(scan->queue, option.rating, rating)) {
            option.rating = rating;
        }
        option.level = MAX(option.level, rating.level);
        option.contested |= rating.mode == MODE_FIT ? 0 : item_bit(i);
    }
    if (option.rating.mode && need->offers[flavor * need->n_resources]->on_nodes) {
        rate_nodes(scan, &option);
    }
    return option;
}

static bool
stops_search(const struct cluster_queue *spec, struct rating rating)
{
    return rating.mode > MODE_NO_CANDIDATES &&
           (rating.mode == MODE_FIT || spec->preempt_stops_search) &&
           (!rating.level || spec->borrow_stops_search);
}

static void
describe_ineligible(const struct scan *scan, size_t index)
{
    const struct need *need = scan->need;
    struct buf text = {0};
    need_accepts(scan->sched, scan->plan, need,
                 table_find(&scan->sched->flavors, NULL, need->group->flavors.items[index].flavor),
                 &text);
    add_reason(scan, need->sets, buf_steal(&text));
}

/* Stores in '*resume' the flavor after the one at which the scan stopped, or 0 after the last. */
static struct option
choose_flavor(const struct scan *scan, size_t start, uint8_t *resume)
{
    const struct need *need = scan->need;
    struct option best = {0};
    *resume = 0;
    if (!need->group) {
        if (scan->attempt->reasons) {
            add_reason(scan, need->sets,
                       xasprintf("resource %s unavailable in ClusterQueue", need->resource));
        }
        return best;
    }
    for (size_t i = start; i < need->n_flavors; i++) {
        if (!(need->eligible >> i & 1)) {
            if (scan->attempt->reasons) {
                describe_ineligible(scan, i);
            }
            continue;
        }
        struct option option = rate_flavor(scan, i);
        if (stops_search(scan->queue->spec, option.rating)) {
            *resume = i + 1 < need->n_flavors ? (uint8_t) (i + 1) : 0;
            return option;
        }
        scan->proposal->saw_fit |= option.rating.mode == MODE_FIT;
        if (is_better(scan->queue, option.rating, best.rating)) {
            best = option;
        }
    }
    return best;
}

/* Returns false if a pod set that asks for placement got no flavor with nodes. */
static bool
check_placed(const struct scan *scan)
{
    struct topo_request nodes;
    proposal_nodes(scan->proposal, scan->plan->needs.n, &nodes);
    for (size_t i = 0; i < nodes.n; i++) {
        const struct topo_pod_set *set = &nodes.sets[i];
        if (set->count && !set->flavor && topo_is_explicit(set->pods->topology)) {
            if (scan->attempt->reasons) {
                buf_printf(&scan->attempt->reasons->error,
                           "failed to assign flavors to pod set %s: no TAS flavor assigned",
                           set->pods->name);
            }
            return false;
        }
    }
    return true;
}

/* Returns false if the need cannot be met. */
static bool
assign_need(struct scan *scan, size_t index)
{
    struct proposal *proposal = scan->proposal;
    struct reasons *reasons = scan->attempt->reasons;
    const flavor_vec *starts = scan->attempt->starts;
    size_t n_lines = reasons ? reasons->lines.n : 0, n_caps = reasons ? reasons->caps.length : 0;

    scan->need = &scan->plan->needs.items[index];
    VEC_PUSH(&proposal->flavors, 0);
    uint8_t resume;
    struct option option = choose_flavor(scan, starts ? starts->items[index] : 0, &resume);
    if (option.rating.mode == MODE_NO_FIT) {
        if (reasons) {
            drop_reasons(reasons, 0, n_lines, scan->need->sets);
        }
        return false;
    }

    proposal->flavors.items[index] = (uint8_t) option.flavor;
    proposal->level = MAX(proposal->level, option.level);
    add_charges(scan, &option, &proposal->charges);
    while (resume && proposal->resume.n < scan->plan->needs.n) {
        VEC_PUSH(&proposal->resume, 0);
    }
    if (resume) {
        proposal->resume.items[index] = resume;
    }
    if (option.contested) {
        proposal->outcome = OUTCOME_BLOCKED;
    } else if (reasons) {
        drop_reasons(reasons, n_lines, reasons->lines.n, UINT32_MAX);
        buf_truncate(&reasons->caps, n_caps);
    }
    return true;
}

void
flavors_assign(struct sched *sched, const struct attempt *attempt, struct proposal *proposal)
{
    const struct plan *plan = proposal->entry->shape->plan;
    struct scan scan = {sched, attempt, proposal, plan, plan->local->queue, NULL};
    proposal->outcome = OUTCOME_FITS;
    proposal->level = 0;
    proposal->shortage = 0;
    proposal->saw_fit = false;
    proposal->charges.n = proposal->flavors.n = proposal->victims.n = proposal->resume.n = 0;
    sched->work += 2;

    size_t n = 0;
    while (n < plan->needs.n && assign_need(&scan, n)) {
        n++;
    }
    if (n < plan->needs.n || (plan->placed && !check_placed(&scan))) {
        proposal->outcome = OUTCOME_NO_FIT;
        proposal->level = 0;
        proposal->charges.n = proposal->resume.n = 0;
    }
}
