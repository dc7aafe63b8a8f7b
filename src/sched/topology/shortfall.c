#include "shortfall.h"

#include <inttypes.h>
#include <string.h>

#include "domain_counts.h"
#include "node_counts.h"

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

/* The nodes that can take no pod, for one and the same reason. */
struct exclusion {
    enum node_verdict verdict; /* If eligible, the nodes lack 'resource'. */
    const char *resource;
    struct taint taint;
    size_t n_nodes;
};

typedef VEC(struct exclusion) exclusion_vec;

static void
count_exclusion(exclusion_vec *exclusions, const struct exclusion *new)
{
    VEC_FOR_EACH (old, exclusions) {
        if (old->verdict == new->verdict && old->resource == new->resource &&
            old->taint.key == new->taint.key && old->taint.value == new->taint.value &&
            old->taint.effect == new->taint.effect) {
            old->n_nodes++;
            return;
        }
    }
    VEC_PUSH(exclusions, *new);
}

static char *
format_exclusion(const struct exclusion *exclusion)
{
    static const char *const names[] = {
        [VERDICT_NOT_READY] = "notReady",
        [VERDICT_CORDONED] = "cordoned",
        [VERDICT_SELECTOR] = "nodeSelector",
        [VERDICT_AFFINITY] = "affinity",
    };
    const struct taint *taint = &exclusion->taint;
    const char *value = str_or(taint->value, "");

    if (exclusion->verdict == VERDICT_ELIGIBLE) {
        return xasprintf("resource \"%s\": %zu", exclusion->resource, exclusion->n_nodes);
    }
    if (exclusion->verdict == VERDICT_TAINT) {
        return xasprintf("taint \"%s%s%s:%s\": %zu", str_or(taint->key, ""), *value ? "=" : "",
                         value, taint_effect_name(taint->effect), exclusion->n_nodes);
    }
    return xasprintf("%s: %zu", names[exclusion->verdict], exclusion->n_nodes);
}

static int
compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *) a, *(char *const *) b);
}

static void
describe_exclusions(const struct gang *gang, struct buf *reason)
{
    struct domain_tree *tree = gang->tree;
    const struct pod_demand *pods = gang->workers.pods;
    const struct node_counts *per_node = node_counts_get(tree, pods, gang->assume_empty);

    exclusion_vec exclusions = {0};
    for (size_t slot = 0; slot < tree->slots.n; slot++) {
        if (per_node->pods[slot]) {
            continue;
        }
        const struct topo_node *node = tree->slots.items[slot];
        struct exclusion exclusion = {.verdict = per_node->verdicts[slot], .n_nodes = 1};
        if (exclusion.verdict == VERDICT_ELIGIBLE) {
            exclusion.resource = find_short_resource(node, &pods->node, gang->assume_empty);
        } else if (exclusion.verdict == VERDICT_TAINT) {
            exclusion.taint = *topo_node_blocking_taint(node, pods->spec, tree->flavor);
        }
        count_exclusion(&exclusions, &exclusion);
    }

    VEC(char *) texts = {0};
    VEC_FOR_EACH (exclusion, &exclusions) {
        VEC_PUSH(&texts, format_exclusion(exclusion));
    }
    VEC_SORT(&texts, compare_texts);
    if (texts.n) {
        buf_printf(reason, ". Total nodes: %zu; excluded: ", tree->slots.n);
    }
    for (size_t i = 0; i < texts.n; i++) {
        buf_printf(reason, "%s%s", i ? ", " : "", texts.items[i]);
        free(texts.items[i]);
    }
    VEC_DESTROY(&texts);
    VEC_DESTROY(&exclusions);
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
describe_layers(const struct gang *gang, const struct domain_counts *whole, struct buf *reason)
{
    uint32_t depth = gang->mode == TOPOLOGY_REQUIRED ? gang->depth : 1;
    struct domain_counts counts;
    domain_counts_init(&counts, gang, find_roomiest(whole->alone, whole->domains[depth]), false);

    buf_add_string(reason, "doesn't allow to fit");
    for (size_t i = 0; i < gang->n_layers; i++) {
        const struct gang_layer *layer = &gang->layers[i];
        struct range range = counts.domains[layer->depth];
        int64_t fitting = 0;
        for (uint32_t domain = range.begin; domain < range.end; domain++) {
            fitting += counts.alone[domain].units;
        }
        buf_printf(reason, "; %" PRId64 "/%" PRId64 " slice(s) fit on level %s", fitting,
                   count_slices(gang->workers.count, layer->size),
                   gang->tree->topology->levels.items[layer->depth - 1]);
    }
}

static void
describe_count(const struct gang *gang, const struct domain_counts *counts, struct buf *reason)
{
    const struct room *rooms = gang->leader.pods ? counts->beside : counts->alone;
    struct range range = counts->domains[gang->mode == TOPOLOGY_REQUIRED ? gang->depth : 0];
    int64_t fitting = MIN(rooms[find_roomiest(rooms, range)].units, counts->need);
    int64_t need = count_slices(gang->workers.count, counts->unit[0]);
    const char *noun = counts->unit[0] == 1 ? "pod" : "slice";

    if (fitting > 0) {
        buf_printf(reason, "allows to fit only %" PRId64 " out of %" PRId64 " %s(s)", fitting, need,
                   noun);
    } else {
        buf_printf(reason, "doesn't allow to fit any of %" PRId64 " %s(s)", need, noun);
    }
}

size_t
shortfall_describe(const struct gang *gang, struct buf *reason)
{
    const struct topology *topology = gang->tree->topology;
    if (!gang->tree->slots.n) {
        buf_printf(reason, "no topology domains at level: %s",
                   topology->levels.items[gang->depth - 1]);
        return gang->workers.index;
    }

    struct domain_counts counts;
    domain_counts_init(&counts, gang, ROOT_DOMAIN, false);
    if (gang->leader.pods && counts.beside[ROOT_DOMAIN].units < 0) {
        struct gang leader = *gang;
        leader.workers = gang->leader;
        leader.leader = (struct gang_member){0};
        leader.n_layers = 0;
        return shortfall_describe(&leader, reason);
    }

    buf_printf(reason, "topology \"%s\" ", topology->meta.name);
    if (gang->n_layers > 1) {
        describe_layers(gang, &counts, reason);
    } else {
        describe_count(gang, &counts, reason);
    }
    describe_exclusions(gang, reason);
    return gang->workers.index;
}
