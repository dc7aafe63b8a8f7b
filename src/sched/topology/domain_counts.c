#include "domain_counts.h"

#include <string.h>

#include "node_counts.h"

#define MAX_CACHES 4

/* Catching up with one changed node costs about as much as counting this many afresh. */
#define NODES_PER_CHANGE 64

/* All that the counts depend on, besides the nodes.  It has no padding, so memcmp() works. */
struct counts_key {
    uint64_t workers, leader; /* The IDs of their node_counts. */
    uint64_t slice_depth;
    int64_t unit[MAX_DEPTH + 1], remainder_pods[MAX_DEPTH + 1];
};

/* The memory that holds a domain_counts' arrays.  A victim search repeats one question after each
 * small change, so counts of a whole tree are kept, and updated only above the changed nodes. */
struct counts_cache {
    struct counts_key key; /* All zero if 'rooms' cannot be reused. */
    uint64_t version;      /* The domain_tree_version() of 'rooms'. */
    struct room rooms[];   /* Two for each domain. */
};

/* The inputs of a count that is under way. */
struct counting {
    struct domain_counts *counts;
    const struct node_counts *workers;
    const struct node_counts *leader; /* NULL if there is none, or its constraints are ignored. */
    bool naive;
};

static const struct room NO_ROOM = {-1, -1};

static void
set_units(struct domain_counts *counts)
{
    const struct gang *gang = counts->gang;
    const struct gang_layer *layer = gang->layers;
    const struct gang_layer *end = layer + gang->n_layers;
    int64_t count = gang->workers.count;

    /* Inside the scope, no placement can split a slice of a wider layer. */
    while (layer < end && layer->depth < counts->scope_depth) {
        layer++;
    }
    int64_t size = layer < end ? layer->size : 1;
    counts->slice_depth =
        layer < end ? layer->depth : MAX(gang->tree->leaf_depth, counts->scope_depth);
    counts->need = count / size;
    counts->has_remainder = gang->leader.pods || count % size;

    for (uint32_t depth = 0; depth <= gang->tree->node_depth; depth++) {
        counts->unit[depth] = layer < end ? layer->size : 1;
        counts->remainder_pods[depth] = 0;
        if (layer < end && layer->depth == depth) {
            layer++;
            counts->remainder_pods[depth] =
                count % layer[-1].size - (layer < end ? count % layer->size : 0);
        }
    }
}

static void
set_ranges(struct domain_counts *counts, uint32_t scope)
{
    const struct domain_tree *tree = counts->gang->tree;
    struct range range = {scope, scope + 1};
    for (uint32_t depth = counts->scope_depth; depth <= tree->node_depth; depth++) {
        counts->domains[depth] = range;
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
is_avoided(const struct gang *gang, uint32_t slot)
{
    return gang->avoided && gang->avoided[slot];
}

/* How many workers fit on a node beside the leader, or -1. */
static int32_t
count_beside_leader(const struct gang *gang, const struct node_counts *workers,
                    const struct node_counts *leader, uint32_t slot)
{
    if (is_avoided(gang, slot) ||
        (leader ? !leader->pods[slot] : workers->verdicts[slot] != VERDICT_ELIGIBLE)) {
        return -1;
    }
    if (leader && !workers->pods[slot]) {
        return 0;
    }
    int32_t room = topo_node_room(gang->tree->slots.items[slot], gang->workers.pods,
                                  gang->leader.pods, gang->assume_empty);
    return gang->limits ? MIN(room, gang->limits[slot]) : room;
}

static void
count_nodes(const struct counting *counting, struct range slots)
{
    const struct domain_counts *counts = counting->counts;
    const struct gang *gang = counts->gang;
    const struct domain_tree *tree = gang->tree;
    const struct node_counts *workers = counting->workers;
    int64_t unit = counts->unit[tree->node_depth];

    struct room *alone = &counts->alone[tree->first_node];
    for (uint32_t slot = slots.begin; slot < slots.end; slot++) {
        alone[slot] = room_of(is_avoided(gang, slot) ? 0 : workers->pods[slot], unit);
    }
    for (uint32_t slot = slots.begin; gang->limits && slot < slots.end; slot++) {
        alone[slot] = room_of(MIN(alone[slot].pods, gang->limits[slot]), unit);
    }

    struct room *beside = &counts->beside[tree->first_node];
    if (gang->leader.pods) {
        for (uint32_t slot = slots.begin; slot < slots.end; slot++) {
            beside[slot] =
                room_of(count_beside_leader(gang, workers, counting->leader, slot), unit);
        }
    } else if (counts->has_remainder) {
        for (uint32_t slot = slots.begin; slot < slots.end; slot++) {
            beside[slot] =
                room_of(alone[slot].pods - counts->remainder_pods[tree->node_depth], unit);
        }
    }
}

static void
count_wide_leaf_naively(struct domain_counts *counts, uint32_t domain)
{
    const struct gang *gang = counts->gang;
    const struct domain_tree *tree = gang->tree;
    struct range slots = tree->domains.items[domain].slots;
    VEC(struct topo_node *) usable = {0};
    for (uint32_t slot = slots.begin; slot < slots.end; slot++) {
        if (topo_node_is_usable(tree->slots.items[slot])) {
            VEC_PUSH(&usable, tree->slots.items[slot]);
        }
    }

    const amount_span *request = &gang->workers.pods->node;
    int64_t unit = counts->unit[tree->leaf_depth];
    int64_t pods = topo_nodes_room(usable.items, usable.n, request, NULL, gang->assume_empty);
    counts->alone[domain] = room_of(pods, unit);
    if (gang->leader.pods) {
        pods = topo_nodes_room(usable.items, usable.n, request, &gang->leader.pods->node,
                               gang->assume_empty);
    }
    counts->beside[domain] = room_of(pods - counts->remainder_pods[tree->leaf_depth], unit);
    VEC_DESTROY(&usable);
}

/* The room of a domain at 'depth', given the sum of its children's room. */
static struct room
room_from_children(const struct domain_counts *counts, uint32_t depth, struct room sum,
                   int64_t remainder_pods)
{
    if (depth < counts->slice_depth) {
        return sum;
    }
    return room_of(sum.units * counts->unit[depth + 1] - remainder_pods, counts->unit[depth]);
}

static void
count_parent(struct domain_counts *counts, uint32_t domain, uint32_t depth)
{
    struct range children = counts->gang->tree->domains.items[domain].children;
    struct room sum = {0};
    for (uint32_t child = children.begin; child < children.end; child++) {
        sum.pods += counts->alone[child].pods;
        sum.units += counts->alone[child].units;
    }
    counts->alone[domain] = room_from_children(counts, depth, sum, 0);
    if (!counts->has_remainder) {
        return;
    }

    /* The remainder goes to the child where it displaces the fewest workers. */
    struct room best = NO_ROOM;
    for (uint32_t child = children.begin; child < children.end; child++) {
        const struct room *alone = &counts->alone[child];
        const struct room *beside = &counts->beside[child];
        if (beside->units >= 0) {
            best.pods = MAX(best.pods, sum.pods - alone->pods + beside->pods);
            best.units = MAX(best.units, sum.units - alone->units + beside->units);
        }
    }
    counts->beside[domain] =
        best.units < 0 ? NO_ROOM
                       : room_from_children(counts, depth, best, counts->remainder_pods[depth]);
}

static void
count_scope(const struct counting *counting, uint32_t scope)
{
    struct domain_counts *counts = counting->counts;
    const struct domain_tree *tree = counts->gang->tree;
    count_nodes(counting, tree->domains.items[scope].slots);
    for (uint32_t depth = tree->node_depth; depth-- > counts->scope_depth;) {
        struct range range = counts->domains[depth];
        for (uint32_t domain = range.begin; domain < range.end; domain++) {
            if (counting->naive && depth == tree->leaf_depth) {
                count_wide_leaf_naively(counts, domain);
            } else {
                count_parent(counts, domain, depth);
            }
        }
    }
}

static void
count_changes(const struct counting *counting, uint64_t version)
{
    const struct domain_tree *tree = counting->counts->gang->tree;
    for (size_t i = version - tree->n_dropped; i < tree->changes.n; i++) {
        uint32_t slot = tree->changes.items[i];
        uint32_t domain = tree->first_node + slot;
        count_nodes(counting, (struct range){slot, slot + 1});
        for (uint32_t depth = tree->node_depth; depth-- > 0;) {
            domain = tree->domains.items[domain].parent;
            count_parent(counting->counts, domain, depth);
        }
    }
}

static bool
has_key(const struct counts_cache *cache, const struct counts_key *key)
{
    return memcmp(&cache->key, key, sizeof *key) == 0;
}

/* Returns the cache with 'key', or else a new cache, or else the least recently used. */
static struct counts_cache *
take_cache(struct domain_tree *tree, const struct counts_key *key)
{
    size_t i = 0;
    while (i < tree->counts_caches.n && !has_key(tree->counts_caches.items[i], key)) {
        i++;
    }
    if (i == MAX_CACHES) {
        i--;
    } else if (i == tree->counts_caches.n) {
        size_t size = sizeof(struct counts_cache) + 2 * tree->domains.n * sizeof(struct room);
        VEC_PUSH(&tree->counts_caches, xcalloc(1, size));
    }

    struct counts_cache *cache = tree->counts_caches.items[i];
    memmove(tree->counts_caches.items + 1, tree->counts_caches.items,
            i * sizeof *tree->counts_caches.items);
    tree->counts_caches.items[0] = cache;
    return cache;
}

void
domain_counts_init(struct domain_counts *counts, const struct gang *gang, uint32_t scope,
                   bool naive)
{
    struct domain_tree *tree = gang->tree;
    *counts = (struct domain_counts){gang, .scope_depth = tree->domains.items[scope].depth};
    set_units(counts);
    set_ranges(counts, scope);

    struct counting counting = {
        counts, node_counts_get(tree, gang->workers.pods, gang->assume_empty), .naive = naive};
    if (gang->leader.pods && (!naive || domain_tree_has_wide_leaves(tree))) {
        counting.leader = node_counts_get(tree, gang->leader.pods, gang->assume_empty);
    }

    struct counts_key key = {0};
    if (scope == ROOT_DOMAIN && !naive && !gang->avoided && !gang->limits) {
        key.workers = counting.workers->id;
        key.leader = counting.leader ? counting.leader->id : 0;
        key.slice_depth = counts->slice_depth;
        memcpy(key.unit, counts->unit, sizeof key.unit);
        memcpy(key.remainder_pods, counts->remainder_pods, sizeof key.remainder_pods);
    }
    struct counts_cache *cache = take_cache(tree, &key);
    counts->alone = cache->rooms;
    counts->beside = cache->rooms + (counts->has_remainder ? tree->domains.n : 0);

    if (key.workers && has_key(cache, &key) &&
        domain_tree_changed_little(tree, cache->version, NODES_PER_CHANGE)) {
        count_changes(&counting, cache->version);
    } else {
        count_scope(&counting, scope);
    }
    cache->key = key;
    cache->version = domain_tree_version(tree);
}
