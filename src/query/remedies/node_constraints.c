/* Changes to where a workload's pods may go. */
#include <string.h>

#include "resubmit.h"
#include "usher/model/names.h"

#define MAX_SIZES_TRIED 16
#define MAX_TAINTS_TRIED 8
#define MAX_NAMED_NODES 10
#define CORDON_TAINT "node.kubernetes.io/unschedulable"

typedef VEC(const struct flavor *) flavor_list;

static void
list_flavors(const struct remedy_search *search, flavor_list *flavors)
{
    VEC_FOR_EACH (group, &record_cluster_queue(search->record)->member.groups) {
        VEC_FOR_EACH (quotas, &group->flavors) {
            const struct flavor *flavor =
                store_get(search->control->cache.flavors, NULL, quotas->flavor);
            if (flavor) {
                VEC_PUSH(flavors, flavor);
            }
        }
    }
}

/* The annotations of a request, with its slices in the plain form if there is one layer. */
static cJSON *
annotations_of(const struct topology_request *request)
{
    cJSON *json = json_new_object();
    if (request->mode == TOPOLOGY_REQUIRED || request->mode == TOPOLOGY_PREFERRED) {
        json_add_string(json,
                        request->mode == TOPOLOGY_REQUIRED ? ANNOTATION_REQUIRED_TOPOLOGY
                                                           : ANNOTATION_PREFERRED_TOPOLOGY,
                        request->level);
    } else if (request->mode != TOPOLOGY_UNSET) {
        json_add_string(json, ANNOTATION_UNCONSTRAINED_TOPOLOGY,
                        request->mode == TOPOLOGY_UNCONSTRAINED ? "true" : "false");
    }
    json_add_string(json, ANNOTATION_GROUP_NAME, request->group);

    struct buf text = {0};
    if (request->n_layers == 1) {
        buf_printf(&text, "%d", request->layers[0].size);
        json_add_string(json, ANNOTATION_SLICE_TOPOLOGY, request->layers[0].level);
        json_add_string(json, ANNOTATION_SLICE_SIZE, text.data);
    } else if (request->n_layers) {
        cJSON *layers = json_new_array();
        for (size_t i = 0; i < request->n_layers; i++) {
            cJSON *layer = json_add_object(layers, NULL);
            json_add_string(layer, "topology", request->layers[i].level);
            json_add_int(layer, "size", request->layers[i].size);
        }
        json_print(layers, &text);
        json_add_string(json, ANNOTATION_SLICE_CONSTRAINTS, text.data);
        json_free(layers);
    }
    buf_destroy(&text);
    return json;
}

/* The merge patch between two requests' annotations, or NULL if there is no difference. */
static cJSON *
diff_requests(const struct topology_request *a, const struct topology_request *b)
{
    cJSON *old = annotations_of(a), *patch = annotations_of(b);
    bool same = json_equal(old, patch);
    JSON_FOR_EACH (entry, old) {
        if (!json_member(patch, entry->string)) {
            json_add_null(patch, entry->string);
        }
    }
    if (a->n_layers == 1) {
        json_add_null(patch, ANNOTATION_SLICE_CONSTRAINTS); /* It may have been written so. */
    }
    json_free(old);
    if (same) {
        json_free(patch);
    }
    return same ? NULL : patch;
}

/* One way to loosen a request, made alike in each pod set so that groups still agree. */
struct loosening {
    const char *type, *summary;
    void (*edit)(struct topology_request *request, const struct loosening *loosening);
    atom_t level;
    int32_t size;
};

static bool
try_loosening(const struct remedy *base, struct loosening loosening)
{
    struct remedy remedy = *base;
    const struct pod_sets *sets = remedy_pod_sets(base);
    for (size_t set = 0; set < sets->n; set++) {
        struct topology_request *request = REMEDY_COPY(base, sets->items[set].topology);
        loosening.edit(request, &loosening);
        cJSON *patch = diff_requests(sets->items[set].topology, request);
        if (patch) {
            cJSON *change = change_pod_set(base, set);
            json_add(change, "annotations", patch);
            remedy_draft_pod_set(&remedy, set)->topology = request;
            remedy_note(&remedy, loosening.type, BY_USER, change, "%s%s", loosening.summary,
                        pod_set_suffix(base, set));
        }
    }
    return remedy.notes != base->notes && remedy_try(&remedy);
}

static void
prefer(struct topology_request *request, const struct loosening *loosening UNUSED)
{
    request->mode = request->mode == TOPOLOGY_REQUIRED ? TOPOLOGY_PREFERRED : request->mode;
}

static void
set_level(struct topology_request *request, const struct loosening *loosening)
{
    request->level = request->level ? loosening->level : NULL;
}

static void
shrink_slices(struct topology_request *request, const struct loosening *loosening)
{
    struct slice_layer *inner = request->n_layers ? &request->layers[request->n_layers - 1] : NULL;
    if (inner && inner->size % loosening->size == 0) {
        inner->size = loosening->size;
    }
}

static void
drop_slices(struct topology_request *request, const struct loosening *loosening UNUSED)
{
    request->n_layers = 0;
}

static void
drop_all(struct topology_request *request, const struct loosening *loosening UNUSED)
{
    request->mode = TOPOLOGY_UNSET;
    request->level = request->group = NULL;
    request->n_layers = 0;
}

static void
unconstrain(struct topology_request *request, const struct loosening *loosening UNUSED)
{
    if (!request->level && !request->n_layers) {
        request->mode = TOPOLOGY_UNCONSTRAINED;
    }
}

static bool
try_slice_sizes(const struct remedy *base)
{
    int32_t old = 0, n_tried = 0;
    VEC_FOR_EACH (set, remedy_pod_sets(base)) {
        size_t n_layers = set->topology->n_layers;
        old = MAX(old, n_layers ? set->topology->layers[n_layers - 1].size : 0);
    }
    for (int32_t parts = 2; parts <= MIN(old, 4096) && n_tried < MAX_SIZES_TRIED; parts++) {
        if (old % parts) {
            continue;
        }
        const char *summary = rc_printf(base->search->view->owner,
                                        "use a slice size of %d instead of %d", old / parts, old);
        if (try_loosening(
                base, (struct loosening){"SliceSize", summary, shrink_slices, NULL, old / parts})) {
            return true;
        }
        n_tried++;
    }
    return false;
}

/* From the narrowest, in each topology of the queue. */
static bool
try_levels(const struct remedy *base)
{
    flavor_list flavors = {0};
    struct table tried = {0};
    bool found = false;
    list_flavors(base->search, &flavors);
    VEC_FOR_EACH (flavor, &flavors) {
        const struct topology *topology =
            store_get(base->search->control->cache.topologies, NULL, (*flavor)->topology);
        for (size_t i = topology ? topology->levels.n : 0; i-- && !found;) {
            atom_t level = topology->levels.items[i];
            const char *summary =
                rc_printf(base->search->view->owner, "ask for the topology level %s", level);
            found = !table_put(&tried, NULL, level, level) &&
                    try_loosening(
                        base, (struct loosening){"TopologyLevel", summary, set_level, level, 0});
        }
    }
    table_destroy(&tried);
    VEC_DESTROY(&flavors);
    return found;
}

void
try_looser_topology(const struct remedy *base)
{
    static const struct loosening preferred = {
        "Preferred", "make the topology preferred instead of required", prefer, NULL, 0};
    static const struct loosening last_resorts[] = {
        {"NoSlices", "ask for no slices", drop_slices, NULL, 0},
        {"NoTopology", "ask for no topology", drop_all, NULL, 0},
        {"Unconstrained", "ask for an unconstrained topology", unconstrain, NULL, 0},
    };
    bool found = try_slice_sizes(base);
    found |= try_loosening(base, preferred);
    found |= try_levels(base);
    for (size_t i = 0; i < ARRAY_SIZE(last_resorts) && !found; i++) {
        found = try_loosening(base, last_resorts[i]);
    }
}

/* Takes 'value'. */
static cJSON *
change_spec(const struct remedy *remedy, size_t set, const char *path, const char *key,
            cJSON *value)
{
    cJSON *change = change_pod_set(remedy, set);
    json_add(json_ensure(change, path), key, value);
    return change;
}

static void
try_without_selectors(const struct remedy *base, size_t set)
{
    const struct pod_spec *spec = remedy_pod_sets(base)->items[set].spec;
    for (size_t i = 0; i < spec->node_selector.n; i++) {
        struct remedy remedy = *base;
        label_span *selector = &remedy_draft_pod_spec(&remedy, set)->node_selector;
        struct label *labels = REMEDY_COPY_ITEMS(base, selector, 0), dropped = labels[i];
        memmove(&labels[i], &labels[i + 1], (--selector->n - i) * sizeof *labels);
        selector->items = labels;
        remedy_note(
            &remedy, "NodeSelector", BY_USER,
            change_spec(base, set, "spec.nodeSelector", dropped.key, json_add_null(NULL, NULL)),
            "remove the node selector %s=%s%s", dropped.key, dropped.value,
            pod_set_suffix(base, set));
        remedy_try(&remedy);
    }
    if (spec->has_affinity) {
        struct remedy remedy = *base;
        struct pod_spec *draft = remedy_draft_pod_spec(&remedy, set);
        draft->has_affinity = false;
        draft->affinity.n = 0;
        remedy_note(&remedy, "Affinity", BY_USER,
                    change_spec(base, set, "spec.affinity.nodeAffinity",
                                "requiredDuringSchedulingIgnoredDuringExecution",
                                json_add_null(NULL, NULL)),
                    "remove the required node affinity%s", pod_set_suffix(base, set));
        remedy_try(&remedy);
    }
}

static void
try_toleration(const struct remedy *base, const struct taint *taint)
{
    struct toleration toleration = {taint->key, NULL, MATCH_EXISTS, taint->effect, -1};
    struct remedy remedy = *base;
    const struct pod_sets *sets = remedy_pod_sets(base);
    for (size_t set = 0; set < sets->n; set++) {
        if (tolerations_find(&sets->items[set].spec->tolerations, taint)) {
            continue;
        }
        toleration_span *span = &remedy_draft_pod_spec(&remedy, set)->tolerations;
        struct toleration *items = REMEDY_COPY_ITEMS(base, span, 1);
        items[span->n++] = toleration;
        span->items = items;
        cJSON *list = json_new_array();
        VEC_FOR_EACH (each, span) {
            json_add(list, NULL, toleration_encode(each));
        }
        remedy_note(&remedy, "Toleration", BY_USER,
                    change_spec(base, set, "spec", "tolerations", list), "tolerate the taint %s%s",
                    taint->key, pod_set_suffix(base, set));
    }
    if (remedy.notes != base->notes) {
        remedy_try(&remedy);
    }
}

/* Kubernetes' own taints tell of a node's condition, and tolerating one mends nothing. */
static void
try_tolerations(const struct remedy *base, const taint_span *taints, struct table *tried)
{
    VEC_FOR_EACH (taint, taints) {
        if (taint->key && taint_blocks_scheduling(taint) &&
            !str_has_prefix(taint->key, "node.kubernetes.io/") &&
            table_count(tried) < MAX_TAINTS_TRIED && !table_put(tried, NULL, taint->key, taint)) {
            try_toleration(base, taint);
        }
    }
}

typedef VEC(const struct node *) node_list;

static void
draft_uncordoned(struct remedy *remedy, const struct node *node)
{
    struct node *draft = REMEDY_DRAFT(remedy, remedy_cache(remedy)->nodes, node);
    struct taint *taints = REMEDY_COPY_ITEMS(remedy, &node->taints, 0);
    draft->cordoned = false;
    draft->taints = (taint_span){taints, 0};
    VEC_FOR_EACH (taint, &node->taints) {
        if (!str_equal(taint->key, CORDON_TAINT)) {
            taints[draft->taints.n++] = *taint;
        }
    }
}

/* Tries 'nodes' without the 'n' from 'first' on, and if that works, takes those out. */
static bool
try_leaving_cordoned(const struct remedy *base, node_list *nodes, size_t first, size_t n,
                     struct remedy *best)
{
    struct remedy remedy = *base;
    for (size_t i = 0; i < nodes->n; i++) {
        if (i < first || i >= first + n) {
            draft_uncordoned(&remedy, nodes->items[i]);
        }
    }
    if (n == nodes->n || !remedy_works(&remedy)) {
        return false;
    }
    nodes->n -= n;
    memmove(&nodes->items[first], &nodes->items[first + n],
            (nodes->n - first) * sizeof(const struct node *));
    *best = remedy;
    return true;
}

static void
note_uncordoning(struct remedy *remedy, const node_list *nodes)
{
    struct buf names = {0};
    for (size_t i = 0; i < MIN(nodes->n, MAX_NAMED_NODES); i++) {
        buf_separate(&names, ", ");
        buf_add_string(&names, nodes->items[i]->meta.name);
    }
    if (nodes->n > MAX_NAMED_NODES) {
        buf_printf(&names, " and %zu more", nodes->n - MAX_NAMED_NODES);
    }
    for (size_t i = 0; i < nodes->n; i++) {
        const struct meta *node = &nodes->items[i]->meta;
        cJSON *change = change_patch(&remedy_cache(remedy)->nodes->type->resource, node, NULL,
                                     merge_patch("spec", "unschedulable", NULL));
        json_set(change, "command",
                 json_add_string(
                     NULL, NULL,
                     rc_printf(remedy->search->view->owner, "kubectl uncordon %s", node->name)));
        remedy_note(remedy, "Uncordon", BY_ADMIN, change, i ? NULL : "uncordon %s", names.data);
    }
    buf_destroy(&names);
}

/* Starts from all, and leaves out ever shorter runs, until no node can be spared. */
static void
try_uncordoning(const struct remedy *base, node_list *nodes)
{
    struct remedy best;
    if (!try_leaving_cordoned(base, nodes, 0, 0, &best)) {
        return;
    }
    for (size_t run = nodes->n; run > 1;) {
        run = (run + 1) / 2;
        for (size_t first = 0; first < nodes->n && base->search->complete;) {
            first += try_leaving_cordoned(base, nodes, first, MIN(run, nodes->n - first), &best)
                         ? 0
                         : run;
        }
    }
    note_uncordoning(&best, nodes);
    remedy_offer(&best);
}

static bool
is_in_any(const struct node *node, const flavor_list *flavors)
{
    VEC_FOR_EACH (flavor, flavors) {
        if ((*flavor)->topology && labels_contain(&node->labels, &(*flavor)->node_labels)) {
            return true;
        }
    }
    return false;
}

void
try_more_nodes(const struct remedy *base)
{
    for (size_t set = 0; set < remedy_pod_sets(base)->n; set++) {
        try_without_selectors(base, set);
    }
    flavor_list flavors = {0};
    struct table tried = {0};
    list_flavors(base->search, &flavors);
    VEC_FOR_EACH (flavor, &flavors) {
        try_tolerations(base, &(*flavor)->taints, &tried);
    }
    meta_vec nodes = {0};
    node_list cordoned = {0};
    view_list(base->search->control->cache.nodes, &nodes);
    VEC_FOR_EACH (item, &nodes) {
        const struct node *node = (const struct node *) *item;
        if (is_in_any(node, &flavors)) {
            try_tolerations(base, &node->taints, &tried);
            if (node->cordoned && node->ready) {
                VEC_PUSH(&cordoned, node);
            }
        }
    }
    try_uncordoning(base, &cordoned);
    VEC_DESTROY(&cordoned);
    VEC_DESTROY(&nodes);
    table_destroy(&tried);
    VEC_DESTROY(&flavors);
}
