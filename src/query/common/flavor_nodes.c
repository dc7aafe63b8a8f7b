#include "flavor_nodes.h"

#include <string.h>

#include "control/devices/device_watches.h"
#include "usher/model/node_capacity.h"

/* 'sums' has each pair's struct flavor_supply. */
static void
add_quotas(const struct cache *cache, const struct tree_member *member, struct table *sums)
{
    VEC_FOR_EACH (group, &member->groups) {
        VEC_FOR_EACH (quotas, &group->flavors) {
            const struct flavor *flavor = store_get(cache->flavors, NULL, quotas->flavor);
            for (size_t i = 0; flavor && i < group->resources.n; i++) {
                atom_t resource = group->resources.items[i];
                struct flavor_supply *sum = table_find(sums, flavor, resource);
                if (!sum) {
                    table_put(sums, flavor, resource, sum = xmalloc(sizeof *sum));
                    *sum = (struct flavor_supply){flavor, .resource = resource};
                }
                sum->quota = amount_add(sum->quota, quotas->quotas[i].nominal);
            }
        }
    }
}

static int
compare_pairs(const void *a_, const void *b_)
{
    const struct flavor_supply *a = a_, *b = b_;
    int order = strcmp(a->flavor->meta.name, b->flavor->meta.name);
    return order ? order : strcmp(a->resource, b->resource);
}

static flavor_supply_vec
list_quotas(const struct cache *cache)
{
    struct table sums = {0};
    TABLE_FOR_EACH (const struct cluster_queue, queue, &cache->cluster_queues->objects) {
        add_quotas(cache, &queue->member, &sums);
    }
    TABLE_FOR_EACH (const struct cohort, cohort, &cache->cohorts->objects) {
        add_quotas(cache, &cohort->member, &sums);
    }
    flavor_supply_vec pairs = {0};
    TABLE_FOR_EACH (const struct flavor_supply, sum, &sums) {
        VEC_PUSH(&pairs, *sum);
    }
    TABLE_DESTROY_WITH(&sums, free);
    VEC_SORT(&pairs, compare_pairs);
    return pairs;
}

void
flavor_supplies_list(const struct control *control, flavor_supply_vec *supplies)
{
    const struct cache *cache = &control->cache;
    if (store_is_listing(cache->nodes)) {
        return;
    }
    flavor_supply_vec pairs = list_quotas(cache);
    struct node_capacity capacity = {.device_classes = &control->records.devices->objects.classes};
    VEC_FOR_EACH (pair, &pairs) {
        if (pair == pairs.items || pair[-1].flavor != pair->flavor) {
            capacity.amounts.n = capacity.n_nodes = 0;
            TABLE_FOR_EACH (const struct node, node, &cache->nodes->objects) {
                node_capacity_add(&capacity, pair->flavor, node);
            }
        }
        pair->capacity =
            node_capacity_get(&capacity, &cache->runtime->config->resources, pair->resource);
        pair->n_nodes = capacity.n_nodes;
        if (pair->quota && pair->capacity >= 0) {
            VEC_PUSH(supplies, *pair);
        }
    }
    VEC_DESTROY(&capacity.amounts);
    VEC_DESTROY(&pairs);
}
