#include "machine.h"

#include <string.h>

#include "domains.h"

/* How many machines ahead each link of a chain of pointers is loaded. */
#define PREFETCH_STEP ((size_t) 8)

struct machine *
machine_create(atom_t name)
{
    struct machine *machine = xcalloc(1, sizeof *machine);
    machine->name = atom_ref(name);
    return machine;
}

void
machine_destroy(struct machine *machine)
{
    VEC_FOR_EACH (stock, &machine->stocks) {
        atom_unref(stock->resource);
    }
    VEC_DESTROY(&machine->stocks);
    VEC_DESTROY(&machine->seats);
    VEC_DESTROY(&machine->sites);
    rc_unref(machine->node);
    atom_unref(machine->name);
    free(machine);
}

static struct stock *
find_stock(const struct machine *machine, atom_t resource)
{
    VEC_FOR_EACH (stock, &machine->stocks) {
        if (stock->resource == resource) {
            return stock;
        }
    }
    return NULL;
}

static struct stock *
ensure_stock(struct machine *machine, atom_t resource)
{
    struct stock *stock = find_stock(machine, resource);
    if (stock) {
        return stock;
    }
    VEC_PUSH(&machine->stocks, (struct stock){.resource = atom_ref(resource)});
    return &machine->stocks.items[machine->stocks.n - 1];
}

static void
drop_if_blank(struct machine *machine, struct stock *stock)
{
    if (!stock->allocatable && !stock->used[USE_FIXED] && !stock->used[USE_BOOKED]) {
        atom_unref(stock->resource);
        *stock = machine->stocks.items[--machine->stocks.n];
    }
}

static void
touch(const struct machine *machine)
{
    VEC_FOR_EACH (seat, &machine->seats) {
        domain_tree_touch(seat->tree, seat->slot);
    }
}

void
machine_set_node(struct machine *machine, const struct node *node)
{
    RC_SET(machine->node, node);
    for (size_t i = machine->stocks.n; i-- > 0;) {
        machine->stocks.items[i].allocatable = 0;
        drop_if_blank(machine, &machine->stocks.items[i]);
    }
    for (size_t i = 0; node && i < node->allocatable.n; i++) {
        const struct amount *amount = &node->allocatable.items[i];
        if (amount->value > 0) {
            atom_t resource = str_equal(amount->resource, "pods") ? POD_SLOTS : amount->resource;
            ensure_stock(machine, resource)->allocatable = amount->value;
        }
    }
    touch(machine);
}

bool
machine_is_blank(const struct machine *machine)
{
    return !machine->node && !machine->stocks.n;
}

static void
add_usage(struct machine *machine, enum machine_use use, atom_t resource, total_t amount)
{
    if (amount) {
        struct stock *stock = ensure_stock(machine, resource);
        stock->used[use] += amount;
        drop_if_blank(machine, stock);
    }
}

void
machine_charge(struct machine *machine, enum machine_use use, atom_t resource, total_t amount)
{
    add_usage(machine, use, resource, amount);
    touch(machine);
}

void
machine_charge_pods(struct machine *machine, enum machine_use use, const amount_span *request,
                    int64_t count)
{
    VEC_FOR_EACH (amount, request) {
        add_usage(machine, use, amount->resource, (total_t) amount->value * count);
    }
    machine_charge(machine, use, POD_SLOTS, count);
}

total_t
machine_booked(const struct machine *machine, atom_t resource)
{
    const struct stock *stock = find_stock(machine, resource);
    return stock ? stock->used[USE_BOOKED] : 0;
}

bool
machine_is_overcommitted(const struct machine *machine)
{
    VEC_FOR_EACH (stock, &machine->stocks) {
        if (stock->used[USE_BOOKED] &&
            stock->used[USE_BOOKED] + stock->used[USE_FIXED] > stock->allocatable) {
            return true;
        }
    }
    return false;
}

int64_t
machine_free(const struct machine *machine, atom_t resource, bool assume_empty)
{
    const struct stock *stock = find_stock(machine, resource);
    if (!stock) {
        return 0;
    }
    total_t used = stock->used[USE_FIXED] + (assume_empty ? 0 : stock->used[USE_BOOKED]);
    return used >= stock->allocatable ? 0 : stock->allocatable - (int64_t) MAX(used, 0);
}

static int64_t
sum_free(struct machine *const *machines, size_t n, atom_t resource, bool assume_empty)
{
    int64_t sum = 0;
    for (size_t i = 0; i < n; i++) {
        sum = amount_add(sum, machine_free(machines[i], resource, assume_empty));
    }
    return sum;
}

int32_t
machines_room(struct machine *const *machines, size_t n, const amount_span *request,
              const amount_span *leader, bool assume_empty)
{
    if (leader && !machines_room(machines, n, leader, NULL, assume_empty)) {
        return -1;
    }

    int64_t room = sum_free(machines, n, POD_SLOTS, assume_empty) - (leader ? 1 : 0);
    for (size_t i = 0; room && i < request->n; i++) {
        const struct amount *amount = &request->items[i];
        if (amount->value > 0) {
            int64_t spare = sum_free(machines, n, amount->resource, assume_empty) -
                            (leader ? amounts_get(leader, amount->resource) : 0);
            if (spare < amount_multiply(amount->value, room)) {
                room = spare / amount->value;
            }
        }
    }
    return (int32_t) MIN(room, INT32_MAX);
}

void
machines_prefetch_stocks(struct machine *const *machines, size_t n, size_t i)
{
    if (i + 2 * PREFETCH_STEP < n) {
        __builtin_prefetch(&machines[i + 2 * PREFETCH_STEP]->stocks);
        VEC_FOR_EACH (stock, &machines[i + PREFETCH_STEP]->stocks) {
            __builtin_prefetch(stock);
        }
    }
}

void
machines_prefetch_nodes(struct machine *const *machines, size_t n, size_t i)
{
    if (i + 3 * PREFETCH_STEP < n) {
        const struct node *later = machines[i + 2 * PREFETCH_STEP]->node;
        const struct node *soon = machines[i + PREFETCH_STEP]->node;
        __builtin_prefetch(&machines[i + 3 * PREFETCH_STEP]->node);
        __builtin_prefetch(&later->labels);
        __builtin_prefetch(&later->ready);
        __builtin_prefetch(soon->taints.items);
        VEC_FOR_EACH (label, &soon->labels) {
            __builtin_prefetch(label);
        }
    }
}

bool
machine_is_usable(const struct machine *machine)
{
    return machine->node->ready && !machine->node->cordoned;
}

const struct taint *
machine_repelling_taint(const struct machine *machine, const struct pod_spec *spec,
                        const struct flavor *flavor)
{
    VEC_FOR_EACH (taint, &machine->node->taints) {
        if (taint_blocks_scheduling(taint) && !tolerations_find(&spec->tolerations, taint) &&
            !(flavor && tolerations_find(&flavor->tolerations, taint))) {
            return taint;
        }
    }
    return NULL;
}

enum machine_verdict
machine_judge(const struct machine *machine, const struct pod_spec *spec,
              const struct flavor *flavor)
{
    const struct node *node = machine->node;
    if (!machine_is_usable(machine)) {
        return node->ready ? VERDICT_CORDONED : VERDICT_NOT_READY;
    }
    if (machine_repelling_taint(machine, spec, flavor)) {
        return VERDICT_TAINT;
    }
    if (!labels_contain(&node->labels, &spec->node_selector)) {
        return VERDICT_SELECTOR;
    }
    return pod_spec_affinity_matches(spec, machine->name, &node->labels) ? VERDICT_ELIGIBLE
                                                                         : VERDICT_AFFINITY;
}

bool
machine_tolerations_equal(const toleration_span *a, const toleration_span *b)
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
machine_judges_alike(const struct pod_spec *a, const struct pod_spec *b)
{
    bool alike = a->has_affinity == b->has_affinity && a->affinity.n == b->affinity.n &&
                 labels_equal(&a->node_selector, &b->node_selector) &&
                 machine_tolerations_equal(&a->tolerations, &b->tolerations);
    for (size_t i = 0; alike && i < a->affinity.n; i++) {
        alike = requirements_equal(&a->affinity.items[i].labels, &b->affinity.items[i].labels) &&
                requirements_equal(&a->affinity.items[i].fields, &b->affinity.items[i].fields);
    }
    return alike;
}
