#include "domain_tree.h"

#include <string.h>

#include "free_cache.h"
#include "node_counts.h"
#include "usher/model/names.h"

struct domain_tree *
domain_tree_create(const struct flavor *flavor)
{
    struct domain_tree *tree = xcalloc(1, sizeof *tree);
    tree->flavor = rc_ref(flavor);
    return tree;
}

void
domain_tree_destroy(struct domain_tree *tree)
{
    if (tree) {
        domain_tree_clear(tree);
        rc_unref(tree->flavor);
        rc_unref(tree->topology);
        free(tree);
    }
}

static struct tree_position *
find_position(const struct domain_tree *tree, const struct topo_node *node)
{
    return VEC_FIND(&node->positions, tree, tree);
}

void
domain_tree_clear(struct domain_tree *tree)
{
    VEC_FOR_EACH (slot, &tree->slots) {
        struct topo_node *node = *slot;
        struct tree_position *position = find_position(tree, node);
        *position = node->positions.items[--node->positions.n];
    }
    VEC_DESTROY_WITH(&tree->node_counts, node_counts_destroy);
    VEC_DESTROY_WITH(&tree->counts_caches, free);
    VEC_DESTROY_WITH(&tree->free_caches, free_cache_destroy);
    VEC_DESTROY(&tree->slots);
    VEC_DESTROY(&tree->domains);
    VEC_DESTROY(&tree->changes);
    VEC_DESTROY(&tree->unbuilt);
    tree->n_in_order = 0;
}

void
domain_tree_move(struct domain_tree *tree, struct topo_node *node, const struct node *object)
{
    if (tree->domains.n) {
        __typeof__(tree->unbuilt) ordered = {0};
        VEC_APPEND(&ordered, &tree->slots);
        domain_tree_clear(tree);
        tree->unbuilt = ordered;
        tree->n_in_order = ordered.n;
    }
    if (!tree->n_in_order) {
        VEC_DESTROY(&tree->unbuilt); /* The next build starts from all nodes. */
        return;
    }
    if (domain_tree_has(tree, node->object)) {
        size_t i = VEC_INDEX(&tree->unbuilt, node);
        VEC_REMOVE(&tree->unbuilt, i);
        tree->n_in_order -= i < tree->n_in_order;
    }
    if (domain_tree_has(tree, object)) {
        VEC_PUSH(&tree->unbuilt, node);
    }
}

/* If 'object' belongs in 'tree', stores its label for each level and returns true. */
static bool
read_path(const struct domain_tree *tree, const struct node *object, atom_t *values)
{
    if (!object || !tree->topology ||
        !labels_contain(&object->labels, &tree->flavor->node_labels)) {
        return false;
    }
    for (size_t i = 0; i < tree->topology->levels.n; i++) {
        values[i] = labels_get(&object->labels, tree->topology->levels.items[i]);
        if (!values[i]) {
            return false;
        }
    }
    return true;
}

bool
domain_tree_has(const struct domain_tree *tree, const struct node *object)
{
    atom_t values[MAX_LEVELS];
    return read_path(tree, object, values);
}

bool
domain_tree_same_place(const struct domain_tree *tree, const struct node *a, const struct node *b)
{
    atom_t x[MAX_LEVELS] = {0};
    atom_t y[MAX_LEVELS] = {0};
    bool has_a = read_path(tree, a, x);
    return has_a == read_path(tree, b, y) && (!has_a || memcmp(x, y, sizeof x) == 0);
}

/* A node's label values from the top level down, then its name. */
struct label_path {
    struct topo_node *node;
    const atom_t *values;
    size_t n;
};

static int
compare_paths(const void *a_, const void *b_)
{
    const struct label_path *a = a_;
    const struct label_path *b = b_;
    for (size_t i = 0; i < a->n; i++) {
        if (a->values[i] != b->values[i]) {
            return strcmp(a->values[i], b->values[i]);
        }
    }
    return 0;
}

static void
add_children(struct domain_tree *tree, uint32_t parent, const struct label_path *paths)
{
    struct range slots = tree->domains.items[parent].slots;
    uint32_t depth = tree->domains.items[parent].depth + 1;
    struct range children = {.begin = (uint32_t) tree->domains.n};

    while (slots.begin < slots.end) {
        atom_t value = paths[slots.begin].values[depth - 1];
        uint32_t end = slots.begin + 1;
        while (depth < tree->node_depth && end < slots.end &&
               paths[end].values[depth - 1] == value) {
            end++;
        }
        struct domain child = {value, parent, depth, .slots = {slots.begin, end}};
        VEC_PUSH(&tree->domains, child);
        slots.begin = end;
    }
    children.end = (uint32_t) tree->domains.n;
    tree->domains.items[parent].children = children;
}

/* Fills in a path for each node of 'unbuilt' that belongs in 'tree', and returns their number.  The
 * paths point into 'values'. */
static uint32_t
read_paths(const struct domain_tree *tree, atom_t *values, struct label_path *paths)
{
    struct topo_node *const *all = tree->unbuilt.items;
    size_t n_levels = tree->topology->levels.n;
    uint32_t n = 0;
    for (size_t i = 0; i < tree->unbuilt.n; i++) {
        topo_nodes_prefetch_objects(all, tree->unbuilt.n, i);
        if (read_path(tree, all[i]->object, values)) {
            values[n_levels] = all[i]->name;
            paths[n++] = (struct label_path){all[i], values, n_levels + 1};
            values += n_levels + 1;
        }
    }
    return n;
}

/* Sorts the paths after the first 'n_in_order', which are sorted, and merges the two parts. */
static void
sort_paths(struct label_path *paths, size_t n, size_t n_in_order)
{
    size_t n_new = n - n_in_order;
    struct label_path *later = xcalloc(n_new + 1, sizeof *later);
    memcpy(later, paths + n_in_order, n_new * sizeof *later);
    qsort(later, n_new, sizeof *later, compare_paths);
    while (n_new) {
        bool old_last = n_in_order && compare_paths(&paths[n_in_order - 1], &later[n_new - 1]) > 0;
        paths[--n] = old_last ? paths[--n_in_order] : later[--n_new];
    }
    free(later);
}

void
domain_tree_build(struct domain_tree *tree, const struct table *nodes)
{
    if (tree->domains.n) {
        return;
    }

    const atom_span *levels = &tree->topology->levels;
    tree->leaf_depth = (uint32_t) levels->n;
    tree->node_depth = tree->leaf_depth + !str_equal(levels->items[levels->n - 1], LABEL_HOSTNAME);

    atom_t *values = xcalloc(table_count(nodes), (levels->n + 1) * sizeof *values);
    struct label_path *paths = xcalloc(table_count(nodes), sizeof *paths);
    if (!tree->unbuilt.n) {
        TABLE_FOR_EACH (struct topo_node, node, nodes) {
            if (node->object) {
                VEC_PUSH(&tree->unbuilt, node);
            }
        }
    }
    uint32_t n = read_paths(tree, values, paths);
    sort_paths(paths, n, tree->n_in_order);
    VEC_DESTROY(&tree->unbuilt);
    tree->n_in_order = 0;

    for (uint32_t slot = 0; slot < n; slot++) {
        VEC_PUSH(&tree->slots, paths[slot].node);
        VEC_PUSH(&paths[slot].node->positions, (struct tree_position){tree, slot});
    }
    VEC_PUSH(&tree->domains, (struct domain){.parent = NO_DOMAIN, .slots = {0, n}});
    for (uint32_t i = 0; i < tree->domains.n && tree->domains.items[i].depth < tree->node_depth;
         i++) {
        add_children(tree, i, paths);
    }
    tree->first_node = (uint32_t) tree->domains.n - n;
    free(paths);
    free(values);
}

void
domain_tree_note_change(struct domain_tree *tree, uint32_t slot)
{
    /* Drop the older half of the log.  A cache that is so far behind can recount as cheaply. */
    if (tree->changes.n >= 2 * tree->slots.n) {
        size_t half = tree->slots.n;
        memcpy(tree->changes.items, tree->changes.items + half, half * sizeof(uint32_t));
        tree->changes.n = half;
        tree->n_dropped += half;
    }
    VEC_PUSH(&tree->changes, slot);
}

uint32_t
domain_tree_slot(const struct domain_tree *tree, const struct topo_node *node)
{
    const struct tree_position *position = find_position(tree, node);
    return position ? position->slot : NO_SLOT;
}

uint32_t
domain_tree_ancestor(const struct domain_tree *tree, uint32_t slot, uint32_t depth)
{
    uint32_t domain = tree->first_node + slot;
    for (uint32_t i = tree->node_depth; i > depth; i--) {
        domain = tree->domains.items[domain].parent;
    }
    return domain;
}

uint32_t
domain_depth(const struct topology *topology, atom_t level)
{
    for (uint32_t i = 0; i < topology->levels.n; i++) {
        if (topology->levels.items[i] == level) {
            return i + 1;
        }
    }
    return 0;
}
