#include "node_counts.h"

#include <string.h>

#include "free_cache.h"
#include "node_devices.h"

#define MAX_CACHED 64

/* Visiting one changed node costs about as much as counting this many from free_cache_get(). */
#define NODES_PER_CHANGE 16

static void
count_slot(struct node_counts *per_node, const struct domain_tree *tree, size_t slot)
{
    per_node->pods[slot] = per_node->verdicts[slot] == VERDICT_ELIGIBLE
                               ? topo_node_room(tree->slots.items[slot], &per_node->shape, NULL,
                                                per_node->assume_empty)
                               : 0;
}

static void
limit_by_amount(struct node_counts *per_node, struct domain_tree *tree, const struct amount *amount)
{
    int32_t *pods = per_node->pods;
    size_t n = tree->slots.n;
    const struct pod_devices *devices = per_node->shape.devices;
    const int64_t *spare = free_cache_get(tree, amount->resource, per_node->assume_empty);
    if (!devices) {
        for (size_t slot = 0; slot < n; slot++) {
            int64_t most = spare[slot] / amount->value;
            pods[slot] = (int32_t) MIN(most, pods[slot]);
        }
        return;
    }
    for (size_t slot = 0; slot < n; slot++) {
        int64_t most = spare[slot] / amount->value;
        if (most < pods[slot] &&
            !node_devices_replace(tree->slots.items[slot], devices, amount->resource)) {
            pods[slot] = (int32_t) most;
        }
    }
}

static void
count_all(struct node_counts *per_node, struct domain_tree *tree)
{
    int32_t *pods = per_node->pods;
    size_t n = tree->slots.n;
    const int64_t *spare = free_cache_get(tree, RESOURCE_PODS, per_node->assume_empty);
    for (size_t slot = 0; slot < n; slot++) {
        int32_t most = (int32_t) MIN(spare[slot], INT32_MAX);
        pods[slot] = per_node->verdicts[slot] == VERDICT_ELIGIBLE ? most : 0;
    }

    VEC_FOR_EACH (amount, &per_node->shape.node) {
        if (amount->value > 0) {
            limit_by_amount(per_node, tree, amount);
        }
    }
    if (per_node->shape.devices) {
        spare = free_cache_get_devices(tree, per_node->shape.devices, per_node->assume_empty);
        for (size_t slot = 0; slot < n; slot++) {
            pods[slot] = (int32_t) MIN(spare[slot], pods[slot]);
        }
    }
}

static void
filter_slot(struct node_counts *per_node, const struct domain_tree *tree, size_t slot)
{
    per_node->verdicts[slot] =
        (uint8_t) topo_node_filter(tree->slots.items[slot], per_node->shape.spec, tree->flavor);
}

/* Matching labels is costly, so reuse the verdicts of cached pods that differ only in size. */
static void
filter_all(struct node_counts *per_node, const struct domain_tree *tree)
{
    VEC_FOR_EACH (other, &tree->node_counts) {
        if (pod_constraints_equal((*other)->shape.spec, per_node->shape.spec)) {
            memcpy(per_node->verdicts, (*other)->verdicts, tree->slots.n);
            return;
        }
    }
    for (size_t slot = 0; slot < tree->slots.n; slot++) {
        topo_nodes_prefetch_objects(tree->slots.items, tree->slots.n, slot);
        filter_slot(per_node, tree, slot);
    }
}

static struct node_counts *
node_counts_create(struct domain_tree *tree, const struct pod_demand *pods, bool assume_empty)
{
    struct node_counts *per_node = rc_new(sizeof *per_node);
    struct amount *request = rc_array(per_node, pods->node.n, sizeof *request);
    for (size_t i = 0; i < pods->node.n; i++) {
        request[i].resource = rc_atom(per_node, pods->node.items[i].resource);
        request[i].value = pods->node.items[i].value;
    }
    per_node->shape.node = (amount_span){request, pods->node.n};
    per_node->shape.spec = rc_adopt(per_node, rc_ref(pods->spec));
    per_node->shape.devices = rc_adopt(per_node, rc_ref(pods->devices));
    per_node->assume_empty = assume_empty;
    per_node->id = ++tree->last_node_counts_id;
    per_node->verdicts = xcalloc(tree->slots.n, sizeof *per_node->verdicts);
    per_node->pods = xcalloc(tree->slots.n, sizeof *per_node->pods);

    filter_all(per_node, tree);
    count_all(per_node, tree);
    per_node->version = domain_tree_version(tree);
    return per_node;
}

void
node_counts_destroy(struct node_counts *per_node)
{
    free(per_node->verdicts);
    free(per_node->pods);
    rc_unref(per_node);
}

static void
catch_up(struct node_counts *per_node, struct domain_tree *tree)
{
    if (!domain_tree_changed_little(tree, per_node->version, NODES_PER_CHANGE)) {
        count_all(per_node, tree);
    } else {
        for (size_t i = per_node->version - tree->n_dropped; i < tree->changes.n; i++) {
            count_slot(per_node, tree, tree->changes.items[i]);
        }
    }
    per_node->version = domain_tree_version(tree);
}

static bool
serves(const struct node_counts *per_node, const struct pod_demand *pods, bool assume_empty)
{
    return per_node->assume_empty == assume_empty && per_node->shape.devices == pods->devices &&
           amounts_equal(&per_node->shape.node, &pods->node) &&
           (per_node->shape.spec == pods->spec ||
            pod_constraints_equal(per_node->shape.spec, pods->spec));
}

const struct node_counts *
node_counts_get(struct domain_tree *tree, const struct pod_demand *pods, bool assume_empty)
{
    size_t i = 0;
    while (i < tree->node_counts.n && !serves(tree->node_counts.items[i], pods, assume_empty)) {
        i++;
    }
    if (i == tree->node_counts.n) {
        struct node_counts *created = node_counts_create(tree, pods, assume_empty);
        if (i == MAX_CACHED) {
            node_counts_destroy(tree->node_counts.items[--i]);
            tree->node_counts.n--;
        }
        VEC_PUSH(&tree->node_counts, created);
    }

    struct node_counts *per_node = tree->node_counts.items[i];
    memmove(tree->node_counts.items + 1, tree->node_counts.items,
            i * sizeof *tree->node_counts.items);
    tree->node_counts.items[0] = per_node;
    catch_up(per_node, tree);
    return per_node;
}

void
node_counts_refilter(struct domain_tree *tree, uint32_t slot)
{
    VEC_FOR_EACH (per_node, &tree->node_counts) {
        filter_slot(*per_node, tree, slot);
        count_slot(*per_node, tree, slot);
    }
}
