/* inventory.c: the capacity and free amounts of each domain, for inventory_domains(). */
#include <string.h>

#include "topo_state.h"

static void
add_stock(struct inventory_domain *inventory, const struct topo_node *node,
          const struct amount *amount)
{
    if (!VEC_FIND(&inventory->stocks, resource, amount->resource)) {
        VEC_PUSH(&inventory->stocks, (struct inventory_stock){.resource = amount->resource});
    }
    struct inventory_stock *stock = VEC_FIND(&inventory->stocks, resource, amount->resource);
    atom_t key = strcmp(amount->resource, "pods") ? amount->resource : RESOURCE_PODS;
    stock->capacity = amount_add(stock->capacity, amount->value);
    stock->free = amount_add(stock->free, topo_node_free(node, key, false));
}

static void
count_domain(const struct domain_tree *tree, const struct domain *domain,
             struct inventory_domain *inventory)
{
    inventory->n_nodes = domain->slots.end - domain->slots.begin;
    for (uint32_t slot = domain->slots.begin; slot < domain->slots.end; slot++) {
        const struct topo_node *node = tree->slots.items[slot];
        if (!topo_node_is_usable(node)) {
            inventory->n_unavailable++;
            continue;
        }
        VEC_FOR_EACH (amount, &node->object->allocatable) {
            if (amount->value) {
                add_stock(inventory, node, amount);
            }
        }
    }
}

void
topo_visit_domains(struct topo *topo, atom_t flavor, size_t level, inventory_domain_fn *visit,
                   void *aux)
{
    const struct domain_tree *tree = topo_tree(topo, flavor);
    if (!tree || level >= tree->leaf_depth) {
        return;
    }
    packing_update(topo);
    VEC_FOR_EACH (domain, &tree->domains) {
        if (domain->depth != level + 1) {
            continue;
        }
        atom_t path[MAX_LEVELS];
        for (const struct domain *at = domain; at->depth; at = &tree->domains.items[at->parent]) {
            path[at->depth - 1] = at->value;
        }
        struct inventory_domain inventory = {.path = {path, domain->depth}};
        count_domain(tree, domain, &inventory);
        visit(aux, &inventory);
        VEC_DESTROY(&inventory.stocks);
    }
}
