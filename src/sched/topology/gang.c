#include "gang.h"

#include <string.h>

#include "topo_state.h"

static bool PRINTF_LIKE(2, 3) refuse(struct buf *reason, const char *format, ...)
{
    if (reason) {
        va_list args;
        va_start(args, format);
        buf_vprintf(reason, format, args);
        va_end(args);
    }
    return false;
}

static bool
check_layer(const struct gang *gang, size_t i, struct buf *reason)
{
    const struct topology_request *request = gang->workers.pods->topology;
    const struct slice_layer *named = &request->layers[i];
    const struct gang_layer *layer = &gang->layers[i];

    if (layer->size <= 0) {
        return refuse(reason, "slice topology requested, but slice size not provided");
    }
    if (!i) {
        return layer->depth >= gang->depth ||
               refuse(reason, "podset slice topology %s is above the podset topology %s",
                      named->level, request->level);
    }
    if (layer->depth <= layer[-1].depth) {
        return refuse(reason, "additional slice layer topology %s must be at a lower level than %s",
                      named->level, named[-1].level);
    }
    return layer[-1].size % layer->size == 0 ||
           refuse(reason, "additional slice layer size %d must evenly divide parent layer size %d",
                  layer->size, layer[-1].size);
}

/* Sets the gang's mode, depth and layers from its pod set's request, and validates them. */
static bool
resolve(struct gang *gang, const struct topo *topo, struct buf *reason)
{
    const struct topology_request *request = gang->workers.pods->topology;
    const struct domain_tree *tree = gang->tree;
    if (!topo_accepts(topo, tree->flavor, request, true, reason)) {
        return false;
    }

    if (request->mode == TOPOLOGY_REQUIRED || request->mode == TOPOLOGY_PREFERRED) {
        gang->mode = request->mode;
        gang->depth = domain_depth(tree->topology, request->level);
    } else {
        gang->mode = TOPOLOGY_UNCONSTRAINED;
        gang->depth = request->n_layers ? 1 : tree->leaf_depth;
    }

    for (size_t i = 0; i < request->n_layers; i++) {
        gang->layers[gang->n_layers++] = (struct gang_layer){
            domain_depth(tree->topology, request->layers[i].level), request->layers[i].size};
        if (!check_layer(gang, i, reason)) {
            return false;
        }
    }
    if (gang->leader.pods && gang->n_layers && gang->workers.count % gang->layers[0].size) {
        return refuse(reason, "slice size %d must evenly divide the count %d of a grouped pod set",
                      gang->layers[0].size, gang->workers.count);
    }
    return true;
}

static bool
is_wanted(const struct topo_pod_set *set)
{
    return set->flavor && set->count > 0;
}

/* If pod set 'i' is in a group of two, of which one is a single pod, returns the other; else
 * 'i'. */
static size_t
find_partner(const struct topo_request *request, size_t i)
{
    const struct topo_pod_set *set = &request->sets[i];
    atom_t group = set->pods->topology->group;
    size_t partner = i;
    size_t n_others = 0;
    for (size_t j = 0; group && j < request->n; j++) {
        if (j != i && is_wanted(&request->sets[j]) &&
            request->sets[j].pods->topology->group == group) {
            partner = j;
            n_others++;
        }
    }
    const struct topo_pod_set *other = &request->sets[partner];
    bool paired =
        n_others == 1 && other->flavor == set->flavor && MIN(set->count, other->count) == 1;
    return paired ? partner : i;
}

static struct gang_member
member_of(const struct topo_request *request, size_t i)
{
    return (struct gang_member){request->sets[i].pods, i, .count = request->sets[i].count};
}

static void
insert_by_flavor(struct gangs *gangs, const struct gang *gang)
{
    atom_t flavor = gang->tree->flavor->meta.name;
    size_t i = gangs->n++;
    for (; i && strcmp(gangs->items[i - 1].tree->flavor->meta.name, flavor) > 0; i--) {
        gangs->items[i] = gangs->items[i - 1];
    }
    gangs->items[i] = *gang;
}

bool
gangs_init(struct gangs *gangs, struct topo *topo, const struct topo_request *request,
           size_t *blamed, struct buf *reason)
{
    packing_update(topo);
    gangs->n = 0;
    for (size_t i = 0; i < request->n; i++) {
        if (!is_wanted(&request->sets[i])) {
            continue;
        }
        size_t partner = find_partner(request, i);
        if (partner < i) {
            continue;
        }

        struct gang gang = {.tree = topo_tree(topo, request->sets[i].flavor),
                            .assume_empty = request->assume_empty,
                            .workers = member_of(request, i)};
        if (partner != i) {
            bool leads = request->sets[i].count < request->sets[partner].count;
            gang.leader = member_of(request, leads ? i : partner);
            gang.workers = member_of(request, leads ? partner : i);
        }

        gang.shares_devices =
            (request->sets[i].pods->devices || request->sets[partner].pods->devices) &&
            table_count(&topo->devices.shared);

        *blamed = gang.workers.index;
        if (!gang.tree) {
            return refuse(reason, "Flavor \"%s\" information missing in TAS cache",
                          request->sets[i].flavor);
        }
        if (!resolve(&gang, topo, reason)) {
            return false;
        }
        insert_by_flavor(gangs, &gang);
    }
    return true;
}

void
gang_destroy(struct gang *gang)
{
    VEC_DESTROY(&gang->workers.bindings);
    VEC_DESTROY(&gang->leader.bindings);
}

void
gangs_destroy(struct gangs *gangs)
{
    VEC_FOR_EACH (gang, gangs) {
        gang_destroy(gang);
    }
}

struct gang
gang_unplaced(const struct gang *gang)
{
    struct gang copy = *gang;
    copy.workers.bindings = copy.leader.bindings = (__typeof__(copy.workers.bindings)){0};
    return copy;
}

static void
occupy(const struct gang *gang, const struct gang_member *member, int64_t sign)
{
    VEC_FOR_EACH (binding, &member->bindings) {
        topo_node_use_pods(gang->tree->slots.items[binding->slot], USE_OTHER, member->pods,
                           sign * binding->count);
    }
}

void
gang_occupy(const struct gang *gang, int sign)
{
    occupy(gang, &gang->workers, sign);
    occupy(gang, &gang->leader, sign);
}

static int
compare_bindings(const void *a_, const void *b_)
{
    const struct binding *a = a_;
    const struct binding *b = b_;
    return COMPARE(a->slot, b->slot);
}

/* Finds the domain that does not hold a whole number of slices, and moves its bindings last. */
static void
move_short_slice_last(const struct domain_tree *tree, const struct gang_layer *layer,
                      struct binding *bindings, size_t n)
{
    for (size_t begin = 0, end = 0; begin < n; begin = end) {
        uint32_t domain = domain_tree_ancestor(tree, bindings[begin].slot, layer->depth);
        int64_t count = 0;
        while (end < n && domain_tree_ancestor(tree, bindings[end].slot, layer->depth) == domain) {
            count += bindings[end++].count;
        }
        if (count % layer->size) {
            size_t size = (end - begin) * sizeof *bindings;
            struct binding *moved = memcpy(xmalloc(size), &bindings[begin], size);
            memmove(&bindings[begin], &bindings[end], (n - end) * sizeof *bindings);
            memcpy(&bindings[n - (end - begin)], moved, size);
            free(moved);
            return;
        }
    }
}

void
gang_rank_bindings(const struct gang *gang, struct gang_member *member)
{
    VEC_SORT(&member->bindings, compare_bindings);
    for (size_t i = 0; i < gang->n_layers; i++) {
        if (member->count % gang->layers[i].size) {
            move_short_slice_last(gang->tree, &gang->layers[i], member->bindings.items,
                                  member->bindings.n);
        }
    }
}

/* If the last level is the hostname, a placement names only that level. */
static size_t
count_named_levels(const struct domain_tree *tree)
{
    return domain_tree_has_wide_leaves(tree) ? tree->leaf_depth : 1;
}

static const atom_t *
copy_atoms(void *owner, const atom_t *atoms, size_t n)
{
    atom_t *copy = rc_array(owner, n, sizeof *copy);
    for (size_t i = 0; i < n; i++) {
        copy[i] = rc_atom(owner, atoms[i]);
    }
    return copy;
}

const struct placement *
gang_new_placement(const struct domain_tree *tree, const atom_t *values, const int32_t *counts,
                   size_t n_domains)
{
    size_t n_levels = count_named_levels(tree);
    const atom_t *levels = &tree->topology->levels.items[tree->leaf_depth - n_levels];

    struct placement *placement = rc_new(sizeof *placement);
    placement->levels = (atom_span){copy_atoms(placement, levels, n_levels), n_levels};
    placement->n_domains = n_domains;
    placement->values = copy_atoms(placement, values, n_domains * n_levels);
    placement->counts = rc_copy(placement, counts, n_domains, sizeof *counts);
    return placement;
}

const struct placement *
gang_placement(const struct gang *gang, struct gang_member *member)
{
    const struct domain_tree *tree = gang->tree;
    size_t n_levels = count_named_levels(tree);
    atom_t *values = xcalloc(member->bindings.n, n_levels * sizeof *values);
    int32_t *counts = xcalloc(member->bindings.n, sizeof *counts);
    size_t n = 0;

    gang_rank_bindings(gang, member);
    VEC_FOR_EACH (binding, &member->bindings) {
        atom_t *path = &values[n * n_levels];
        uint32_t domain = domain_tree_ancestor(tree, binding->slot, tree->leaf_depth);
        for (size_t i = n_levels; i-- > 0; domain = tree->domains.items[domain].parent) {
            path[i] = tree->domains.items[domain].value;
        }
        if (!n || memcmp(path - n_levels, path, n_levels * sizeof *path) != 0) {
            n++;
        }
        counts[n - 1] += binding->count;
    }

    const struct placement *placement = gang_new_placement(tree, values, counts, n);
    free(values);
    free(counts);
    return placement;
}
