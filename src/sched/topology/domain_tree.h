/* domain_tree.h: the nodes of one flavor, as a tree of topology domains.
 *
 * The root is at depth 0, the topology's first level at depth 1, and the real nodes at the bottom:
 * they are the last level if that is the hostname, and one below it otherwise.  Domains are
 * numbered depth by depth in the order of their label paths, so those of one depth inside any
 * domain are a range, and a lower number wins a tie.  A node's place at the bottom is its slot.
 *
 * Cordoned and not-ready nodes stay in the tree, so it is rebuilt only when a node comes, goes or
 * moves; and that only once something is to be placed. */
#pragma once

#include "node.h"
#include "usher/base/table.h"

#define MAX_LEVELS 16
#define MAX_DEPTH (MAX_LEVELS + 1)
#define ROOT_DOMAIN 0
#define NO_DOMAIN UINT32_MAX
#define NO_SLOT UINT32_MAX

struct range {
    uint32_t begin, end;
};

struct domain {
    atom_t value; /* Borrowed from its nodes' labels. */
    uint32_t parent, depth;
    struct range children, slots;
};

struct domain_tree {
    const struct flavor *flavor;
    const struct topology *topology; /* NULL while it is missing. */
    bool grown;                      /* For topo_next_grown(). */

    /* Set by domain_tree_build(). */
    uint32_t leaf_depth; /* Of the topology's last level. */
    uint32_t node_depth;
    VEC(struct domain) domains; /* Empty until then. */
    uint32_t first_node;        /* The domain of slot 0. */
    VEC(struct topo_node *) slots;

    /* Until it is built again after nodes moved: the machines that belong.  The first 'n_in_order'
     * are in the order that they had. */
    VEC(struct topo_node *) unbuilt;
    size_t n_in_order;

    /* The slots whose free capacity changed lately; 'n_forgotten' such changes came before. */
    VEC(uint32_t) changes;
    uint64_t n_dropped;

    /* Caches.  Surveys and sheets are in the order of their last use, the latest first. */
    VEC(struct free_cache *) free_caches;
    VEC(struct node_counts *) node_counts;
    uint64_t last_node_counts_id;
    VEC(struct counts_cache *) counts_caches; /* See census.c.  Each is one block of memory. */
};

struct domain_tree *domain_tree_create(const struct flavor *flavor);
void domain_tree_destroy(struct domain_tree *tree);

/* Builds a tree that has a topology from those of 'machines' that belong, unless it is built. */
void domain_tree_build(struct domain_tree *tree, const struct table *nodes);
void domain_tree_clear(struct domain_tree *tree);

/* For a machine whose node is about to come, go or move.  'node' is the new one, or NULL. */
void domain_tree_move(struct domain_tree *tree, struct topo_node *node, const struct node *object);

/* Whether 'node', which may be NULL, has the flavor's labels and one for each level. */
bool domain_tree_has(const struct domain_tree *tree, const struct node *object);

/* Whether two versions of a node, either of which may be NULL, have the same place, or none. */
bool domain_tree_same_place(const struct domain_tree *tree, const struct node *a,
                            const struct node *b);

void domain_tree_note_change(struct domain_tree *tree, uint32_t slot);
uint32_t domain_tree_slot(const struct domain_tree *tree, const struct topo_node *node);

/* The domain at 'depth' that contains a slot. */
uint32_t domain_tree_ancestor(const struct domain_tree *tree, uint32_t slot, uint32_t depth);

/* How many changes of free capacity there have been. */
static inline uint64_t
domain_tree_version(const struct domain_tree *tree)
{
    return tree->n_dropped + tree->changes.n;
}

/* Whether the changes since 'version' are all still listed, and about one in 'ratio' nodes or
 * fewer. */
static inline bool
domain_tree_changed_little(const struct domain_tree *tree, uint64_t version, size_t ratio)
{
    return version >= tree->n_dropped &&
           domain_tree_version(tree) - version <= 2 + tree->slots.n / ratio;
}

/* Whether the last level's domains pool several nodes. */
static inline bool
domain_tree_has_wide_leaves(const struct domain_tree *tree)
{
    return tree->node_depth > tree->leaf_depth;
}

/* The depth of a level, or 0 if 'topology' lacks it. */
uint32_t domain_depth(const struct topology *topology, atom_t level);
