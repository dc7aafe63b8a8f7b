/* pool.c: packs the pods that were placed on a pool onto its nodes.  See site.h. */
#include <string.h>

#include "site.h"
#include "state.h"

void
pool_unpack(struct topo *topo, struct site *pool)
{
    if (list_is_linked(&pool->unpacked)) {
        return;
    }
    list_append(&topo->sites.unpacked, &pool->unpacked);
    VEC_FOR_EACH (share, &pool->shares) {
        machine_charge(share->machine, USE_BOOKED, share->resource, -(total_t) share->amount);
    }
    pool->shares.n = 0;
}

void
pool_unpack_around(struct topo *topo, const struct machine *machine)
{
    VEC_FOR_EACH (site, &machine->sites) {
        if ((*site)->placement && !list_is_empty(&(*site)->parts)) {
            pool_unpack(topo, *site);
        }
    }
}

/* A pool's pods of one kind. */
struct load {
    const struct pod_demand *pods;
    const struct flavor *flavor; /* Or NULL. */
    int64_t count;
    int64_t scarcity; /* How many of them the pool could hold without bookings. */
};

typedef VEC(struct load) load_vec;

static bool
in_flavor(const struct load *load, const struct machine *machine)
{
    return !load->flavor || labels_contain(&machine->node->labels, &load->flavor->node_labels);
}

static bool
is_eligible(const struct load *load, const struct machine *machine)
{
    return in_flavor(load, machine) &&
           machine_judge(machine, load->pods->spec, load->flavor) == VERDICT_ELIGIBLE;
}

static void
add_load(load_vec *loads, const struct site *pool, struct load load)
{
    VEC_FOR_EACH (known, loads) {
        if (known->flavor == load.flavor && amounts_equal(&known->pods->node, &load.pods->node) &&
            machine_judges_alike(known->pods->spec, load.pods->spec)) {
            known->count += load.count;
            return;
        }
    }
    VEC_FOR_EACH (machine, &pool->machines) {
        if (is_eligible(&load, *machine)) {
            load.scarcity += machines_room(machine, 1, &load.pods->node, NULL, true);
        }
    }
    VEC_PUSH(loads, load);
}

/* The hardest to find room for first, and then by value, never by age or address. */
static int
compare_loads(const void *a_, const void *b_)
{
    const struct load *a = a_;
    const struct load *b = b_;
    const amount_span *x = &a->pods->node;
    const amount_span *y = &b->pods->node;
    int order = COMPARE(a->scarcity, b->scarcity);
    for (size_t i = 0; !order && i < MIN(x->n, y->n); i++) {
        order = strcmp(x->items[i].resource, y->items[i].resource);
        order = order ? order : COMPARE(y->items[i].value, x->items[i].value);
    }
    order = order ? order : COMPARE(y->n, x->n);
    return order ? order : COMPARE(b->count, a->count);
}

static void
add_share(struct site *pool, struct machine *machine, atom_t resource, int64_t amount)
{
    if (amount > 0) {
        machine_charge(machine, USE_BOOKED, resource, amount);
        VEC_PUSH(&pool->shares, (struct site_share){machine, resource, amount});
    }
}

struct bin {
    struct machine *machine;
    bool eligible;
    int32_t room;
};

/* The fullest first.  Nodes that take no new pods come last: pods may have bound there earlier, but
 * to count on that would promise room that may not be there. */
static int
compare_bins(const void *a_, const void *b_)
{
    const struct bin *a = a_;
    const struct bin *b = b_;
    int order = COMPARE(b->eligible, a->eligible);
    order = order ? order : COMPARE(a->room, b->room);
    return order ? order : strcmp(a->machine->name, b->machine->name);
}

/* Pods that fit on no one node still take their amount, from wherever some is left. */
static void
spill(struct site *pool, const struct bin *bins, size_t n_bins, atom_t resource, int64_t amount)
{
    for (size_t i = 0; amount > 0 && i < n_bins; i++) {
        int64_t spare = machine_free(bins[i].machine, resource, false);
        add_share(pool, bins[i].machine, resource, MIN(amount, spare));
        amount -= spare;
    }
}

static void
pack_load(struct site *pool, const struct load *load)
{
    const amount_span *request = &load->pods->node;
    VEC(struct bin) bins = {0};
    VEC_FOR_EACH (machine, &pool->machines) {
        if (in_flavor(load, *machine)) {
            int32_t room = machines_room(machine, 1, request, NULL, false);
            VEC_PUSH(&bins, (struct bin){*machine, is_eligible(load, *machine), room});
        }
    }
    VEC_SORT(&bins, compare_bins);

    int64_t left = load->count;
    for (size_t i = 0; left > 0 && i < bins.n; i++) {
        int64_t count = MIN(left, bins.items[i].room);
        add_share(pool, bins.items[i].machine, POD_SLOTS, count);
        VEC_FOR_EACH (amount, request) {
            add_share(pool, bins.items[i].machine, amount->resource, amount->value * count);
        }
        left -= count;
    }

    spill(pool, bins.items, bins.n, POD_SLOTS, left);
    VEC_FOR_EACH (amount, request) {
        spill(pool, bins.items, bins.n, amount->resource, amount_multiply(amount->value, left));
    }
    VEC_DESTROY(&bins);
}

static void
pack(const struct topo *topo, struct site *pool)
{
    load_vec loads = {0};
    LIST_FOR_EACH (link, &pool->parts) {
        const struct site_part *part = CONTAINER_OF(link, struct site_part, link);
        if (!part->charge->lifted) {
            const struct flavor *flavor = topo_flavor_of(topo, part->charge, part->assignment);
            add_load(&loads, pool, (struct load){part->pods, flavor, .count = part->count});
        }
    }
    VEC_SORT(&loads, compare_loads);
    VEC_FOR_EACH (load, &loads) {
        pack_load(pool, load);
    }
    VEC_DESTROY(&loads);
}

/* Of pools that overlap, the narrower has less choice. */
static int
compare_pools(const void *a_, const void *b_)
{
    const struct site *a = *(struct site *const *) a_;
    const struct site *b = *(struct site *const *) b_;
    int order = COMPARE(a->machines.n, b->machines.n);
    return order ? order : strcmp(a->key, b->key);
}

void
pool_pack_all(struct topo *topo)
{
    /* The list grows as it is walked, by the pools that share a machine with one on it. */
    struct list *unpacked = &topo->sites.unpacked;
    VEC(struct site *) pools = {0};
    for (struct list *link = unpacked->next; link != unpacked; link = link->next) {
        struct site *pool = CONTAINER_OF(link, struct site, unpacked);
        VEC_PUSH(&pools, pool);
        VEC_FOR_EACH (machine, &pool->machines) {
            pool_unpack_around(topo, *machine);
        }
    }

    VEC_SORT(&pools, compare_pools);
    VEC_FOR_EACH (pool, &pools) {
        list_remove(&(*pool)->unpacked);
        pack(topo, *pool);
    }
    VEC_DESTROY(&pools);
}
