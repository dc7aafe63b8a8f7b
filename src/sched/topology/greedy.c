#include "greedy.h"

#include "domain_counts.h"
#include "shared_devices.h"

/* Filling the roomiest domains first spans the fewest.  Filling the fullest first uses up gaps. */
enum fill_order {
    LARGEST_FIRST,
    SMALLEST_FIRST,
};

struct ranking {
    const struct room *rooms;
    enum fill_order order;
};

/* The part of the gang that one domain has been given. */
struct pick {
    uint32_t domain;
    bool remainder;
    int64_t units;
};

typedef VEC(struct pick) pick_vec;
typedef VEC(uint32_t) domain_vec;

static bool
precedes(struct ranking ranking, uint32_t a, uint32_t b)
{
    const struct room *x = &ranking.rooms[a];
    const struct room *y = &ranking.rooms[b];
    if (x->units != y->units) {
        return (x->units > y->units) == (ranking.order == LARGEST_FIRST);
    }
    return x->pods != y->pods ? x->pods < y->pods : a < b;
}

/* Returns whichever of 'domain' and 'best' (or NO_DOMAIN) holds 'need' with less to spare. */
static uint32_t
tighter(const struct room *rooms, int64_t need, uint32_t domain, uint32_t best)
{
    struct ranking ranking = {rooms, SMALLEST_FIRST};
    return rooms[domain].units >= need && (best == NO_DOMAIN || precedes(ranking, domain, best))
               ? domain
               : best;
}

static void
sift_down(domain_vec *heap, struct ranking ranking, size_t i)
{
    uint32_t *items = heap->items;
    uint32_t sinking = items[i];
    for (size_t child = 2 * i + 1; child < heap->n; i = child, child = 2 * i + 1) {
        child += child + 1 < heap->n && precedes(ranking, items[child + 1], items[child]);
        if (!precedes(ranking, items[child], sinking)) {
            break;
        }
        items[i] = items[child];
    }
    items[i] = sinking;
}

/* Fills whole domains in order until the next could hold the rest, which goes to the tightest
 * domain that is left.  Uses a heap, because a small job needs only the first few of thousands. */
static bool
fill_units(domain_vec *list, struct ranking ranking, int64_t need, pick_vec *picks)
{
    for (size_t i = list->n / 2; i-- > 0;) {
        sift_down(list, ranking, i);
    }
    while (need > 0 && list->n) {
        uint32_t domain = list->items[0];
        int64_t units = MIN(need, ranking.rooms[domain].units);
        if (units == need && ranking.order == LARGEST_FIRST) {
            VEC_FOR_EACH (other, list) {
                domain = tighter(ranking.rooms, need, *other, domain);
            }
        }
        if (units) {
            VEC_PUSH(picks, (struct pick){domain, false, units});
        }
        need -= units;
        list->items[0] = list->items[--list->n];
        sift_down(list, ranking, 0);
    }
    return !need;
}

/* Returns the index in 'list' of the domain for the remainder, or 'list->n' if there is none.
 * Takes the first by 'ranking' that leaves room for 'need' units in all of 'list', unless a tighter
 * domain holds both the remainder and all the units. */
static size_t
choose_for_remainder(const struct domain_counts *counts, const domain_vec *list,
                     struct ranking ranking, int64_t need)
{
    int64_t spare = -need;
    VEC_FOR_EACH (domain, list) {
        spare += counts->alone[*domain].units;
    }

    size_t first = list->n;
    for (size_t i = 0; i < list->n; i++) {
        uint32_t domain = list->items[i];
        int64_t units = counts->beside[domain].units;
        if (units >= 0 && counts->alone[domain].units - units <= spare &&
            (first == list->n || precedes(ranking, domain, list->items[first]))) {
            first = i;
        }
    }
    if (first == list->n) {
        return first;
    }

    size_t best = first;
    for (size_t i = 0; i < list->n; i++) {
        int64_t units = counts->beside[list->items[i]].units;
        int64_t least = counts->beside[list->items[best]].units;
        if (units >= need && (units < least || (units == least && precedes(ranking, list->items[i],
                                                                           list->items[best])))) {
            best = i;
        }
    }
    return best;
}

/* Shares 'pods', whose 'domain' is not read, among the domains of 'list', and empties 'list'.
 * 'remainder_rooms' ranks the domains for the remainder. */
static bool
fill(const struct domain_counts *counts, domain_vec *list, enum fill_order order,
     const struct room *remainder_rooms, struct pick pods, pick_vec *picks)
{
    if (pods.remainder) {
        size_t i = choose_for_remainder(counts, list, (struct ranking){remainder_rooms, order},
                                        pods.units);
        if (i == list->n) {
            return false;
        }
        uint32_t domain = list->items[i];
        int64_t units = MIN(pods.units, counts->beside[domain].units);
        VEC_PUSH(picks, (struct pick){domain, true, units});
        pods.units -= units;
        list->items[i] = list->items[--list->n];
    }
    bool filled = fill_units(list, (struct ranking){counts->alone, order}, pods.units, picks);
    list->n = 0;
    return filled;
}

static void
add_useful(const struct domain_counts *counts, struct range range, domain_vec *list)
{
    for (uint32_t domain = range.begin; domain < range.end; domain++) {
        if (counts->alone[domain].units ||
            (counts->has_remainder && counts->beside[domain].units >= 0)) {
            VEC_PUSH(list, domain);
        }
    }
}

static enum fill_order
order_of(const struct gang *gang)
{
    return gang->mode == TOPOLOGY_UNCONSTRAINED ? SMALLEST_FIRST : LARGEST_FIRST;
}

static uint32_t
find_tightest(const struct domain_counts *counts, uint32_t depth)
{
    uint32_t best = NO_DOMAIN;
    for (uint32_t domain = counts->domains[depth].begin; domain < counts->domains[depth].end;
         domain++) {
        best = tighter(counts->beside, counts->need, domain, best);
    }
    return best;
}

/* The way down the tree.  'picks' has the domains that were chosen at 'depth'. */
struct descent {
    const struct domain_counts *counts;
    uint32_t depth;
    pick_vec picks;
    domain_vec list; /* Working space. */
};

static struct pick
whole_gang(const struct domain_counts *counts)
{
    return (struct pick){NO_DOMAIN, counts->has_remainder, counts->need};
}

static bool
choose_domains(struct descent *descent)
{
    const struct domain_counts *counts = descent->counts;
    const struct gang *gang = counts->gang;
    uint32_t depth = domain_counts_first_depth(counts);
    uint32_t best = find_tightest(counts, depth);
    while (best == NO_DOMAIN && gang->mode == TOPOLOGY_PREFERRED &&
           depth > MAX(counts->scope_depth, 1)) {
        best = find_tightest(counts, --depth);
    }

    descent->depth = depth;
    if (best != NO_DOMAIN) {
        VEC_PUSH(&descent->picks, (struct pick){best, counts->has_remainder, counts->need});
        return true;
    }
    if (gang->mode == TOPOLOGY_REQUIRED) {
        return false;
    }
    add_useful(counts, counts->domains[depth], &descent->list);
    return fill(counts, &descent->list, order_of(gang), counts->beside, whole_gang(counts),
                &descent->picks);
}

static int64_t
count_pods(const struct descent *descent, const struct pick *pick)
{
    return pick->units * descent->counts->unit[descent->depth] +
           (pick->remainder ? descent->counts->remainder_pods[descent->depth] : 0);
}

/* Replaces the picks by picks one level down.  Above the slices' level, the children of all picked
 * domains compete for the whole gang.  From that level on, each domain keeps its pods. */
static bool
step_down(struct descent *descent)
{
    const struct domain_counts *counts = descent->counts;
    const struct domain *domains = counts->gang->tree->domains.items;
    bool sharing = descent->depth < counts->slice_depth;
    pick_vec next = {0};
    bool filled = true;

    VEC_FOR_EACH (pick, &descent->picks) {
        add_useful(counts, domains[pick->domain].children, &descent->list);
        if (!sharing && filled) {
            struct pick pods = *pick;
            pods.units = count_pods(descent, pick) / counts->unit[descent->depth + 1];
            filled = fill(counts, &descent->list, SMALLEST_FIRST, counts->alone, pods, &next);
        }
    }
    if (sharing) {
        filled = fill(counts, &descent->list, order_of(counts->gang), counts->alone,
                      whole_gang(counts), &next);
    }

    VEC_DESTROY(&descent->picks);
    descent->picks = next;
    descent->depth++;
    return filled;
}

static void
set_bindings(struct gang *gang, const struct descent *descent)
{
    gang->workers.bindings.n = gang->leader.bindings.n = 0;
    VEC_FOR_EACH (pick, &descent->picks) {
        struct binding binding = {pick->domain - gang->tree->first_node,
                                  (int32_t) count_pods(descent, pick)};
        if (binding.count) {
            VEC_PUSH(&gang->workers.bindings, binding);
        }
        if (pick->remainder && gang->leader.pods) {
            VEC_PUSH(&gang->leader.bindings, (struct binding){binding.slot, 1});
        }
    }
}

static bool
attempt(struct gang *gang, uint32_t scope, bool naive)
{
    struct domain_counts counts;
    domain_counts_init(&counts, gang, scope, naive);

    struct descent descent = {.counts = &counts};
    bool placed = choose_domains(&descent);
    while (placed && descent.depth < gang->tree->node_depth) {
        placed = step_down(&descent);
    }
    if (placed) {
        set_bindings(gang, &descent);
    }
    VEC_DESTROY(&descent.picks);
    VEC_DESTROY(&descent.list);
    return placed;
}

static bool
leader_binds(const struct gang *gang)
{
    const struct domain_tree *tree = gang->tree;
    return !gang->leader.pods ||
           topo_node_filter(tree->slots.items[gang->leader.bindings.items[0].slot],
                            gang->leader.pods->spec, tree->flavor) == VERDICT_ELIGIBLE;
}

static bool
place_on_nodes(struct gang *gang, uint32_t scope)
{
    /* To match Kueue, try its naive count first, and keep the result if the real nodes can take
     * it. */
    bool differs = domain_tree_has_wide_leaves(gang->tree) ||
                   (gang->leader.pods &&
                    !pod_constraints_equal(gang->leader.pods->spec, gang->workers.pods->spec));
    return (differs && attempt(gang, scope, true) && leader_binds(gang)) ||
           attempt(gang, scope, false);
}

bool
greedy_place(struct gang *gang, uint32_t scope)
{
    bool placed = place_on_nodes(gang, scope);
    if (placed && gang->shares_devices && !shared_devices_serve(gang)) {
        struct device_room shortage;
        int32_t *limits = shared_devices_divide(gang, scope, &shortage);
        gang->limits = limits;
        placed = place_on_nodes(gang, scope) && shared_devices_serve(gang);
        gang->limits = NULL;
        free(limits);
    }
    return placed;
}

bool
greedy_fits(const struct gang *gang, uint32_t scope)
{
    if (gang->shares_devices) {
        struct gang trial = gang_unplaced(gang);
        bool placed = greedy_place(&trial, scope);
        gang_destroy(&trial);
        return placed;
    }
    struct domain_counts counts;
    domain_counts_init(&counts, gang, scope, false);
    return gang->mode == TOPOLOGY_REQUIRED
               ? find_tightest(&counts, domain_counts_first_depth(&counts)) != NO_DOMAIN
               : domain_counts_holds(&counts, scope);
}
