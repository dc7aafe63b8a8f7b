/* clearing.c: looks for the domain that is cheapest to clear for a preemptor.
 *
 * Candidates that tie form a tier.  One set of victims is cheaper than another if it has fewer in
 * the last tier in which they differ.  So where nothing ties, the given order cannot be beaten. */
#include "greedy.h"
#include "state.h"

/* Indexes of candidates. */
typedef VEC(uint32_t) victim_vec;

struct clearing {
    struct topo *topo;
    const struct topo_request *request;
    const struct topo_candidate *candidates;
    uint32_t *tiers; /* For each candidate, from 1; 0 for one that costs nothing. */
    size_t n_candidates;

    /* What must fit: this gang in this scope, or if it is NULL the whole request. */
    const struct gang *gang;
    uint32_t scope;
};

static bool
fits(struct clearing *clearing)
{
    if (!clearing->gang) {
        return topo_place(clearing->topo, clearing->request, NULL);
    }
    pool_pack_all(clearing->topo);
    return greedy_fits(clearing->gang, clearing->scope);
}

static void
lift(struct clearing *clearing, uint32_t victim, bool lifted)
{
    (lifted ? topo_lift : topo_restore)(clearing->topo, clearing->candidates[victim].charge);
}

/* Lifts the first 'n' of 'victims', of which '*n_lifted' are. */
static void
lift_first(struct clearing *clearing, const victim_vec *victims, size_t n, size_t *n_lifted)
{
    for (size_t i = MIN(n, *n_lifted); i < MAX(n, *n_lifted); i++) {
        lift(clearing, victims->items[i], i < n);
    }
    *n_lifted = n;
}

/* Cuts 'victims' down as a victim search would: to the shortest front part that makes room, less
 * those that can be spared, last first.  Returns false if all of them are not enough. */
static bool
reduce(struct clearing *clearing, victim_vec *victims)
{
    if (!victims->n) {
        return fits(clearing);
    }

    size_t n_lifted = 0;
    size_t low = 0;
    size_t high = victims->n + 1;
    for (size_t n = victims->n; low < high; n = low + (high - low) / 2) {
        lift_first(clearing, victims, n, &n_lifted);
        if (fits(clearing)) {
            high = n;
        } else {
            low = n + 1;
        }
    }
    bool enough = high <= victims->n;
    lift_first(clearing, victims, enough ? high : 0, &n_lifted);

    /* Those that are needed gather at the end. */
    size_t first = n_lifted;
    for (size_t i = n_lifted; i-- > 0;) {
        uint32_t victim = victims->items[i];
        lift(clearing, victim, false);
        if (!fits(clearing)) {
            lift(clearing, victim, true);
            victims->items[--first] = victim;
        }
    }
    victims->n = n_lifted - first;
    for (size_t i = 0; i < victims->n; i++) {
        victims->items[i] = victims->items[first + i];
        lift(clearing, victims->items[i], false);
    }
    return enough;
}

/* Both are in the candidates' order. */
static bool
is_cheaper(const struct clearing *clearing, const victim_vec *a, const victim_vec *b)
{
    size_t i = a->n;
    size_t j = b->n;
    while (i || j) {
        uint32_t x = 0;
        uint32_t y = 0;
        while (i && !x) {
            x = clearing->tiers[a->items[--i]];
        }
        while (j && !y) {
            y = clearing->tiers[b->items[--j]];
        }
        if (x != y) {
            return x < y;
        }
    }
    return false;
}

/* A candidate that holds a node in a domain. */
struct presence {
    uint32_t domain, victim;
};

typedef VEC(struct presence) presence_vec;

static int
compare_presences(const void *a_, const void *b_)
{
    const struct presence *a = a_;
    const struct presence *b = b_;
    return a->domain != b->domain ? COMPARE(a->domain, b->domain) : COMPARE(a->victim, b->victim);
}

static void
list_presences(const struct clearing *clearing, uint32_t depth, presence_vec *presences)
{
    const struct domain_tree *tree = clearing->gang->tree;
    for (uint32_t victim = 0; victim < clearing->n_candidates; victim++) {
        const struct topo_charge *charge = clearing->candidates[victim].charge;
        for (size_t i = 0; charge && i < charge->n_parts; i++) {
            VEC_FOR_EACH (machine, &charge->parts[i].site->machines) {
                uint32_t slot = domain_tree_slot(tree, *machine);
                if (slot != NO_SLOT) {
                    VEC_PUSH(presences,
                             (struct presence){domain_tree_ancestor(tree, slot, depth), victim});
                }
            }
        }
    }
    VEC_SORT(presences, compare_presences);
}

/* Replaces 'best', unless it is cheaper, by the victims of the cheapest domain at 'depth'. */
static void
try_depth(struct clearing *clearing, uint32_t depth, victim_vec *best)
{
    presence_vec presences = {0};
    victim_vec victims = {0};
    list_presences(clearing, depth, &presences);

    for (size_t i = 0; i < presences.n;) {
        clearing->scope = presences.items[i].domain;
        for (victims.n = 0; i < presences.n && presences.items[i].domain == clearing->scope; i++) {
            if (!victims.n || victims.items[victims.n - 1] != presences.items[i].victim) {
                VEC_PUSH(&victims, presences.items[i].victim);
            }
        }
        if (reduce(clearing, &victims) && victims.n &&
            (!best->n || is_cheaper(clearing, &victims, best))) {
            victim_vec former = *best;
            *best = victims;
            victims = former;
        }
    }
    VEC_DESTROY(&victims);
    VEC_DESTROY(&presences);
}

/* The largest of the gangs that do not fit as things are, or NULL. */
static const struct gang *
find_blocked(const struct gangs *gangs)
{
    const struct gang *blocked = NULL;
    VEC_FOR_EACH (gang, gangs) {
        if ((!blocked || gang->workers.count > blocked->workers.count) &&
            !greedy_fits(gang, ROOT_DOMAIN)) {
            blocked = gang;
        }
    }
    return blocked;
}

/* Tries each level up to the one that the gang names, and wider ones only if it must and may. */
static void
find_cheapest_domain(struct clearing *clearing, victim_vec *best)
{
    struct gangs gangs;
    size_t blamed;
    if (gangs_init(&gangs, clearing->topo, clearing->request, &blamed, NULL)) {
        const struct gang *gang = clearing->gang = find_blocked(&gangs);
        for (uint32_t depth = gang ? gang->tree->leaf_depth : 0; depth > 0; depth--) {
            if (depth >= gang->depth || (!best->n && gang->mode != TOPOLOGY_REQUIRED)) {
                try_depth(clearing, depth, best);
            }
        }
        clearing->gang = NULL;
    }
    gangs_destroy(&gangs);
}

static int
compare_victims(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *) a, *(const uint32_t *) b);
}

/* Replaces 'victims' by those that a search ends up with if it takes them first. */
static bool
complete(struct clearing *clearing, victim_vec *victims)
{
    size_t n_first = victims->n;
    for (uint32_t victim = 0, next = 0; victim < clearing->n_candidates; victim++) {
        if (next < n_first && victims->items[next] == victim) {
            next++;
        } else if (clearing->candidates[victim].charge) {
            VEC_PUSH(victims, victim);
        }
    }
    bool enough = reduce(clearing, victims);
    VEC_SORT(victims, compare_victims);
    return enough;
}

/* Returns whether any two candidates tie. */
static bool
number_tiers(struct clearing *clearing)
{
    uint32_t tier = 0;
    for (size_t i = 0; i < clearing->n_candidates; i++) {
        tier += !i || !clearing->candidates[i].ties;
        clearing->tiers[i] = clearing->candidates[i].evicted ? 0 : tier;
    }
    return tier < clearing->n_candidates;
}

bool
topo_prefer_victims(struct topo *topo, const struct topo_request *request,
                    struct topo_candidate *candidates, size_t n_candidates)
{
    struct clearing clearing = {topo, request, candidates, xcalloc(n_candidates, sizeof(uint32_t)),
                                .n_candidates = n_candidates};
    victim_vec usual = {0};
    victim_vec best = {0};
    bool better = number_tiers(&clearing) && complete(&clearing, &usual) && usual.n > 1;

    if (better) {
        /* No later tier can be cheaper. */
        size_t end = usual.items[usual.n - 1] + 1;
        while (end < n_candidates && candidates[end].ties) {
            end++;
        }
        clearing.n_candidates = end;
        find_cheapest_domain(&clearing, &best);
        better = best.n && complete(&clearing, &best) && is_cheaper(&clearing, &best, &usual);
    }

    for (size_t i = 0; i < n_candidates; i++) {
        candidates[i].preferred = false;
    }
    for (size_t i = 0; better && i < best.n; i++) {
        candidates[best.items[i]].preferred = true;
    }
    VEC_DESTROY(&usual);
    VEC_DESTROY(&best);
    free(clearing.tiers);
    return better;
}
