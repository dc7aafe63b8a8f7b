/* topology.c: keeps track of nodes, other pods, flavors and topologies. */
#include "topology.h"

#include <string.h>

#include "node_counts.h"
#include "node_devices.h"
#include "topo_state.h"
#include "usher/model/node_capacity.h"

struct topo *
topo_create(void)
{
    struct topo *topo = xcalloc(1, sizeof *topo);
    list_init(&topo->domains.unpacked);
    return topo;
}

void
topo_destroy(struct topo *topo)
{
    if (!topo) {
        return;
    }
    TABLE_DESTROY_WITH(&topo->trees, domain_tree_destroy);
    TABLE_FOR_EACH (struct topo_node, node, &topo->nodes) {
        charged_domains_detach(topo, node);
        topo_node_destroy(node);
    }
    TABLE_DESTROY_WITH(&topo->topologies, rc_unref);
    TABLE_DESTROY_WITH(&topo->device_classes, rc_unref);
    device_index_destroy(&topo->devices);
    TABLE_DESTROY_WITH(&topo->holds, rc_unref);
    table_destroy(&topo->nodes);
    table_destroy(&topo->domains.hosts);
    table_destroy(&topo->domains.wide);
    free(topo);
}

/* The shared devices that the node's pods free may serve the nodes of any flavor. */
static void
mark_trees_grown(struct topo *topo, const struct topo_node *node)
{
    bool shares = node_has_shared_sites(node) && node->devices->users.n;
    TABLE_FOR_EACH (struct domain_tree, tree, &topo->trees) {
        tree->grown = tree->grown || shares || domain_tree_has(tree, node->object);
    }
}

void
topo_note_domain_growth(struct topo *topo, const struct charged_domain *domain)
{
    VEC_FOR_EACH (node, &domain->nodes) {
        mark_trees_grown(topo, *node);
    }
}

void
topo_note_growth(struct topo *topo, const struct topo_node *node)
{
    mark_trees_grown(topo, node);

    /* Pods of its wide domains may now be packed onto 'node', which frees their other nodes. */
    VEC_FOR_EACH (domain, &node->domains) {
        if ((*domain)->placement && !list_is_empty(&(*domain)->parts)) {
            topo_note_domain_growth(topo, *domain);
        }
    }
}

atom_t
topo_next_grown(struct topo *topo)
{
    TABLE_FOR_EACH (struct domain_tree, tree, &topo->trees) {
        if (tree->grown) {
            tree->grown = false;
            return tree->flavor->meta.name;
        }
    }
    return NULL;
}

struct topo_node *
topo_ensure_node(struct topo *topo, atom_t name)
{
    struct topo_node *node = table_find(&topo->nodes, NULL, name);
    if (!node) {
        node = topo_node_create(name);
        table_put(&topo->nodes, NULL, name, node);
    }
    return node;
}

void
topo_forget_if_unused(struct topo *topo, struct topo_node *node)
{
    if (topo_node_is_unused(node)) {
        table_remove(&topo->nodes, NULL, node->name);
        topo_node_destroy(node);
    }
}

void
topo_set_node(struct topo *topo, atom_t name, const struct node *object)
{
    struct topo_node *node = topo_ensure_node(topo, name);
    if (node->object && object && node_equal(node->object, object)) {
        RC_SET(node->object, object);
        return;
    }

    TABLE_FOR_EACH (struct domain_tree, tree, &topo->trees) {
        if (!domain_tree_same_place(tree, node->object, object)) {
            domain_tree_move(tree, node, object);
        }
    }

    /* A loss counts as growth too, so that waiting workloads are tried and their reasons
     * updated. */
    topo_note_growth(topo, node);
    charged_domains_detach(topo, node);
    topo_node_set_object(node, object);
    node_devices_find_sites(node, &topo->devices);
    if (object) {
        charged_domains_attach(topo, node);
        topo_note_growth(topo, node);
    }
    VEC_FOR_EACH (position, &node->positions) {
        node_counts_refilter(position->tree, position->slot);
    }
    topo_forget_if_unused(topo, node);
}

void
topo_count_pod(struct topo *topo, atom_t name, const struct pod_usage *usage, int delta)
{
    struct topo_node *node = topo_ensure_node(topo, name);
    topo_node_use_amounts(node, USE_OTHER, &usage->amounts, delta);
    packing_undo_around(topo, node);
    if (delta < 0) {
        topo_note_growth(topo, node);
    }
    topo_forget_if_unused(topo, node);
}

size_t
topo_copy_nodes(struct topo *topo, const struct topo *original)
{
    TABLE_FOR_EACH (const struct topo_node, node, &original->nodes) {
        if (node->object) {
            topo_set_node(topo, node->name, node->object);
            struct topo_node *copy = topo_ensure_node(topo, node->name);
            VEC_FOR_EACH (entry, &node->resources) {
                topo_node_use(copy, USE_OTHER, entry->resource, entry->used[USE_OTHER]);
            }
        }
    }
    return table_count(&topo->nodes);
}

const struct node *
topo_node_object(const struct topo *topo, atom_t name)
{
    const struct topo_node *node = table_find(&topo->nodes, NULL, name);
    return node ? node->object : NULL;
}

void
topo_add_capacity(const struct topo *topo, const struct flavor *flavor,
                  struct node_capacity *capacity)
{
    capacity->device_classes = &topo->device_classes;
    TABLE_FOR_EACH (const struct topo_node, node, &topo->nodes) {
        node_capacity_add(capacity, flavor, node->object);
    }
}

static bool
places_alike(const struct flavor *a, const struct flavor *b)
{
    return a->topology == b->topology && labels_equal(&a->node_labels, &b->node_labels) &&
           tolerations_equal(&a->tolerations, &b->tolerations);
}

void
topo_set_flavor(struct topo *topo, atom_t name, const struct flavor *flavor)
{
    struct domain_tree *tree = table_find(&topo->trees, NULL, name);
    bool wanted = flavor && flavor->topology;
    if (tree ? wanted && places_alike(tree->flavor, flavor) : !wanted) {
        return;
    }

    table_remove(&topo->trees, NULL, name);
    domain_tree_destroy(tree);
    if (wanted) {
        tree = domain_tree_create(flavor);
        tree->topology = rc_ref(table_find(&topo->topologies, NULL, flavor->topology));
        tree->grown = true;
        table_put(&topo->trees, NULL, name, tree);
    }
    TABLE_FOR_EACH (struct charged_domain, domain, &topo->domains.wide) {
        packing_undo(topo, domain);
    }
}

static bool
same_levels(const struct topology *a, const struct topology *b)
{
    return a->levels.n == b->levels.n &&
           memcmp(a->levels.items, b->levels.items, a->levels.n * sizeof(atom_t)) == 0;
}

void
topo_set_topology(struct topo *topo, atom_t name, const struct topology *topology)
{
    if (topology && (!topology->levels.n || topology->levels.n > MAX_LEVELS)) {
        topology = NULL;
    }
    const struct topology *old = table_find(&topo->topologies, NULL, name);
    if (old && topology ? same_levels(old, topology) : old == topology) {
        return;
    }

    if (topology) {
        table_put(&topo->topologies, NULL, name, rc_ref(topology));
    } else {
        table_remove(&topo->topologies, NULL, name);
    }
    TABLE_FOR_EACH (struct domain_tree, tree, &topo->trees) {
        if (tree->flavor->topology == name) {
            domain_tree_clear(tree);
            RC_SET(tree->topology, topology);
            tree->grown = true;
        }
    }
    rc_unref(old);
}

struct domain_tree *
topo_tree(struct topo *topo, atom_t flavor)
{
    struct domain_tree *tree = table_find(&topo->trees, NULL, flavor);
    if (!tree || !tree->topology) {
        return NULL;
    }
    domain_tree_build(tree, &topo->nodes);
    return tree;
}

bool
topo_is_explicit(const struct topology_request *request)
{
    return request->mode != TOPOLOGY_UNSET || request->n_layers;
}

static bool
has_levels(const struct topology *topology, const struct topology_request *request)
{
    bool has = request->mode != TOPOLOGY_NOT_UNCONSTRAINED || request->n_layers;
    if (request->mode == TOPOLOGY_REQUIRED || request->mode == TOPOLOGY_PREFERRED) {
        has = domain_depth(topology, request->level);
    }
    for (size_t i = 0; has && i < request->n_layers; i++) {
        has = domain_depth(topology, request->layers[i].level);
    }
    return has;
}

static const char *
find_objection(const struct topo *topo, const struct flavor *flavor,
               const struct topology_request *request, bool implied)
{
    if (!topo_is_explicit(request)) {
        return flavor->topology && !implied ? "supports only TopologyAwareScheduling" : NULL;
    }
    if (!flavor->topology) {
        return "does not support TopologyAwareScheduling";
    }
    const struct topology *topology = table_find(&topo->topologies, NULL, flavor->topology);
    if (!topology) {
        return "information missing in TAS cache";
    }
    return has_levels(topology, request) ? NULL : "does not contain the requested level";
}

bool
topo_accepts(const struct topo *topo, const struct flavor *flavor,
             const struct topology_request *request, bool implied, struct buf *reason)
{
    const char *objection = find_objection(topo, flavor, request, implied);
    if (objection && reason) {
        buf_printf(reason, "Flavor \"%s\" %s", flavor->meta.name, objection);
    }
    return !objection;
}
