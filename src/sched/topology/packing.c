/* packing.c: decides which nodes to charge for pods that were placed on a wide domain.
 *
 * A domain is packed again after each change, by a rule that looks only at its present pods and
 * nodes.  So the result does not depend on the order of events.  charged_domain.h has the calls. */
#include <string.h>

#include "charged_domain.h"
#include "node_devices.h"
#include "topo_state.h"

void
packed_amount_apply(const struct packed_amount *packed, int sign)
{
    if (packed->devices) {
        node_devices_use(packed->node, USE_CHARGED, packed->devices, sign * packed->amount);
    } else {
        topo_node_use(packed->node, USE_CHARGED, packed->resource, sign * (total_t) packed->amount);
    }
}

void
packing_undo(struct topo *topo, struct charged_domain *domain)
{
    if (list_is_linked(&domain->unpacked)) {
        return;
    }
    list_append(&topo->domains.unpacked, &domain->unpacked);
    VEC_FOR_EACH (packed, &domain->packed) {
        packed_amount_apply(packed, -1);
    }
    domain->packed.n = 0;
}

void
packing_undo_around(struct topo *topo, const struct topo_node *node)
{
    VEC_FOR_EACH (domain, &node->domains) {
        if ((*domain)->placement && !list_is_empty(&(*domain)->parts)) {
            packing_undo(topo, *domain);
        }
    }
}

/* The pods in a domain that have the same flavor, request, devices and constraints. */
struct pod_batch {
    const struct pod_demand *pods;
    const struct flavor *flavor; /* Or NULL. */
    int64_t count;
    int64_t capacity; /* How many such pods the domain could hold if nothing were charged. */
};

typedef VEC(struct pod_batch) batch_vec;

static bool
in_flavor(const struct pod_batch *batch, const struct topo_node *node)
{
    return !batch->flavor || labels_contain(&node->object->labels, &batch->flavor->node_labels);
}

static bool
is_eligible(const struct pod_batch *batch, const struct topo_node *node)
{
    return in_flavor(batch, node) &&
           topo_node_filter(node, batch->pods->spec, batch->flavor) == VERDICT_ELIGIBLE;
}

static void
add_batch(batch_vec *batches, const struct charged_domain *domain, struct pod_batch batch)
{
    VEC_FOR_EACH (known, batches) {
        if (known->flavor == batch.flavor && amounts_equal(&known->pods->node, &batch.pods->node) &&
            known->pods->devices == batch.pods->devices &&
            pod_constraints_equal(known->pods->spec, batch.pods->spec)) {
            known->count += batch.count;
            return;
        }
    }
    VEC_FOR_EACH (node, &domain->nodes) {
        if (is_eligible(&batch, *node)) {
            batch.capacity += topo_node_room(*node, batch.pods, NULL, true);
        }
    }
    VEC_PUSH(batches, batch);
}

static int
compare_devices(const struct pod_devices *a, const struct pod_devices *b)
{
    int order = COMPARE(b ? b->needs.n : 0, a ? a->needs.n : 0);
    for (size_t i = 0; !order && a && i < a->needs.n; i++) {
        const struct device_need *x = &a->needs.items[i], *y = &b->needs.items[i];
        order = strcmp(str_or(x->class_name, ""), str_or(y->class_name, ""));
        if (!order && x->options.n && y->options.n) {
            order = COMPARE(y->options.items[0].count, x->options.items[0].count);
        }
    }
    return order;
}

/* The batch with the least capacity comes first.  Ties go by contents, never by age or address. */
static int
compare_batches(const void *a_, const void *b_)
{
    const struct pod_batch *a = a_;
    const struct pod_batch *b = b_;
    const amount_span *x = &a->pods->node;
    const amount_span *y = &b->pods->node;
    int order = COMPARE(a->capacity, b->capacity);
    for (size_t i = 0; !order && i < MIN(x->n, y->n); i++) {
        order = strcmp(x->items[i].resource, y->items[i].resource);
        order = order ? order : COMPARE(y->items[i].value, x->items[i].value);
    }
    order = order ? order : COMPARE(y->n, x->n);
    order = order ? order : COMPARE(b->count, a->count);
    return order ? order : compare_devices(a->pods->devices, b->pods->devices);
}

static void
add_packed(struct charged_domain *domain, struct packed_amount packed)
{
    if (packed.amount > 0) {
        packed_amount_apply(&packed, 1);
        VEC_PUSH(&domain->packed, packed);
    }
}

static void
pack_amount(struct charged_domain *domain, struct topo_node *node, atom_t resource, int64_t amount)
{
    add_packed(domain, (struct packed_amount){node, resource, NULL, amount});
}

static void
pack_devices(struct charged_domain *domain, struct topo_node *node, const struct pod_demand *pods,
             int64_t count)
{
    if (pods->devices) {
        add_packed(domain, (struct packed_amount){node, NULL, pods->devices, count});
    }
}

static void
pack_pods(struct charged_domain *domain, struct topo_node *node, const struct pod_demand *pods,
          int64_t count)
{
    request_buffer buffer = {0};
    amount_span request = topo_node_request(node, pods, &buffer);
    pack_amount(domain, node, RESOURCE_PODS, count);
    VEC_FOR_EACH (amount, &request) {
        pack_amount(domain, node, amount->resource, amount->value * count);
    }
    pack_devices(domain, node, pods, count);
    VEC_DESTROY(&buffer);
}

struct bin {
    struct topo_node *node;
    bool eligible;
    int32_t room;
};

/* The fullest node comes first.  Ineligible nodes come last: pods may have bound to them earlier,
 * but assuming so would promise room on other nodes that may not exist. */
static int
compare_bins(const void *a_, const void *b_)
{
    const struct bin *a = a_;
    const struct bin *b = b_;
    int order = COMPARE(b->eligible, a->eligible);
    order = order ? order : COMPARE(a->room, b->room);
    return order ? order : strcmp(a->node->name, b->node->name);
}

/* Charges pods that fit on no single node to whichever nodes have some of 'resource' left. */
static void
spill(struct charged_domain *domain, const struct bin *bins, size_t n_bins, atom_t resource,
      int64_t amount)
{
    for (size_t i = 0; amount > 0 && i < n_bins; i++) {
        int64_t spare = topo_node_free(bins[i].node, resource, false);
        pack_amount(domain, bins[i].node, resource, MIN(amount, spare));
        amount -= spare;
    }
}

/* Likewise for their devices.  Pods for which no node is sure to have devices may still get some,
 * so they count on every node. */
static void
spill_devices(struct charged_domain *domain, const struct bin *bins, size_t n_bins,
              const struct pod_demand *pods, int64_t count)
{
    for (size_t i = 0; count > 0 && i < n_bins; i++) {
        int64_t room =
            node_devices_room(bins[i].node, SITES_LOCAL, pods->devices, NULL, count, false).pods;
        pack_devices(domain, bins[i].node, pods, room);
        count -= room;
    }
    for (size_t i = 0; count > 0 && i < n_bins; i++) {
        pack_devices(domain, bins[i].node, pods, count);
    }
}

static void
pack_batch(struct charged_domain *domain, const struct pod_batch *batch)
{
    const amount_span *request = &batch->pods->node;
    VEC(struct bin) bins = {0};
    VEC_FOR_EACH (node, &domain->nodes) {
        if (in_flavor(batch, *node)) {
            int32_t room = topo_node_room(*node, batch->pods, NULL, false);
            VEC_PUSH(&bins, (struct bin){*node, is_eligible(batch, *node), room});
        }
    }
    VEC_SORT(&bins, compare_bins);

    int64_t left = batch->count;
    for (size_t i = 0; left > 0 && i < bins.n; i++) {
        int64_t count = MIN(left, bins.items[i].room);
        pack_pods(domain, bins.items[i].node, batch->pods, count);
        left -= count;
    }

    spill(domain, bins.items, bins.n, RESOURCE_PODS, left);
    VEC_FOR_EACH (amount, request) {
        spill(domain, bins.items, bins.n, amount->resource, amount_multiply(amount->value, left));
    }
    spill_devices(domain, bins.items, bins.n, batch->pods, left);
    VEC_DESTROY(&bins);
}

static void
pack(const struct topo *topo, struct charged_domain *domain)
{
    batch_vec batches = {0};
    LIST_FOR_EACH_ITEM (const struct charge_part, part, link, &domain->parts) {
        if (!part->charge->lifted) {
            const struct flavor *flavor = topo_flavor_of(topo, part->charge, part->assignment);
            add_batch(&batches, domain,
                      (struct pod_batch){part->pods, flavor, .count = part->count});
        }
    }
    VEC_SORT(&batches, compare_batches);
    VEC_FOR_EACH (batch, &batches) {
        pack_batch(domain, batch);
    }
    VEC_DESTROY(&batches);
}

/* Smaller domains come first, because where domains overlap they have fewer nodes to choose
 * from. */
static int
compare_wide_domains(const void *a_, const void *b_)
{
    const struct charged_domain *a = *(struct charged_domain *const *) a_;
    const struct charged_domain *b = *(struct charged_domain *const *) b_;
    int order = COMPARE(a->nodes.n, b->nodes.n);
    return order ? order : strcmp(a->key, b->key);
}

void
packing_update(struct topo *topo)
{
    /* Domains that share a node must be packed together, so this loop appends to 'unpacked'. */
    struct list *unpacked = &topo->domains.unpacked;
    VEC(struct charged_domain *) wide = {0};
    for (struct list *link = unpacked->next; link != unpacked; link = link->next) {
        struct charged_domain *domain = CONTAINER_OF(link, struct charged_domain, unpacked);
        VEC_PUSH(&wide, domain);
        VEC_FOR_EACH (node, &domain->nodes) {
            packing_undo_around(topo, *node);
        }
    }

    VEC_SORT(&wide, compare_wide_domains);
    VEC_FOR_EACH (domain, &wide) {
        list_remove(&(*domain)->unpacked);
        pack(topo, *domain);
    }
    VEC_DESTROY(&wide);
}
