/* inventory.c: the capacity and free amounts of each domain, for inventory_domains(). */
#include <string.h>

#include "sched/devices/site_room.h"
#include "topo_state.h"

/* A resource that counts devices. */
struct device_resource {
    atom_t name;
    VEC(struct device_option) options; /* One device of each of its classes. */
};

typedef VEC(struct device_resource) device_resource_vec;

/* Returns NULL if the class's devices are charged by their sources, or not at all. */
static atom_t
resource_of(const struct resource_rules *rules, const struct device_class *class)
{
    VEC_FOR_EACH (mapping, &rules->device_mappings) {
        if (ATOMS_CONTAIN(&mapping->classes, class->meta.name)) {
            return mapping->sources.n ? NULL : mapping->resource;
        }
    }
    return rules->extended_devices ? class->extended_resource : NULL;
}

static void
list_device_resources(const struct topo *topo, const struct resource_rules *rules,
                      device_resource_vec *resources)
{
    TABLE_FOR_EACH (const struct device_class, class, &topo->device_classes) {
        atom_t name = resource_of(rules, class);
        if (!name) {
            continue;
        }
        if (!VEC_FIND(resources, name, name)) {
            VEC_PUSH(resources, (struct device_resource){.name = name});
        }
        struct device_resource *resource = VEC_FIND(resources, name, name);
        VEC_PUSH(&resource->options, (struct device_option){class->filter, .count = 1});
    }
}

static int64_t
count_devices(const struct device_site *site, const struct device_resource *resource,
              enum counted_pods counted)
{
    struct device_need need = {.options = {resource->options.items, resource->options.n}};
    struct pod_devices devices = {.needs = {&need, 1}};
    struct device_room room = {.pods = INT32_MAX};
    site_room_limit(site, &(struct pending_pods){&devices, .taking = 1, .relying = 1}, counted,
                    &room);
    return room.pods;
}

static void
add_stock(struct inventory_domain *inventory, atom_t resource, int64_t capacity, int64_t spare)
{
    if (!VEC_FIND(&inventory->stocks, resource, resource)) {
        VEC_PUSH(&inventory->stocks, (struct inventory_stock){.resource = resource});
    }
    struct inventory_stock *stock = VEC_FIND(&inventory->stocks, resource, resource);
    stock->capacity = amount_add(stock->capacity, capacity);
    stock->free = amount_add(stock->free, spare);
}

static void
count_node(const struct topo_node *node, const device_resource_vec *resources,
           struct inventory_domain *inventory)
{
    const amount_span *allocatable = &node->object->allocatable;
    VEC_FOR_EACH (amount, allocatable) {
        atom_t key = strcmp(amount->resource, "pods") ? amount->resource : RESOURCE_PODS;
        if (amount->value) {
            add_stock(inventory, amount->resource, amount->value, topo_node_free(node, key, false));
        }
    }
    VEC_FOR_EACH (resource, resources) {
        int64_t capacity = node->site && !amounts_get(allocatable, resource->name)
                               ? count_devices(node->site, resource, COUNT_NO_PODS)
                               : 0;
        if (capacity) {
            int64_t spare = count_devices(node->site, resource, COUNT_ALL_PODS);
            add_stock(inventory, resource->name, capacity, MIN(spare, capacity));
        }
    }
}

static void
count_domain(const struct domain_tree *tree, const struct domain *domain,
             const device_resource_vec *resources, struct inventory_domain *inventory)
{
    inventory->n_nodes = domain->slots.end - domain->slots.begin;
    for (uint32_t slot = domain->slots.begin; slot < domain->slots.end; slot++) {
        const struct topo_node *node = tree->slots.items[slot];
        if (!topo_node_is_usable(node)) {
            inventory->n_unavailable++;
        } else {
            count_node(node, resources, inventory);
        }
    }
}

void
topo_visit_domains(struct topo *topo, const struct resource_rules *rules, atom_t flavor,
                   size_t level, inventory_domain_fn *visit, void *aux)
{
    const struct domain_tree *tree = topo_tree(topo, flavor);
    if (!tree || level >= tree->leaf_depth) {
        return;
    }
    packing_update(topo);
    device_resource_vec resources = {0};
    list_device_resources(topo, rules, &resources);
    VEC_FOR_EACH (domain, &tree->domains) {
        if (domain->depth != level + 1) {
            continue;
        }
        atom_t path[MAX_LEVELS];
        for (const struct domain *at = domain; at->depth; at = &tree->domains.items[at->parent]) {
            path[at->depth - 1] = at->value;
        }
        struct inventory_domain inventory = {.path = {path, domain->depth}};
        count_domain(tree, domain, &resources, &inventory);
        visit(aux, &inventory);
        VEC_DESTROY(&inventory.stocks);
    }
    VEC_FOR_EACH (resource, &resources) {
        VEC_DESTROY(&resource->options);
    }
    VEC_DESTROY(&resources);
}
