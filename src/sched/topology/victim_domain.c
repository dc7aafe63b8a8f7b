/* victim_domain.c: finds the domain in which the cheapest set of victims makes room.
 *
 * Candidates that tie form a tier.  One set of victims is cheaper than another if it has fewer in
 * the last tier in which they differ.  So where nothing ties, the given order cannot be beaten. */
#include "greedy.h"
#include "topo_state.h"

/* Indexes of candidates. */
typedef VEC(uint32_t) victim_vec;

struct domain_search {
    struct topo *topo;
    const struct topo_request *request;
    const struct topo_candidate *candidates;
    uint32_t *tiers; /* For each candidate, from 1; 0 if it is already evicted. */
    size_t n_candidates;

    /* What must fit: 'gang' inside 'scope' or, if 'gang' is NULL, the whole request. */
    const struct gang *gang;
    uint32_t scope;
};

static bool
fits(struct domain_search *search)
{
    if (!search->gang) {
        return topo_place(search->topo, search->request, NULL);
    }
    packing_update(search->topo);
    return greedy_fits(search->gang, search->scope);
}

static void
lift(struct domain_search *search, uint32_t victim, bool lifted)
{
    (lifted ? topo_lift : topo_restore)(search->topo, search->candidates[victim].charge);
}

/* Lifts exactly the first 'n' of 'victims', given that the first '*n_lifted' are lifted now. */
static void
lift_first(struct domain_search *search, const victim_vec *victims, size_t n, size_t *n_lifted)
{
    for (size_t i = MIN(n, *n_lifted); i < MAX(n, *n_lifted); i++) {
        lift(search, victims->items[i], i < n);
    }
    *n_lifted = n;
}

/* Reduces 'victims' as a victim search would: takes the shortest prefix that makes room, then drops
 * each victim that is not needed, last first.  Returns false if even all are not enough. */
static bool
minimize(struct domain_search *search, victim_vec *victims)
{
    if (!victims->n) {
        return fits(search);
    }

    size_t n_lifted = 0;
    size_t low = 0;
    size_t high = victims->n + 1;
    for (size_t n = victims->n; low < high; n = low + (high - low) / 2) {
        lift_first(search, victims, n, &n_lifted);
        if (fits(search)) {
            high = n;
        } else {
            low = n + 1;
        }
    }
    bool enough = high <= victims->n;
    lift_first(search, victims, enough ? high : 0, &n_lifted);

    /* The victims that are needed collect at the end, from index 'first'. */
    size_t first = n_lifted;
    for (size_t i = n_lifted; i-- > 0;) {
        uint32_t victim = victims->items[i];
        lift(search, victim, false);
        if (!fits(search)) {
            lift(search, victim, true);
            victims->items[--first] = victim;
        }
    }
    victims->n = n_lifted - first;
    for (size_t i = 0; i < victims->n; i++) {
        victims->items[i] = victims->items[first + i];
        lift(search, victims->items[i], false);
    }
    return enough;
}

/* Whether 'a' is cheaper than 'b'.  Both must be in the candidates' order. */
static bool
is_cheaper(const struct domain_search *search, const victim_vec *a, const victim_vec *b)
{
    size_t i = a->n;
    size_t j = b->n;
    while (i || j) {
        uint32_t x = 0;
        uint32_t y = 0;
        while (i && !x) {
            x = search->tiers[a->items[--i]];
        }
        while (j && !y) {
            y = search->tiers[b->items[--j]];
        }
        if (x != y) {
            return x < y;
        }
    }
    return false;
}

/* A candidate that holds a node in a domain. */
struct domain_victim {
    uint32_t domain, victim;
};

typedef VEC(struct domain_victim) domain_victim_vec;

static int
compare_domain_victims(const void *a_, const void *b_)
{
    const struct domain_victim *a = a_;
    const struct domain_victim *b = b_;
    return a->domain != b->domain ? COMPARE(a->domain, b->domain) : COMPARE(a->victim, b->victim);
}

static void
list_domain_victims(const struct domain_search *search, uint32_t depth, domain_victim_vec *pairs)
{
    const struct domain_tree *tree = search->gang->tree;
    for (uint32_t victim = 0; victim < search->n_candidates; victim++) {
        const struct topo_charge *charge = search->candidates[victim].charge;
        for (size_t i = 0; charge && i < charge->n_parts; i++) {
            VEC_FOR_EACH (node, &charge->parts[i].domain->nodes) {
                uint32_t slot = domain_tree_slot(tree, *node);
                if (slot != NO_SLOT) {
                    VEC_PUSH(pairs, (struct domain_victim){domain_tree_ancestor(tree, slot, depth),
                                                           victim});
                }
            }
        }
    }
    VEC_SORT(pairs, compare_domain_victims);
}

/* Replaces 'best' by the victims of the cheapest domain at 'depth', if those are cheaper. */
static void
try_depth(struct domain_search *search, uint32_t depth, victim_vec *best)
{
    domain_victim_vec pairs = {0};
    victim_vec victims = {0};
    list_domain_victims(search, depth, &pairs);

    for (size_t i = 0; i < pairs.n;) {
        search->scope = pairs.items[i].domain;
        for (victims.n = 0; i < pairs.n && pairs.items[i].domain == search->scope; i++) {
            if (!victims.n || victims.items[victims.n - 1] != pairs.items[i].victim) {
                VEC_PUSH(&victims, pairs.items[i].victim);
            }
        }
        if (minimize(search, &victims) && victims.n &&
            (!best->n || is_cheaper(search, &victims, best))) {
            victim_vec former = *best;
            *best = victims;
            victims = former;
        }
    }
    VEC_DESTROY(&victims);
    VEC_DESTROY(&pairs);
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

/* Tries each level from the last up to the gang's own.  Tries wider levels only if no victims have
 * been found and the gang's level is not required. */
static void
find_cheapest_domain(struct domain_search *search, victim_vec *best)
{
    struct gangs gangs;
    size_t blamed;
    if (gangs_init(&gangs, search->topo, search->request, &blamed, NULL)) {
        const struct gang *gang = search->gang = find_blocked(&gangs);
        for (uint32_t depth = gang ? gang->tree->leaf_depth : 0; depth > 0; depth--) {
            if (depth >= gang->depth || (!best->n && gang->mode != TOPOLOGY_REQUIRED)) {
                try_depth(search, depth, best);
            }
        }
        search->gang = NULL;
    }
    gangs_destroy(&gangs);
}

static int
compare_victims(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *) a, *(const uint32_t *) b);
}

/* Replaces 'victims' by the set that a victim search ends with if it takes 'victims' first. */
static bool
complete_victims(struct domain_search *search, victim_vec *victims)
{
    size_t n_first = victims->n;
    for (uint32_t victim = 0, next = 0; victim < search->n_candidates; victim++) {
        if (next < n_first && victims->items[next] == victim) {
            next++;
        } else if (search->candidates[victim].charge) {
            VEC_PUSH(victims, victim);
        }
    }
    bool enough = minimize(search, victims);
    VEC_SORT(victims, compare_victims);
    return enough;
}

/* Returns whether any two candidates tie. */
static bool
number_tiers(struct domain_search *search)
{
    uint32_t tier = 0;
    for (size_t i = 0; i < search->n_candidates; i++) {
        tier += !i || !search->candidates[i].ties;
        search->tiers[i] = search->candidates[i].evicted ? 0 : tier;
    }
    return tier < search->n_candidates;
}

bool
topo_prefer_victims(struct topo *topo, const struct topo_request *request,
                    struct topo_candidate *candidates, size_t n_candidates)
{
    struct domain_search search = {topo, request, candidates,
                                   xcalloc(n_candidates, sizeof(uint32_t)),
                                   .n_candidates = n_candidates};
    victim_vec usual = {0};
    victim_vec best = {0};
    bool better = number_tiers(&search) && complete_victims(&search, &usual) && usual.n > 1;

    if (better) {
        /* A set with a victim from a later tier than those of 'usual' cannot be cheaper. */
        size_t end = usual.items[usual.n - 1] + 1;
        while (end < n_candidates && candidates[end].ties) {
            end++;
        }
        search.n_candidates = end;
        find_cheapest_domain(&search, &best);
        better = best.n && complete_victims(&search, &best) && is_cheaper(&search, &best, &usual);
    }

    for (size_t i = 0; i < n_candidates; i++) {
        candidates[i].preferred = false;
    }
    for (size_t i = 0; better && i < best.n; i++) {
        candidates[best.items[i]].preferred = true;
    }
    VEC_DESTROY(&usual);
    VEC_DESTROY(&best);
    free(search.tiers);
    return better;
}
