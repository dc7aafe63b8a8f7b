/* place.c: places a whole request: greedily in Kueue's order, or by backtracking if that fails. */
#include "backtrack.h"
#include "greedy.h"
#include "shortfall.h"

/* Places the gangs in order and returns how many fit.  Those keep occupying their nodes, except the
 * request's last gang, which has no successor and gets bindings only if they are 'wanted'. */
static size_t
place_in_turn(struct gangs *gangs, bool wanted)
{
    for (size_t i = 0; i < gangs->n; i++) {
        struct gang *gang = &gangs->items[i];
        bool last = i + 1 == gangs->n;
        if (last && !wanted ? !greedy_fits(gang, ROOT_DOMAIN) : !greedy_place(gang, ROOT_DOMAIN)) {
            return i;
        }
        if (!last) {
            gang_occupy(gang, 1);
        }
    }
    return gangs->n;
}

static void
vacate(const struct gangs *gangs, size_t n_placed)
{
    for (size_t i = 0; i < n_placed && i + 1 < gangs->n; i++) {
        gang_occupy(&gangs->items[i], -1);
    }
}

static void
store_placements(struct gangs *gangs, size_t n_sets, const struct placement **placements)
{
    for (size_t i = 0; i < n_sets; i++) {
        placements[i] = NULL;
    }
    VEC_FOR_EACH (gang, gangs) {
        placements[gang->workers.index] = gang_placement(gang, &gang->workers);
        if (gang->leader.pods) {
            placements[gang->leader.index] = gang_placement(gang, &gang->leader);
        }
    }
}

bool
topo_place(struct topo *topo, const struct topo_request *request,
           const struct placement **placements)
{
    struct gangs gangs;
    size_t blamed;
    bool placed = gangs_init(&gangs, topo, request, &blamed, NULL);
    if (placed) {
        /* If the first gang fails with all the room to itself, backtracking cannot help. */
        size_t n_placed = place_in_turn(&gangs, placements != NULL);
        vacate(&gangs, n_placed);
        placed = n_placed == gangs.n || (n_placed && backtrack_place(&gangs));
    }
    if (placed && placements) {
        store_placements(&gangs, request->n, placements);
    }
    gangs_destroy(&gangs);
    return placed;
}

bool
topo_is_valid(struct topo *topo, const struct topo_request *request)
{
    bool has_slices = false;
    for (size_t i = 0; i < request->n; i++) {
        has_slices |= request->sets[i].pods->topology->n_layers > 0;
    }
    if (!has_slices) {
        return true;
    }
    struct gangs gangs;
    size_t blamed;
    bool valid = gangs_init(&gangs, topo, request, &blamed, NULL);
    gangs_destroy(&gangs);
    return valid;
}

size_t
topo_explain(struct topo *topo, const struct topo_request *request, struct wait_reason *reason)
{
    struct gangs gangs;
    size_t blamed = 0;
    struct buf error = {0};
    if (gangs_init(&gangs, topo, request, &blamed, &error)) {
        size_t n_placed = place_in_turn(&gangs, false);
        if (n_placed < gangs.n) {
            blamed = shortfall_describe(&gangs.items[n_placed], reason);
        }
        vacate(&gangs, n_placed);
    } else {
        WAIT_ADD(reason, WAIT_INVALID, .error = buf_string(&error));
    }
    buf_destroy(&error);
    gangs_destroy(&gangs);
    return blamed;
}
