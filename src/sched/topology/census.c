#include "census.h"

#include <string.h>

#include "survey.h"

#define MAX_SHEETS 4

/* Catching up with one changed node costs about as much as counting this many afresh. */
#define NODES_PER_CHANGE 64

/* All that the figures of a census depend on, besides the nodes.  It has no padding. */
struct sheet_key {
    uint64_t workers, leader; /* The IDs of their surveys. */
    uint64_t slice_depth;
    int64_t unit[MAX_DEPTH + 1], odd_pods[MAX_DEPTH + 1];
};

/* The memory for a census.  A victim search asks one question after each small change, so the
 * figures for a whole tree are kept, and mended along the paths of the nodes that changed. */
struct sheet {
    struct sheet_key key; /* All zero if the figures are of no further use. */
    uint64_t n_seen;      /* Of the tree's changes. */
    struct room rooms[];  /* Two for each domain. */
};

/* A census while it is being taken. */
struct count {
    struct census *census;
    const struct survey *workers;
    const struct survey *leader; /* NULL without one, or if its own constraints are ignored. */
    bool naive;
};

static const struct room NO_ROOM = {-1, -1};

static void
set_units(struct census *census)
{
    const struct gang *gang = census->gang;
    const struct layer *layer = gang->layers;
    const struct layer *end = layer + gang->n_layers;
    int64_t count = gang->workers.count;

    /* A layer above the scope cannot be broken from inside it. */
    while (layer < end && layer->depth < census->scope_depth) {
        layer++;
    }
    int64_t size = layer < end ? layer->size : 1;
    census->slice_depth =
        layer < end ? layer->depth : MAX(gang->tree->leaf_depth, census->scope_depth);
    census->need = count / size;
    census->has_odd_part = gang->leader.pods || count % size;

    for (uint32_t depth = 0; depth <= gang->tree->node_depth; depth++) {
        census->unit[depth] = layer < end ? layer->size : 1;
        census->odd_pods[depth] = 0;
        if (layer < end && layer->depth == depth) {
            layer++;
            census->odd_pods[depth] =
                count % layer[-1].size - (layer < end ? count % layer->size : 0);
        }
    }
}

static void
set_ranges(struct census *census, uint32_t scope)
{
    const struct domain_tree *tree = census->gang->tree;
    struct range range = {scope, scope + 1};
    for (uint32_t depth = census->scope_depth; depth <= tree->node_depth; depth++) {
        census->domains[depth] = range;
        if (range.begin < range.end) {
            range = (struct range){tree->domains.items[range.begin].children.begin,
                                   tree->domains.items[range.end - 1].children.end};
        }
    }
}

static struct room
room_of(int64_t pods, int64_t unit)
{
    if (pods < 0) {
        return NO_ROOM;
    }
    return (struct room){pods, unit == 1 ? pods : pods < unit ? 0 : pods / unit};
}

static bool
is_barred(const struct gang *gang, uint32_t slot)
{
    return gang->barred && gang->barred[slot];
}

/* How many workers fit on a node beside the leader, or -1. */
static int32_t
count_beside_leader(const struct gang *gang, const struct survey *workers,
                    const struct survey *leader, uint32_t slot)
{
    if (is_barred(gang, slot) ||
        (leader ? !leader->pods[slot] : workers->verdicts[slot] != VERDICT_ELIGIBLE)) {
        return -1;
    }
    if (leader && !workers->pods[slot]) {
        return 0;
    }
    return machines_room(&gang->tree->slots.items[slot], 1, &gang->workers.pods->node,
                         &gang->leader.pods->node, gang->assume_empty);
}

static void
count_nodes(const struct count *count, struct range slots)
{
    const struct census *census = count->census;
    const struct gang *gang = census->gang;
    const struct domain_tree *tree = gang->tree;
    const struct survey *workers = count->workers;
    int64_t unit = census->unit[tree->node_depth];

    struct room *alone = &census->alone[tree->first_node];
    for (uint32_t slot = slots.begin; slot < slots.end; slot++) {
        alone[slot] = room_of(is_barred(gang, slot) ? 0 : workers->pods[slot], unit);
    }

    struct room *beside = &census->beside[tree->first_node];
    if (gang->leader.pods) {
        for (uint32_t slot = slots.begin; slot < slots.end; slot++) {
            beside[slot] = room_of(count_beside_leader(gang, workers, count->leader, slot), unit);
        }
    } else if (census->has_odd_part) {
        for (uint32_t slot = slots.begin; slot < slots.end; slot++) {
            beside[slot] = room_of(alone[slot].pods - census->odd_pods[tree->node_depth], unit);
        }
    }
}

static void
count_pool_naively(struct census *census, uint32_t domain)
{
    const struct gang *gang = census->gang;
    const struct domain_tree *tree = gang->tree;
    struct range slots = tree->domains.items[domain].slots;
    VEC(struct machine *) usable = {0};
    for (uint32_t slot = slots.begin; slot < slots.end; slot++) {
        if (machine_is_usable(tree->slots.items[slot])) {
            VEC_PUSH(&usable, tree->slots.items[slot]);
        }
    }

    const amount_span *request = &gang->workers.pods->node;
    int64_t unit = census->unit[tree->leaf_depth];
    int64_t pods = machines_room(usable.items, usable.n, request, NULL, gang->assume_empty);
    census->alone[domain] = room_of(pods, unit);
    if (gang->leader.pods) {
        pods = machines_room(usable.items, usable.n, request, &gang->leader.pods->node,
                             gang->assume_empty);
    }
    census->beside[domain] = room_of(pods - census->odd_pods[tree->leaf_depth], unit);
    VEC_DESTROY(&usable);
}

/* What a domain at 'depth' has, given the sum of its children's room. */
static struct room
room_from_children(const struct census *census, uint32_t depth, struct room sum, int64_t odd_pods)
{
    if (depth < census->slice_depth) {
        return sum;
    }
    return room_of(sum.units * census->unit[depth + 1] - odd_pods, census->unit[depth]);
}

static void
count_parent(struct census *census, uint32_t domain, uint32_t depth)
{
    struct range children = census->gang->tree->domains.items[domain].children;
    struct room sum = {0};
    for (uint32_t child = children.begin; child < children.end; child++) {
        sum.pods += census->alone[child].pods;
        sum.units += census->alone[child].units;
    }
    census->alone[domain] = room_from_children(census, depth, sum, 0);
    if (!census->has_odd_part) {
        return;
    }

    /* The odd part goes to the child where it displaces least. */
    struct room best = NO_ROOM;
    for (uint32_t child = children.begin; child < children.end; child++) {
        const struct room *alone = &census->alone[child];
        const struct room *beside = &census->beside[child];
        if (beside->units >= 0) {
            best.pods = MAX(best.pods, sum.pods - alone->pods + beside->pods);
            best.units = MAX(best.units, sum.units - alone->units + beside->units);
        }
    }
    census->beside[domain] =
        best.units < 0 ? NO_ROOM : room_from_children(census, depth, best, census->odd_pods[depth]);
}

static void
count_scope(const struct count *count, uint32_t scope)
{
    struct census *census = count->census;
    const struct domain_tree *tree = census->gang->tree;
    count_nodes(count, tree->domains.items[scope].slots);
    for (uint32_t depth = tree->node_depth; depth-- > census->scope_depth;) {
        struct range range = census->domains[depth];
        for (uint32_t domain = range.begin; domain < range.end; domain++) {
            if (count->naive && depth == tree->leaf_depth) {
                count_pool_naively(census, domain);
            } else {
                count_parent(census, domain, depth);
            }
        }
    }
}

static void
count_changes(const struct count *count, uint64_t n_seen)
{
    const struct domain_tree *tree = count->census->gang->tree;
    for (size_t i = n_seen - tree->n_forgotten; i < tree->touched.n; i++) {
        uint32_t slot = tree->touched.items[i];
        uint32_t domain = tree->first_node + slot;
        count_nodes(count, (struct range){slot, slot + 1});
        for (uint32_t depth = tree->node_depth; depth-- > 0;) {
            domain = tree->domains.items[domain].parent;
            count_parent(count->census, domain, depth);
        }
    }
}

static bool
has_key(const struct sheet *sheet, const struct sheet_key *key)
{
    return memcmp(&sheet->key, key, sizeof *key) == 0;
}

/* The sheet with 'key', or else a new one, or the one that has been idle longest. */
static struct sheet *
take_sheet(struct domain_tree *tree, const struct sheet_key *key)
{
    size_t i = 0;
    while (i < tree->sheets.n && !has_key(tree->sheets.items[i], key)) {
        i++;
    }
    if (i == MAX_SHEETS) {
        i--;
    } else if (i == tree->sheets.n) {
        size_t size = sizeof(struct sheet) + 2 * tree->domains.n * sizeof(struct room);
        VEC_PUSH(&tree->sheets, xcalloc(1, size));
    }

    struct sheet *sheet = tree->sheets.items[i];
    memmove(tree->sheets.items + 1, tree->sheets.items, i * sizeof *tree->sheets.items);
    tree->sheets.items[0] = sheet;
    return sheet;
}

void
census_init(struct census *census, const struct gang *gang, uint32_t scope, bool naive)
{
    struct domain_tree *tree = gang->tree;
    *census = (struct census){gang, .scope_depth = tree->domains.items[scope].depth};
    set_units(census);
    set_ranges(census, scope);

    struct count count = {census, survey_get(tree, gang->workers.pods, gang->assume_empty),
                          .naive = naive};
    if (gang->leader.pods && (!naive || domain_tree_is_pooled(tree))) {
        count.leader = survey_get(tree, gang->leader.pods, gang->assume_empty);
    }

    struct sheet_key key = {0};
    if (scope == ROOT_DOMAIN && !naive && !gang->barred) {
        key.workers = count.workers->id;
        key.leader = count.leader ? count.leader->id : 0;
        key.slice_depth = census->slice_depth;
        memcpy(key.unit, census->unit, sizeof key.unit);
        memcpy(key.odd_pods, census->odd_pods, sizeof key.odd_pods);
    }
    struct sheet *sheet = take_sheet(tree, &key);
    census->alone = sheet->rooms;
    census->beside = sheet->rooms + (census->has_odd_part ? tree->domains.n : 0);

    if (key.workers && has_key(sheet, &key) &&
        domain_tree_changed_little(tree, sheet->n_seen, NODES_PER_CHANGE)) {
        count_changes(&count, sheet->n_seen);
    } else {
        count_scope(&count, scope);
    }
    sheet->key = key;
    sheet->n_seen = domain_tree_version(tree);
}
