#include "shortfall.h"

#include <string.h>

#include "domain_counts.h"
#include "node_counts.h"
#include "shared_devices.h"

static struct wait_clause
describe_devices(enum wait_cause cause, const struct device_room *room)
{
    static const char *const remarks[] = {
        [DEVICES_NO_CLASS] = " (the DeviceClass doesn't exist)",
        [DEVICES_CONTESTED] = " that no other pod depends on",
        [DEVICES_UNMATCHED] = " that are sure to meet matchAttribute",
        [DEVICES_UNKNOWN] = " (Usher cannot evaluate a selector)",
        [DEVICES_FAILING] = " (a selector fails on a device)",
        [DEVICES_INCOMPLETE] = " (their pool lacks a ResourceSlice)",
        [DEVICES_ENTANGLED] = " (they share counters with other nodes)",
        [DEVICES_UNSUPPORTED] = " (Usher cannot place such a claim)",
    };
    const struct device_need *need = room->need;
    return (struct wait_clause){cause, .names = {need->class_name, remarks[room->obstacle]}};
}

/* For how many workers a node has devices.  'need' is NULL if it runs out of something else first.
 */
static struct device_room
measure_devices(const struct gang *gang, struct topo_node *node)
{
    const struct pod_demand *pods = gang->workers.pods;
    request_buffer buffer = {0};
    amount_span request = topo_node_request(node, pods, &buffer);
    int32_t room = topo_nodes_room(&node, 1, &request, NULL, gang->assume_empty);
    VEC_DESTROY(&buffer);
    return node_devices_room(node, SITES_LOCAL, pods->devices, NULL, room, gang->assume_empty);
}

/* The alphabetically first resource of which 'node' has too little for one pod, or NULL. */
static const char *
find_short_resource(const struct topo_node *node, const amount_span *request, bool assume_empty)
{
    const char *name = topo_node_free(node, RESOURCE_PODS, assume_empty) ? NULL : "pods";
    VEC_FOR_EACH (amount, request) {
        if (topo_node_free(node, amount->resource, assume_empty) < amount->value) {
            return name && strcmp(name, amount->resource) < 0 ? name : amount->resource;
        }
    }
    return name;
}

static struct wait_clause
find_shortage(const struct gang *gang, struct topo_node *node)
{
    request_buffer buffer = {0};
    amount_span request = topo_node_request(node, gang->workers.pods, &buffer);
    const char *resource = find_short_resource(node, &request, gang->assume_empty);
    VEC_DESTROY(&buffer);
    if (resource) {
        return (struct wait_clause){WAIT_NODES_SHORT, .resource = resource};
    }
    struct device_room room = measure_devices(gang, node);
    return describe_devices(WAIT_NODES_DEVICES, &room);
}

/* Why 'node' can take no pod of the gang. */
static struct wait_clause
find_exclusion(const struct gang *gang, struct topo_node *node, enum node_verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_NOT_READY] = "notReady",
        [VERDICT_CORDONED] = "cordoned",
        [VERDICT_SELECTOR] = "nodeSelector",
        [VERDICT_AFFINITY] = "affinity",
    };
    const struct pod_demand *pods = gang->workers.pods;
    if (verdict == VERDICT_ELIGIBLE) {
        return find_shortage(gang, node);
    }
    if (verdict == VERDICT_TAINT) {
        const struct taint *taint =
            find_blocking_taint(&node->object->taints, pods->spec, gang->tree->flavor);
        return (struct wait_clause){WAIT_NODES_TAINTED,
                                    .names = {taint->key, *str_or(taint->value, "") ? "=" : NULL,
                                              taint->value, taint_effect_name(taint->effect)}};
    }
    return (struct wait_clause){WAIT_NODES_EXCLUDED, .names = {names[verdict]}};
}

static void
count_exclusion(struct wait_reason *exclusions, struct wait_clause new)
{
    VEC_FOR_EACH (old, exclusions) {
        if (old->resource == new.resource && !memcmp(old->names, new.names, sizeof new.names)) {
            old->amounts[0]++;
            return;
        }
    }
    new.amounts[0] = 1;
    wait_reason_add(exclusions, &new);
}

static int
compare_exclusions(const void *a, const void *b)
{
    return wait_reason_compare(&(struct wait_reason){(struct wait_clause *) a, .n = 1},
                               &(struct wait_reason){(struct wait_clause *) b, .n = 1});
}

static void
describe_exclusions(const struct gang *gang, struct wait_reason *reason)
{
    struct domain_tree *tree = gang->tree;
    const struct node_counts *per_node =
        node_counts_get(tree, gang->workers.pods, gang->assume_empty);
    struct wait_reason exclusions = {0};
    for (size_t slot = 0; slot < tree->slots.n; slot++) {
        if (!per_node->pods[slot]) {
            count_exclusion(&exclusions, find_exclusion(gang, tree->slots.items[slot],
                                                        per_node->verdicts[slot]));
        }
    }

    VEC_SORT(&exclusions, compare_exclusions);
    if (exclusions.n) {
        WAIT_ADD(reason, WAIT_TOTAL_NODES, .amounts = {(int64_t) tree->slots.n});
    }
    VEC_FOR_EACH (exclusion, &exclusions) {
        wait_reason_add(reason, exclusion);
    }
    wait_reason_destroy(&exclusions);
}

/* Finds devices that limit a node which is not excluded, since no other clause would name them. */
static void
find_device_limit(const struct gang *gang, struct device_room *limit)
{
    const struct node_counts *per_node =
        node_counts_get(gang->tree, gang->workers.pods, gang->assume_empty);
    for (size_t slot = 0; !limit->need && slot < gang->tree->slots.n; slot++) {
        if (per_node->pods[slot] && per_node->pods[slot] < gang->workers.count) {
            *limit = measure_devices(gang, gang->tree->slots.items[slot]);
        }
    }
}

static uint32_t
find_roomiest(const struct room *rooms, struct range range)
{
    uint32_t best = range.begin;
    for (uint32_t domain = range.begin; domain < range.end; domain++) {
        best = rooms[domain].units > rooms[best].units ? domain : best;
    }
    return best;
}

static int64_t
count_slices(int64_t pods, int64_t size)
{
    return (pods + size - 1) / size;
}

static void
describe_layers(const struct gang *gang, const struct domain_counts *whole,
                struct wait_reason *reason)
{
    uint32_t depth = gang->mode == TOPOLOGY_REQUIRED ? gang->depth : 1;
    struct domain_counts counts;
    domain_counts_init(&counts, gang, find_roomiest(whole->alone, whole->domains[depth]), false);

    WAIT_ADD(reason, WAIT_LAYERS, .names = {gang->tree->topology->meta.name});
    for (size_t i = 0; i < gang->n_layers; i++) {
        const struct gang_layer *layer = &gang->layers[i];
        struct range range = counts.domains[layer->depth];
        int64_t fitting = 0;
        for (uint32_t domain = range.begin; domain < range.end; domain++) {
            fitting += counts.alone[domain].units;
        }
        WAIT_ADD(reason, WAIT_LAYER,
                 .names = {gang->tree->topology->levels.items[layer->depth - 1]},
                 .amounts = {fitting, count_slices(gang->workers.count, layer->size)});
    }
}

static void
describe_count(const struct gang *gang, const struct domain_counts *counts,
               struct wait_reason *reason)
{
    const struct room *rooms = gang->leader.pods ? counts->beside : counts->alone;
    struct range range = counts->domains[gang->mode == TOPOLOGY_REQUIRED ? gang->depth : 0];
    int64_t fitting = MIN(rooms[find_roomiest(rooms, range)].units, counts->need);
    int64_t need = count_slices(gang->workers.count, counts->unit[0]);
    const char *topology = gang->tree->topology->meta.name;
    const char *noun = counts->unit[0] == 1 ? "pod" : "slice";

    if (fitting > 0) {
        WAIT_ADD(reason, WAIT_FEW_FIT, .names = {topology, noun}, .amounts = {fitting, need});
    } else {
        WAIT_ADD(reason, WAIT_NONE_FIT, .names = {topology, noun}, .amounts = {need});
    }
}

/* 'shortage' has a need if shared devices are too few. */
static size_t
describe_gang(const struct gang *gang, struct device_room shortage, struct wait_reason *reason)
{
    struct domain_counts counts;
    domain_counts_init(&counts, gang, ROOT_DOMAIN, false);
    if (gang->leader.pods && counts.beside[ROOT_DOMAIN].units < 0) {
        struct gang leader = *gang;
        leader.workers = gang->leader;
        leader.leader = (struct gang_member){0};
        leader.n_layers = 0;
        return shortfall_describe(&leader, reason);
    }

    if (gang->n_layers > 1) {
        describe_layers(gang, &counts, reason);
    } else {
        describe_count(gang, &counts, reason);
    }
    if (gang->workers.pods->devices) {
        find_device_limit(gang, &shortage);
    }
    if (shortage.need) {
        struct wait_clause clause = describe_devices(WAIT_DEVICES_LIMIT, &shortage);
        wait_reason_add(reason, &clause);
    }
    describe_exclusions(gang, reason);
    return gang->workers.index;
}

size_t
shortfall_describe(const struct gang *gang, struct wait_reason *reason)
{
    const struct topology *topology = gang->tree->topology;
    if (!gang->tree->slots.n) {
        WAIT_ADD(reason, WAIT_NO_DOMAINS, .names = {topology->levels.items[gang->depth - 1]});
        return gang->workers.index;
    }

    struct gang limited = *gang;
    struct device_room shortage = {0};
    int32_t *limits =
        gang->shares_devices ? shared_devices_divide(gang, ROOT_DOMAIN, &shortage) : NULL;
    limited.limits = shortage.need ? limits : NULL;
    size_t blamed = describe_gang(&limited, shortage, reason);
    free(limits);
    return blamed;
}
