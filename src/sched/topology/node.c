#include "node.h"

#include <string.h>

#include "domain_tree.h"
#include "node_devices.h"

/* Each pointer in a chain is prefetched this many nodes ahead of the next. */
#define PREFETCH_STEP ((size_t) 8)

struct topo_node *
topo_node_create(atom_t name)
{
    struct topo_node *node = xcalloc(1, sizeof *node);
    node->name = atom_ref(name);
    return node;
}

void
topo_node_destroy(struct topo_node *node)
{
    VEC_FOR_EACH (entry, &node->resources) {
        atom_unref(entry->resource);
    }
    VEC_DESTROY(&node->resources);
    VEC_DESTROY(&node->positions);
    VEC_DESTROY(&node->domains);
    node_devices_destroy(node->devices);
    rc_unref(node->object);
    atom_unref(node->name);
    free(node);
}

static struct node_resource *
ensure_resource(struct topo_node *node, atom_t resource)
{
    struct node_resource *entry = VEC_FIND(&node->resources, resource, resource);
    if (entry) {
        return entry;
    }
    VEC_PUSH(&node->resources, (struct node_resource){.resource = atom_ref(resource)});
    return &node->resources.items[node->resources.n - 1];
}

static void
drop_if_unused(struct topo_node *node, struct node_resource *entry)
{
    if (!entry->allocatable && !entry->used[USE_OTHER] && !entry->used[USE_CHARGED]) {
        atom_unref(entry->resource);
        *entry = node->resources.items[--node->resources.n];
    }
}

void
topo_node_note_change(const struct topo_node *node)
{
    VEC_FOR_EACH (position, &node->positions) {
        domain_tree_note_change(position->tree, position->slot);
    }
}

void
topo_node_set_object(struct topo_node *node, const struct node *object)
{
    RC_SET(node->object, object);
    for (size_t i = node->resources.n; i-- > 0;) {
        node->resources.items[i].allocatable = 0;
        drop_if_unused(node, &node->resources.items[i]);
    }
    for (size_t i = 0; object && i < object->allocatable.n; i++) {
        const struct amount *amount = &object->allocatable.items[i];
        if (amount->value > 0) {
            atom_t resource =
                str_equal(amount->resource, "pods") ? RESOURCE_PODS : amount->resource;
            ensure_resource(node, resource)->allocatable = amount->value;
        }
    }
    topo_node_note_change(node);
}

bool
topo_node_is_unused(const struct topo_node *node)
{
    return !node->object && !node->resources.n && !node->site && !node->devices;
}

static void
add_usage(struct topo_node *node, enum node_use use, atom_t resource, total_t amount)
{
    if (amount) {
        struct node_resource *entry = ensure_resource(node, resource);
        entry->used[use] += amount;
        drop_if_unused(node, entry);
    }
}

void
topo_node_use(struct topo_node *node, enum node_use use, atom_t resource, total_t amount)
{
    add_usage(node, use, resource, amount);
    topo_node_note_change(node);
}

void
topo_node_use_amounts(struct topo_node *node, enum node_use use, const amount_span *request,
                      int64_t count)
{
    VEC_FOR_EACH (amount, request) {
        add_usage(node, use, amount->resource, (total_t) amount->value * count);
    }
    topo_node_use(node, use, RESOURCE_PODS, count);
}

amount_span
topo_node_request(const struct topo_node *node, const struct pod_demand *pods,
                  request_buffer *buffer)
{
    if (!pods->devices) {
        return pods->node;
    }
    VEC_FOR_EACH (amount, &pods->node) {
        if (!node_devices_replace(node, pods->devices, amount->resource)) {
            VEC_PUSH(buffer, *amount);
        }
    }
    return (amount_span){buffer->items, buffer->n};
}

void
topo_node_use_pods(struct topo_node *node, enum node_use use, const struct pod_demand *pods,
                   int64_t count)
{
    if (!pods->devices) {
        topo_node_use_amounts(node, use, &pods->node, count);
        return;
    }
    request_buffer buffer = {0};
    amount_span request = topo_node_request(node, pods, &buffer);
    topo_node_use_amounts(node, use, &request, count);
    VEC_DESTROY(&buffer);
    node_devices_use(node, use, pods->devices, count);
}

bool
topo_node_is_overcommitted(const struct topo_node *node)
{
    VEC_FOR_EACH (entry, &node->resources) {
        if (entry->used[USE_CHARGED] &&
            entry->used[USE_CHARGED] + entry->used[USE_OTHER] > entry->allocatable) {
            return true;
        }
    }
    return node_devices_are_overcommitted(node);
}

int64_t
topo_node_free(const struct topo_node *node, atom_t resource, bool assume_empty)
{
    const struct node_resource *entry = VEC_FIND(&node->resources, resource, resource);
    if (!entry) {
        return 0;
    }
    total_t used = entry->used[USE_OTHER] + (assume_empty ? 0 : entry->used[USE_CHARGED]);
    return used >= entry->allocatable ? 0 : entry->allocatable - (int64_t) MAX(used, 0);
}

static int64_t
sum_free(struct topo_node *const *nodes, size_t n, atom_t resource, bool assume_empty)
{
    int64_t sum = 0;
    for (size_t i = 0; i < n; i++) {
        sum = amount_add(sum, topo_node_free(nodes[i], resource, assume_empty));
    }
    return sum;
}

int32_t
topo_nodes_room(struct topo_node *const *nodes, size_t n, const amount_span *request,
                const amount_span *leader, bool assume_empty)
{
    if (leader && !topo_nodes_room(nodes, n, leader, NULL, assume_empty)) {
        return -1;
    }

    int64_t room = sum_free(nodes, n, RESOURCE_PODS, assume_empty) - (leader ? 1 : 0);
    for (size_t i = 0; room && i < request->n; i++) {
        const struct amount *amount = &request->items[i];
        if (amount->value > 0) {
            int64_t spare = sum_free(nodes, n, amount->resource, assume_empty) -
                            (leader ? amounts_get(leader, amount->resource) : 0);
            if (spare < amount_multiply(amount->value, room)) {
                room = spare / amount->value;
            }
        }
    }
    return (int32_t) MIN(room, INT32_MAX);
}

static int32_t
room_with_devices(struct topo_node *node, const struct pod_demand *pods,
                  const struct pod_demand *leader, bool assume_empty)
{
    if (leader && !topo_node_room(node, leader, NULL, assume_empty)) {
        return -1;
    }
    request_buffer buffers[2] = {0};
    amount_span request = topo_node_request(node, pods, &buffers[0]);
    amount_span first = leader ? topo_node_request(node, leader, &buffers[1]) : (amount_span){0};
    int32_t room = topo_nodes_room(&node, 1, &request, leader ? &first : NULL, assume_empty);
    VEC_DESTROY(&buffers[0]);
    VEC_DESTROY(&buffers[1]);
    return (int32_t) node_devices_room(node, SITES_LOCAL, pods->devices,
                                       leader ? leader->devices : NULL, room, assume_empty)
        .pods;
}

int32_t
topo_node_room(struct topo_node *node, const struct pod_demand *pods,
               const struct pod_demand *leader, bool assume_empty)
{
    return pods->devices || (leader && leader->devices)
               ? room_with_devices(node, pods, leader, assume_empty)
               : topo_nodes_room(&node, 1, &pods->node, leader ? &leader->node : NULL,
                                 assume_empty);
}

void
topo_nodes_prefetch_resources(struct topo_node *const *nodes, size_t n, size_t i)
{
    if (i + 2 * PREFETCH_STEP < n) {
        __builtin_prefetch(&nodes[i + 2 * PREFETCH_STEP]->resources);
        VEC_FOR_EACH (entry, &nodes[i + PREFETCH_STEP]->resources) {
            __builtin_prefetch(entry);
        }
    }
}

void
topo_nodes_prefetch_objects(struct topo_node *const *nodes, size_t n, size_t i)
{
    if (i + 3 * PREFETCH_STEP < n) {
        const struct node *later = nodes[i + 2 * PREFETCH_STEP]->object;
        const struct node *soon = nodes[i + PREFETCH_STEP]->object;
        __builtin_prefetch(&nodes[i + 3 * PREFETCH_STEP]->object);
        __builtin_prefetch(&later->labels);
        __builtin_prefetch(&later->ready);
        __builtin_prefetch(soon->taints.items);
        VEC_FOR_EACH (label, &soon->labels) {
            __builtin_prefetch(label);
        }
    }
}

bool
topo_node_is_usable(const struct topo_node *node)
{
    return node->object->ready && !node->object->cordoned;
}

const struct taint *
find_blocking_taint(const taint_span *taints, const struct pod_spec *spec,
                    const struct flavor *flavor)
{
    VEC_FOR_EACH (taint, taints) {
        if (taint_blocks_scheduling(taint) && !tolerations_find(&spec->tolerations, taint) &&
            !(flavor && tolerations_find(&flavor->tolerations, taint))) {
            return taint;
        }
    }
    return NULL;
}

enum node_verdict
topo_node_filter(const struct topo_node *node, const struct pod_spec *spec,
                 const struct flavor *flavor)
{
    const struct node *object = node->object;
    if (!topo_node_is_usable(node)) {
        return object->ready ? VERDICT_CORDONED : VERDICT_NOT_READY;
    }
    if (find_blocking_taint(&object->taints, spec, flavor)) {
        return VERDICT_TAINT;
    }
    if (!labels_contain(&object->labels, &spec->node_selector)) {
        return VERDICT_SELECTOR;
    }
    return pod_spec_affinity_matches(spec, node->name, &object->labels) ? VERDICT_ELIGIBLE
                                                                        : VERDICT_AFFINITY;
}

bool
tolerations_equal(const toleration_span *a, const toleration_span *b)
{
    bool equal = a->n == b->n;
    for (size_t i = 0; equal && i < a->n; i++) {
        const struct toleration *x = &a->items[i];
        const struct toleration *y = &b->items[i];
        equal =
            x->key == y->key && x->value == y->value && x->op == y->op && x->effect == y->effect;
    }
    return equal;
}

static bool
requirements_equal(const requirement_span *a, const requirement_span *b)
{
    bool equal = a->n == b->n;
    for (size_t i = 0; equal && i < a->n; i++) {
        const struct requirement *x = &a->items[i];
        const struct requirement *y = &b->items[i];
        equal = x->key == y->key && x->op == y->op && x->values.n == y->values.n &&
                (!x->values.n ||
                 memcmp(x->values.items, y->values.items, x->values.n * sizeof(atom_t)) == 0);
    }
    return equal;
}

bool
pod_constraints_equal(const struct pod_spec *a, const struct pod_spec *b)
{
    bool alike = a->has_affinity == b->has_affinity && a->affinity.n == b->affinity.n &&
                 labels_equal(&a->node_selector, &b->node_selector) &&
                 tolerations_equal(&a->tolerations, &b->tolerations);
    for (size_t i = 0; alike && i < a->affinity.n; i++) {
        alike = requirements_equal(&a->affinity.items[i].labels, &b->affinity.items[i].labels) &&
                requirements_equal(&a->affinity.items[i].fields, &b->affinity.items[i].fields);
    }
    return alike;
}
