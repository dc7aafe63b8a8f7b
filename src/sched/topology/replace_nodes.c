/* replace_nodes.c: moves the pods of failed nodes.  Each lost piece (see lost_ranks.h) goes as near
 * as it can to where it was, and keeps its ranks. */
#include "greedy.h"
#include "lost_ranks.h"
#include "topo_state.h"
#include "usher/sched/sched.h"

struct replacement {
    struct topo *topo;
    const struct node_failures *failures;
    struct ranked_pods sets[MAX_POD_SETS];
    size_t n_sets;
    piece_vec pieces;
};

/* How many of a pod set's 'count' places on a host are not lost. */
static int32_t
count_kept(const struct node_failures *failures, atom_t pod_set, atom_t hostname, int32_t count)
{
    VEC_FOR_EACH (pods, &failures->staying) {
        if (pods->pod_set == pod_set && pods->hostname == hostname) {
            return MIN(pods->count, count);
        }
    }
    return ATOMS_CONTAIN(&failures->hostnames, hostname) ? 0 : count;
}

static void
read_runs(const struct replacement *r, struct ranked_pods *set, const struct placement *placement)
{
    const struct domain_tree *tree = set->gang->tree;
    int64_t rank = 0;
    for (size_t i = 0; i < placement->n_domains; i++) {
        atom_t hostname = placement->values[(i + 1) * placement->levels.n - 1];
        const struct topo_node *node = charged_domains_find_host(r->topo, hostname);
        uint32_t slot = node ? domain_tree_slot(tree, node) : NO_SLOT;
        int32_t count = MAX(placement->counts[i], 0);
        int32_t kept = count_kept(r->failures, set->member->pods->name, hostname, count);
        if (kept) {
            VEC_PUSH(&set->runs, (struct rank_run){rank, kept, hostname, slot, false});
        }
        if (kept < count) {
            VEC_PUSH(&set->runs,
                     (struct rank_run){rank + kept, count - kept, hostname, slot, true});
        }
        rank += count;
    }
}

/* The most confined piece comes first, so that no other takes the only room that it can use. */
static int
compare_pieces(const void *a_, const void *b_)
{
    const struct lost_piece *a = a_;
    const struct lost_piece *b = b_;
    return a->bound_depth != b->bound_depth ? COMPARE(b->bound_depth, a->bound_depth)
                                            : COMPARE(a->order, b->order);
}

static struct gang
gang_of_piece(const struct lost_piece *piece)
{
    const struct ranked_pods *set = piece->set;
    if (piece->whole) {
        return *set->gang;
    }
    struct gang gang = {.tree = set->gang->tree,
                        .shares_devices = set->gang->shares_devices,
                        .workers = {.pods = set->member->pods, .count = piece->count},
                        .mode = TOPOLOGY_PREFERRED};
    for (size_t i = piece->first_layer; i < ranked_pods_count_layers(set); i++) {
        gang.layers[gang.n_layers++] = set->gang->layers[i];
    }
    gang.depth = gang.n_layers ? gang.layers[0].depth : gang.tree->leaf_depth;
    return gang;
}

static void
avoid_slot(bool *avoided, uint32_t slot)
{
    if (slot != NO_SLOT) {
        avoided[slot] = true;
    }
}

/* Marks the slots of the failed nodes and, unless 'set' is NULL, of the nodes that 'set' uses. */
static bool *
list_avoided(const struct replacement *r, const struct domain_tree *tree,
             const struct ranked_pods *set)
{
    bool *avoided = xcalloc(tree->slots.n, sizeof *avoided);
    VEC_FOR_EACH (name, &r->failures->hostnames) {
        const struct topo_node *node = charged_domains_find_host(r->topo, *name);
        avoid_slot(avoided, node ? domain_tree_slot(tree, node) : NO_SLOT);
    }
    for (size_t i = 0; set && i < set->runs.n; i++) {
        avoid_slot(avoided, set->runs.items[i].slot);
    }
    for (size_t i = 0; set && i < set->moved.n; i++) {
        avoid_slot(avoided, set->moved.items[i].slot);
    }
    return avoided;
}

/* Tries ever wider domains around the piece's origin.  In each, prefers nodes that the pod set does
 * not use yet: a placement names a node only once, so adding pods to one may shift the ranks. */
static bool
place_nearest(const struct replacement *r, const struct lost_piece *piece, struct gang *gang)
{
    const struct domain_tree *tree = gang->tree;
    bool *choices[] = {list_avoided(r, tree, piece->set), list_avoided(r, tree, NULL)};
    uint32_t depth = piece->origin == NO_SLOT ? 0 : MAX(tree->node_depth - 1, piece->bound_depth);
    bool placed = false;

    do {
        uint32_t scope = depth ? domain_tree_ancestor(tree, piece->origin, depth) : ROOT_DOMAIN;
        for (size_t i = 0; !placed && i < ARRAY_SIZE(choices); i++) {
            gang->avoided = choices[i];
            placed = greedy_place(gang, scope);
        }
    } while (!placed && depth-- > piece->bound_depth);

    gang->avoided = NULL;
    free(choices[0]);
    free(choices[1]);
    return placed;
}

static void
record_move(struct ranked_pods *set, int64_t rank, const struct gang *gang,
            struct gang_member *member)
{
    const struct domain_tree *tree = gang->tree;
    gang_rank_bindings(gang, member);
    VEC_FOR_EACH (binding, &member->bindings) {
        atom_t hostname = tree->domains.items[tree->first_node + binding->slot].value;
        VEC_PUSH(&set->moved,
                 (struct rank_run){rank, binding->count, hostname, binding->slot, false});
        rank += binding->count;
    }
}

static bool
move_piece(const struct replacement *r, const struct lost_piece *piece)
{
    struct gang gang = gang_of_piece(piece);
    bool placed = place_nearest(r, piece, &gang);
    if (placed) {
        gang_occupy(&gang, 1);
        record_move(piece->set, piece->rank, &gang, &gang.workers);
        if (gang.leader.pods) {
            record_move(piece->set->partner, 0, &gang, &gang.leader);
        }
    }
    gang_destroy(&gang);
    return placed;
}

static int
compare_ranks(const void *a_, const void *b_)
{
    const struct rank_run *a = a_;
    const struct rank_run *b = b_;
    return COMPARE(a->rank, b->rank);
}

/* Merges all runs on a host into the first of them.  Returns whether every pod kept its rank. */
static bool
merge_runs(run_vec *runs)
{
    struct table firsts = {0};
    bool kept = true;
    size_t n = 0;
    VEC_FOR_EACH (run, runs) {
        struct rank_run *first = table_find(&firsts, NULL, run->hostname);
        if (first) {
            kept = kept && first == &runs->items[n - 1];
            first->count += run->count;
        } else {
            runs->items[n] = *run;
            table_put(&firsts, NULL, run->hostname, &runs->items[n++]);
        }
    }
    runs->n = n;
    table_destroy(&firsts);
    return kept;
}

static const struct placement *
placement_of_runs(const struct domain_tree *tree, const run_vec *runs)
{
    atom_t *hostnames = xcalloc(runs->n, sizeof *hostnames);
    int32_t *counts = xcalloc(runs->n, sizeof *counts);
    for (size_t i = 0; i < runs->n; i++) {
        hostnames[i] = runs->items[i].hostname;
        counts[i] = runs->items[i].count;
    }
    const struct placement *placement = gang_new_placement(tree, hostnames, counts, runs->n);
    free(hostnames);
    free(counts);
    return placement;
}

static const struct placement *
rebuild_placement(const struct ranked_pods *set)
{
    run_vec runs = {0};
    bool located = true;
    VEC_FOR_EACH (run, &set->runs) {
        if (!run->lost) {
            VEC_PUSH(&runs, *run);
            located = located && run->slot != NO_SLOT;
        }
    }
    VEC_APPEND(&runs, &set->moved);
    VEC_SORT(&runs, compare_ranks);

    const struct placement *placement;
    if (merge_runs(&runs) || !located) {
        placement = placement_of_runs(set->gang->tree, &runs);
    } else {
        /* Merging shifted the ranks.  Renumber them, so that each slice is a range again. */
        VEC_FOR_EACH (run, &runs) {
            VEC_PUSH(&set->member->bindings, (struct binding){run->slot, run->count});
        }
        placement = gang_placement(set->gang, set->member);
    }
    VEC_DESTROY(&runs);
    return placement;
}

static const struct admission *
rebuild_admission(const struct replacement *r, const struct admission *old)
{
    /* The copy borrows its atoms and grants from the original. */
    struct admission *admission = rc_new(sizeof *admission);
    *admission = *(const struct admission *) rc_adopt(admission, rc_ref(old));
    struct assignment *assignments =
        rc_copy(admission, old->assignments.items, old->assignments.n, sizeof *assignments);
    admission->assignments.items = assignments;

    for (const struct ranked_pods *set = r->sets; set < r->sets + r->n_sets; set++) {
        if (set->moved.n) {
            size_t i =
                (size_t) (admission_find(old, set->member->pods->name) - old->assignments.items);
            assignments[i].placement = rc_adopt(admission, rebuild_placement(set));
        }
    }
    return admission;
}

/* Fills 'request' with the pod sets that 'charge' placed on hosts.  Returns false if one of them
 * cannot be placed again, as when its flavor is gone. */
static bool
request_of_charge(struct topo *topo, const struct topo_charge *charge, struct topo_request *request)
{
    VEC_FOR_EACH (pods, charge->demand) {
        const struct assignment *assignment = admission_find(charge->admission, pods->name);
        const struct placement *placement = assignment ? assignment->placement : NULL;
        if (!placement || !placement_is_by_host(placement)) {
            continue;
        }

        int64_t count = 0;
        for (size_t i = 0; i < placement->n_domains; i++) {
            count += MAX(placement->counts[i], 0);
        }
        const struct flavor *flavor = topo_flavor_of(topo, charge, assignment);
        const struct domain_tree *tree = flavor ? topo_tree(topo, flavor->meta.name) : NULL;
        if (!tree || domain_tree_has_wide_leaves(tree) || count > INT32_MAX ||
            request->n == MAX_POD_SETS) {
            return false;
        }
        request->sets[request->n++] =
            (struct topo_pod_set){pods, flavor->meta.name, (int32_t) count};
    }
    return true;
}

static struct ranked_pods *
add_pod_set(struct replacement *r, const struct admission *admission, struct gang *gang,
            struct gang_member *member)
{
    struct ranked_pods *set = &r->sets[r->n_sets++];
    *set = (struct ranked_pods){.gang = gang, .member = member};
    read_runs(r, set, admission_find(admission, member->pods->name)->placement);
    return set;
}

static bool
move_all(struct replacement *r, const struct admission *admission, struct gangs *gangs)
{
    VEC_FOR_EACH (gang, gangs) {
        struct ranked_pods *workers = add_pod_set(r, admission, gang, &gang->workers);
        if (gang->leader.pods) {
            workers->partner = add_pod_set(r, admission, gang, &gang->leader);
            workers->partner->partner = workers;
        }
    }
    for (size_t i = 0; i < r->n_sets; i++) {
        if (!ranked_pods_cut_lost(&r->sets[i], &r->pieces)) {
            return false;
        }
    }

    VEC_SORT(&r->pieces, compare_pieces);
    VEC_FOR_EACH (piece, &r->pieces) {
        if (!move_piece(r, piece)) {
            return false;
        }
    }
    return true;
}

static void
ranked_pods_destroy(struct ranked_pods *set)
{
    VEC_FOR_EACH (run, &set->moved) {
        topo_node_use_pods(set->gang->tree->slots.items[run->slot], USE_OTHER, set->member->pods,
                           -run->count);
    }
    VEC_DESTROY(&set->moved);
    VEC_DESTROY(&set->runs);
}

const struct admission *
topo_replace_nodes(struct topo *topo, const struct topo_charge *charge,
                   const struct node_failures *failures)
{
    struct topo_request request = {0};
    if (!charge || !request_of_charge(topo, charge, &request)) {
        return NULL;
    }

    struct replacement r = {.topo = topo, .failures = failures};
    const struct admission *admission = NULL;
    struct gangs gangs;
    size_t blamed;
    if (gangs_init(&gangs, topo, &request, &blamed, NULL) &&
        move_all(&r, charge->admission, &gangs)) {
        admission = rebuild_admission(&r, charge->admission);
    }

    for (size_t i = 0; i < r.n_sets; i++) {
        ranked_pods_destroy(&r.sets[i]);
    }
    VEC_DESTROY(&r.pieces);
    gangs_destroy(&gangs);
    return admission;
}
