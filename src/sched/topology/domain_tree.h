/* domain_tree.h: the nodes of one flavor, as a tree of topology domains.
 *
 * The root is at depth 0, the topology's first level at depth 1, and the nodes at the bottom.  If
 * the last level is the hostname, its domains are the nodes.  Otherwise they are "wide leaves", and
 * the nodes are one level below.  Domains are numbered depth by depth in the order of their label
 * paths.  So the domains of one depth inside any domain form a range, and a lower number wins a
 * tie.  A node's index in the bottom level is its "slot".
 *
 * Cordoned and not-ready nodes stay in the tree.  It is rebuilt only after a node is added, removed
 * or relabelled into another domain, and not until the next placement needs it. */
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
    const struct topology *topology; /* NULL while the Topology is missing. */
    bool grown;                      /* Room may have grown; see topo_next_grown(). */

    /* Set by domain_tree_build(). */
    uint32_t leaf_depth; /* Of the topology's last level. */
    uint32_t node_depth;
    VEC(struct domain) domains; /* Empty while the tree is not built. */
    uint32_t first_node;        /* The domain of slot 0. */
    VEC(struct topo_node *) slots;

    /* While the tree waits to be rebuilt: its nodes.  The first 'n_in_order' are still sorted, so
     * only the rest need sorting. */
    VEC(struct topo_node *) unbuilt;
    size_t n_in_order;

    /* A log of the slots whose free capacity changed, from which the caches catch up.  Its oldest
     * 'n_dropped' entries have been dropped. */
    VEC(uint32_t) changes;
    uint64_t n_dropped;

    /* Caches.  Those of counts are in the order of their last use, the latest first. */
    VEC(struct free_cache *) free_caches;
    VEC(struct node_counts *) node_counts;
    uint64_t last_node_counts_id;
    VEC(struct counts_cache *) counts_caches; /* Each is one block of memory. */
};

struct domain_tree *domain_tree_create(const struct flavor *flavor);
void domain_tree_destroy(struct domain_tree *tree);

/* Builds 'tree', which must have a topology, from the matching 'nodes'.  Does nothing if built. */
void domain_tree_build(struct domain_tree *tree, const struct table *nodes);
void domain_tree_clear(struct domain_tree *tree);

/* Call this before 'node' joins, leaves or moves in 'tree'.  'object' is its new Node, or NULL. */
void domain_tree_move(struct domain_tree *tree, struct topo_node *node, const struct node *object);

/* Whether 'object', which may be NULL, has the flavor's labels and a label for each level. */
bool domain_tree_has(const struct domain_tree *tree, const struct node *object);

/* Whether two versions of a Node, which may be NULL, have the same path or are both outside. */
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

/* Whether the log still has all changes since 'version', and they number at most about one for
 * every 'ratio' nodes.  If so, a cache should catch up from the log rather than recount. */
static inline bool
domain_tree_changed_little(const struct domain_tree *tree, uint64_t version, size_t ratio)
{
    return version >= tree->n_dropped &&
           domain_tree_version(tree) - version <= 2 + tree->slots.n / ratio;
}

/* Whether the topology's last level is wider than a host. */
static inline bool
domain_tree_has_wide_leaves(const struct domain_tree *tree)
{
    return tree->node_depth > tree->leaf_depth;
}

/* The depth of a level, or 0 if 'topology' lacks it. */
uint32_t domain_depth(const struct topology *topology, atom_t level);
