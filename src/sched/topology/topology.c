/* topology.c: keeps track of nodes, flavors and topologies. */
#include "topology.h"

#include <string.h>

#include "state.h"
#include "survey.h"

struct topo *
topo_create(void)
{
    struct topo *topo = xcalloc(1, sizeof *topo);
    list_init(&topo->sites.unpacked);
    return topo;
}

void
topo_destroy(struct topo *topo)
{
    if (!topo) {
        return;
    }
    TABLE_FOR_EACH (struct domain_tree, tree, &topo->trees) {
        domain_tree_destroy(tree);
    }
    TABLE_FOR_EACH (struct machine, machine, &topo->machines) {
        site_detach(topo, machine);
        machine_destroy(machine);
    }
    TABLE_FOR_EACH (struct topology, topology, &topo->topologies) {
        rc_unref(topology);
    }
    table_destroy(&topo->trees);
    table_destroy(&topo->machines);
    table_destroy(&topo->topologies);
    table_destroy(&topo->sites.hosts);
    table_destroy(&topo->sites.pools);
    free(topo);
}

static void
note_node(struct topo *topo, const struct node *node)
{
    TABLE_FOR_EACH (struct domain_tree, tree, &topo->trees) {
        tree->grown = tree->grown || domain_tree_has(tree, node);
    }
}

void
topo_note_site_growth(struct topo *topo, const struct site *site)
{
    VEC_FOR_EACH (machine, &site->machines) {
        note_node(topo, (*machine)->node);
    }
}

void
topo_note_growth(struct topo *topo, const struct machine *machine)
{
    note_node(topo, machine->node);

    /* The pods of its pools may now be packed onto it, and so off any of their other nodes. */
    VEC_FOR_EACH (site, &machine->sites) {
        if ((*site)->placement && !list_is_empty(&(*site)->parts)) {
            topo_note_site_growth(topo, *site);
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

static struct machine *
ensure_machine(struct topo *topo, atom_t name)
{
    struct machine *machine = table_find(&topo->machines, NULL, name);
    if (!machine) {
        machine = machine_create(name);
        table_put(&topo->machines, NULL, name, machine);
    }
    return machine;
}

static void
forget_if_blank(struct topo *topo, struct machine *machine)
{
    if (machine_is_blank(machine)) {
        table_remove(&topo->machines, NULL, machine->name);
        machine_destroy(machine);
    }
}

void
topo_set_node(struct topo *topo, atom_t name, const struct node *node)
{
    struct machine *machine = ensure_machine(topo, name);
    if (machine->node && node && node_equal(machine->node, node)) {
        RC_SET(machine->node, node);
        return;
    }

    TABLE_FOR_EACH (struct domain_tree, tree, &topo->trees) {
        if (!domain_tree_same_place(tree, machine->node, node)) {
            domain_tree_move(tree, machine, node);
        }
    }

    /* A loss wakes the flavor too: those who wait for it may now do so for another cause. */
    topo_note_growth(topo, machine);
    site_detach(topo, machine);
    machine_set_node(machine, node);
    if (node) {
        site_attach(topo, machine);
        topo_note_growth(topo, machine);
    }
    VEC_FOR_EACH (seat, &machine->seats) {
        survey_rejudge(seat->tree, seat->slot);
    }
    forget_if_blank(topo, machine);
}

void
topo_count_pod(struct topo *topo, atom_t node, const struct pod_usage *usage, int delta)
{
    struct machine *machine = ensure_machine(topo, node);
    machine_charge_pods(machine, USE_FIXED, &usage->amounts, delta);
    pool_unpack_around(topo, machine);
    if (delta < 0) {
        topo_note_growth(topo, machine);
    }
    forget_if_blank(topo, machine);
}

size_t
topo_copy_nodes(struct topo *topo, const struct topo *original)
{
    TABLE_FOR_EACH (const struct machine, machine, &original->machines) {
        if (machine->node) {
            topo_set_node(topo, machine->name, machine->node);
            struct machine *copy = ensure_machine(topo, machine->name);
            VEC_FOR_EACH (stock, &machine->stocks) {
                machine_charge(copy, USE_FIXED, stock->resource, stock->used[USE_FIXED]);
            }
        }
    }
    return table_count(&topo->machines);
}

static bool
places_alike(const struct flavor *a, const struct flavor *b)
{
    return a->topology == b->topology && labels_equal(&a->node_labels, &b->node_labels) &&
           machine_tolerations_equal(&a->tolerations, &b->tolerations);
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
    TABLE_FOR_EACH (struct site, pool, &topo->sites.pools) {
        pool_unpack(topo, pool);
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
    domain_tree_build(tree, &topo->machines);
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
