/* replace.c: moves the pods of failed nodes.  Each piece goes as near as it can to where it was,
 * and takes the same ranks. */
#include "greedy.h"
#include "row.h"
#include "state.h"
#include "usher/sched/sched.h"

struct replacement {
    struct topo *topo;
    const struct node_failures *failures;
    struct row rows[MAX_POD_SETS];
    size_t n_rows;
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
    VEC_FOR_EACH (each, &failures->hostnames) {
        if (*each == hostname) {
            return 0;
        }
    }
    return count;
}

static void
read_runs(const struct replacement *r, struct row *row, const struct placement *placement)
{
    const struct domain_tree *tree = row->gang->tree;
    int64_t rank = 0;
    for (size_t i = 0; i < placement->n_domains; i++) {
        atom_t hostname = placement->values[(i + 1) * placement->levels.n - 1];
        const struct machine *machine = site_find_host(r->topo, hostname);
        uint32_t slot = machine ? domain_tree_slot(tree, machine) : NO_SLOT;
        int32_t count = MAX(placement->counts[i], 0);
        int32_t kept = count_kept(r->failures, row->member->pods->name, hostname, count);
        if (kept) {
            VEC_PUSH(&row->runs, (struct run){rank, kept, hostname, slot, false});
        }
        if (kept < count) {
            VEC_PUSH(&row->runs, (struct run){rank + kept, count - kept, hostname, slot, true});
        }
        rank += count;
    }
}

/* The most confined first, so that no other takes the only room that it can use. */
static int
compare_pieces(const void *a_, const void *b_)
{
    const struct piece *a = a_;
    const struct piece *b = b_;
    return a->bound != b->bound ? COMPARE(b->bound, a->bound) : COMPARE(a->order, b->order);
}

static struct gang
gang_of_piece(const struct piece *piece)
{
    const struct row *row = piece->row;
    if (piece->whole) {
        return *row->gang;
    }
    struct gang gang = {.tree = row->gang->tree,
                        .workers = {.pods = row->member->pods, .count = piece->count},
                        .mode = TOPOLOGY_PREFERRED};
    for (size_t i = piece->first_layer; i < row_count_layers(row); i++) {
        gang.layers[gang.n_layers++] = row->gang->layers[i];
    }
    gang.depth = gang.n_layers ? gang.layers[0].depth : gang.tree->leaf_depth;
    return gang;
}

static void
bar(bool *barred, uint32_t slot)
{
    if (slot != NO_SLOT) {
        barred[slot] = true;
    }
}

/* The failed nodes, and with a 'row' also those that it is on. */
static bool *
list_barred(const struct replacement *r, const struct domain_tree *tree, const struct row *row)
{
    bool *barred = xcalloc(tree->slots.n, sizeof *barred);
    VEC_FOR_EACH (name, &r->failures->hostnames) {
        const struct machine *machine = site_find_host(r->topo, *name);
        bar(barred, machine ? domain_tree_slot(tree, machine) : NO_SLOT);
    }
    for (size_t i = 0; row && i < row->runs.n; i++) {
        bar(barred, row->runs.items[i].slot);
    }
    for (size_t i = 0; row && i < row->moved.n; i++) {
        bar(barred, row->moved.items[i].slot);
    }
    return barred;
}

/* A placement names a node once, so pods that join their fellows on one may shift the ranks.  Among
 * nodes that are equally near, others come first. */
static bool
place_nearest(const struct replacement *r, const struct piece *piece, struct gang *gang)
{
    const struct domain_tree *tree = gang->tree;
    bool *choices[] = {list_barred(r, tree, piece->row), list_barred(r, tree, NULL)};
    uint32_t depth = piece->origin == NO_SLOT ? 0 : MAX(tree->node_depth - 1, piece->bound);
    bool placed = false;

    do {
        uint32_t scope = depth ? domain_tree_ancestor(tree, piece->origin, depth) : ROOT_DOMAIN;
        for (size_t i = 0; !placed && i < ARRAY_SIZE(choices); i++) {
            gang->barred = choices[i];
            placed = greedy_place(gang, scope);
        }
    } while (!placed && depth-- > piece->bound);

    gang->barred = NULL;
    free(choices[0]);
    free(choices[1]);
    return placed;
}

static void
record_move(struct row *row, int64_t rank, const struct gang *gang, struct member *member)
{
    const struct domain_tree *tree = gang->tree;
    gang_rank_spots(gang, member);
    VEC_FOR_EACH (spot, &member->spots) {
        atom_t hostname = tree->domains.items[tree->first_node + spot->slot].value;
        VEC_PUSH(&row->moved, (struct run){rank, spot->count, hostname, spot->slot, false});
        rank += spot->count;
    }
}

static bool
move_piece(const struct replacement *r, const struct piece *piece)
{
    struct gang gang = gang_of_piece(piece);
    bool placed = place_nearest(r, piece, &gang);
    if (placed) {
        gang_occupy(&gang, 1);
        record_move(piece->row, piece->rank, &gang, &gang.workers);
        if (gang.leader.pods) {
            record_move(piece->row->partner, 0, &gang, &gang.leader);
        }
    }
    gang_destroy(&gang);
    return placed;
}

static int
compare_ranks(const void *a_, const void *b_)
{
    const struct run *a = a_;
    const struct run *b = b_;
    return COMPARE(a->rank, b->rank);
}

/* Adds up the runs on each host where the first of them is.  Returns whether no rank moved. */
static bool
merge_runs(run_vec *runs)
{
    struct table firsts = {0};
    bool kept = true;
    size_t n = 0;
    VEC_FOR_EACH (run, runs) {
        struct run *first = table_find(&firsts, NULL, run->hostname);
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
rebuild_placement(const struct row *row)
{
    run_vec runs = {0};
    bool located = true;
    VEC_FOR_EACH (run, &row->runs) {
        if (!run->lost) {
            VEC_PUSH(&runs, *run);
            located = located && run->slot != NO_SLOT;
        }
    }
    VEC_FOR_EACH (run, &row->moved) {
        VEC_PUSH(&runs, *run);
    }
    VEC_SORT(&runs, compare_ranks);

    const struct placement *placement;
    if (merge_runs(&runs) || !located) {
        placement = placement_of_runs(row->gang->tree, &runs);
    } else {
        /* The ranks are gone.  Number them afresh, so that each slice is a stretch again. */
        VEC_FOR_EACH (run, &runs) {
            VEC_PUSH(&row->member->spots, (struct spot){run->slot, run->count});
        }
        placement = gang_placement(row->gang, row->member);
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

    for (const struct row *row = r->rows; row < r->rows + r->n_rows; row++) {
        if (row->moved.n) {
            size_t i =
                (size_t) (admission_find(old, row->member->pods->name) - old->assignments.items);
            assignments[i].placement = rc_adopt(admission, rebuild_placement(row));
        }
    }
    return admission;
}

/* What a booking placed on hosts, as a request.  Returns false if a flavor of that is gone. */
static bool
recall_request(struct topo *topo, const struct topo_charge *charge, struct topo_request *request)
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
        if (!tree || domain_tree_is_pooled(tree) || count > INT32_MAX ||
            request->n == MAX_POD_SETS) {
            return false;
        }
        request->sets[request->n++] =
            (struct topo_pod_set){pods, flavor->meta.name, (int32_t) count};
    }
    return true;
}

static struct row *
add_row(struct replacement *r, const struct admission *admission, struct gang *gang,
        struct member *member)
{
    struct row *row = &r->rows[r->n_rows++];
    *row = (struct row){.gang = gang, .member = member};
    read_runs(r, row, admission_find(admission, member->pods->name)->placement);
    return row;
}

static bool
move_all(struct replacement *r, const struct admission *admission, struct gangs *gangs)
{
    VEC_FOR_EACH (gang, gangs) {
        struct row *workers = add_row(r, admission, gang, &gang->workers);
        if (gang->leader.pods) {
            workers->partner = add_row(r, admission, gang, &gang->leader);
            workers->partner->partner = workers;
        }
    }
    for (size_t i = 0; i < r->n_rows; i++) {
        if (!row_cut_pieces(&r->rows[i], &r->pieces)) {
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
row_destroy(struct row *row)
{
    VEC_FOR_EACH (run, &row->moved) {
        machine_charge_pods(row->gang->tree->slots.items[run->slot], USE_FIXED,
                            &row->member->pods->node, -run->count);
    }
    VEC_DESTROY(&row->moved);
    VEC_DESTROY(&row->runs);
}

const struct admission *
topo_replace_nodes(struct topo *topo, const struct topo_charge *charge,
                   const struct node_failures *failures)
{
    struct topo_request request = {0};
    if (!charge || !recall_request(topo, charge, &request)) {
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

    for (size_t i = 0; i < r.n_rows; i++) {
        row_destroy(&r.rows[i]);
    }
    VEC_DESTROY(&r.pieces);
    gangs_destroy(&gangs);
    return admission;
}
