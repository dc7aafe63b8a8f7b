/* Remedies that let a workload's pods go to more nodes: a looser topology request, fewer selectors,
 * tolerations, and uncordoning. */
#include <string.h>

#include "remedies.h"
#include "usher/model/names.h"

#define MAX_SIZES_TRIED 16
#define MAX_TAINTS_TRIED 8
#define MAX_NAMED_NODES 10
#define CORDON_TAINT "node.kubernetes.io/unschedulable"

typedef VEC(const struct flavor *) flavor_list;

static flavor_list
list_flavors(const struct remedy *remedy)
{
    flavor_list flavors = {0};
    VEC_FOR_EACH (group, &record_cluster_queue(remedy->record)->member.groups) {
        VEC_FOR_EACH (quotas, &group->flavors) {
            const struct flavor *flavor = store_get(remedy->cache->flavors, NULL, quotas->flavor);
            if (flavor) {
                VEC_PUSH(&flavors, flavor);
            }
        }
    }
    return flavors;
}

/* The annotations that express 'request'.  A single layer of slices uses the simple annotations,
 * not the list of constraints. */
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

    if (request->n_layers == 1) {
        json_add_string(json, ANNOTATION_SLICE_TOPOLOGY, request->layers[0].level);
        json_adopt_string(json, ANNOTATION_SLICE_SIZE, xasprintf("%d", request->layers[0].size));
    } else if (request->n_layers) {
        cJSON *layers = json_new_array();
        for (size_t i = 0; i < request->n_layers; i++) {
            cJSON *layer = json_add_object(layers, NULL);
            json_add_string(layer, "topology", request->layers[i].level);
            json_add_int(layer, "size", request->layers[i].size);
        }
        json_adopt_string(json, ANNOTATION_SLICE_CONSTRAINTS, json_to_string(layers));
        json_free(layers);
    }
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
        json_add_null(patch, ANNOTATION_SLICE_CONSTRAINTS); /* One layer may be a list too. */
    }
    json_free(old);
    if (same) {
        json_free(patch);
    }
    return same ? NULL : patch;
}

/* One way to loosen a topology request.  It is applied to every pod set, so that the pod sets of a
 * group still agree. */
struct loosening {
    enum {
        SMALLER_SLICES,
        PREFERRED,
        OTHER_LEVEL,
        NO_SLICES,
        NO_TOPOLOGY,
        UNCONSTRAINED
    } kind;
    const char *type, *summary;
    atom_t level; /* For OTHER_LEVEL. */
    int32_t size; /* For SMALLER_SLICES. */
};

static void
loosen(struct topology_request *request, const struct loosening *how)
{
    struct slice_layer *inner = request->n_layers ? &request->layers[request->n_layers - 1] : NULL;
    if (how->kind == SMALLER_SLICES && inner && inner->size % how->size == 0) {
        inner->size = how->size;
    } else if (how->kind == PREFERRED && request->mode == TOPOLOGY_REQUIRED) {
        request->mode = TOPOLOGY_PREFERRED;
    } else if (how->kind == OTHER_LEVEL && request->level) {
        request->level = how->level;
    } else if (how->kind == NO_SLICES) {
        request->n_layers = 0;
    } else if (how->kind == NO_TOPOLOGY) {
        request->mode = TOPOLOGY_UNSET;
        request->level = request->group = NULL;
        request->n_layers = 0;
    } else if (how->kind == UNCONSTRAINED && !request->level && !inner) {
        request->mode = TOPOLOGY_UNCONSTRAINED;
    }
}

static bool
try_loosening(const struct remedy *base, struct loosening loosening)
{
    struct remedy remedy = *base;
    const struct pod_sets *sets = remedy_pod_sets(base);
    for (size_t set = 0; set < sets->n; set++) {
        struct topology_request *request = REMEDY_COPY(base, sets->items[set].topology);
        loosen(request, &loosening);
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
        const char *summary =
            rc_printf(base->view->owner, "use a slice size of %d instead of %d", old / parts, old);
        struct loosening how = {SMALLER_SLICES, "SliceSize", summary, NULL, old / parts};
        if (try_loosening(base, how)) {
            return true;
        }
        n_tried++;
    }
    return false;
}

/* Tries the levels of each topology of the ClusterQueue, narrowest first, until one works. */
static bool
try_levels(const struct remedy *base)
{
    flavor_list flavors = list_flavors(base);
    struct table tried = {0};
    bool found = false;
    VEC_FOR_EACH (flavor, &flavors) {
        const struct topology *topology =
            store_get(base->cache->topologies, NULL, (*flavor)->topology);
        for (size_t i = topology ? topology->levels.n : 0; i-- && !found;) {
            atom_t level = topology->levels.items[i];
            const char *summary =
                rc_printf(base->view->owner, "ask for the topology level %s", level);
            struct loosening how = {OTHER_LEVEL, "TopologyLevel", summary, level, 0};
            found = !table_put(&tried, NULL, level, level) && try_loosening(base, how);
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
        PREFERRED, "Preferred", "make the topology preferred instead of required", NULL, 0};
    static const struct loosening last_resorts[] = {
        {NO_SLICES, "NoSlices", "ask for no slices", NULL, 0},
        {NO_TOPOLOGY, "NoTopology", "ask for no topology", NULL, 0},
        {UNCONSTRAINED, "Unconstrained", "ask for an unconstrained topology", NULL, 0},
    };
    bool found = try_slice_sizes(base);
    found |= try_loosening(base, preferred);
    found |= try_levels(base);
    for (size_t i = 0; i < ARRAY_SIZE(last_resorts) && !found; i++) {
        found = try_loosening(base, last_resorts[i]);
    }
}

/* A change to one key of a pod set's template.  Takes 'value'; NULL removes the key. */
static cJSON *
change_template(const struct remedy *remedy, size_t set, const char *path, const char *key,
                cJSON *value)
{
    cJSON *change = change_pod_set(remedy, set);
    patch_set(&change, path, key, value);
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
        remedy_note(&remedy, "NodeSelector", BY_USER,
                    change_template(base, set, "spec.nodeSelector", dropped.key, NULL),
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
                    change_template(base, set, "spec.affinity.nodeAffinity",
                                    "requiredDuringSchedulingIgnoredDuringExecution", NULL),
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
                    change_template(base, set, "spec", "tolerations", list),
                    "tolerate the taint %s%s", taint->key, pod_set_suffix(base, set));
    }
    if (remedy.notes != base->notes) {
        remedy_try(&remedy);
    }
}

/* Skips the taints under node.kubernetes.io/: they report a node's condition, which a toleration
 * does not fix. */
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
    struct node *draft = REMEDY_DRAFT(remedy, remedy->cache->nodes, node);
    struct taint *taints = REMEDY_COPY_ITEMS(remedy, &node->taints, 0);
    draft->cordoned = false;
    draft->taints = (taint_span){taints, 0};
    VEC_FOR_EACH (taint, &node->taints) {
        if (!str_equal(taint->key, CORDON_TAINT)) {
            taints[draft->taints.n++] = *taint;
        }
    }
}

/* Tries uncordoning all 'nodes' but the 'n' from 'first' on.  If that works, removes those 'n' from
 * 'nodes' and stores the remedy in '*best'. */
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
        cJSON *change = change_spec(remedy->cache->nodes, node, "unschedulable", NULL);
        const char *command = rc_printf(remedy->view->owner, "kubectl uncordon %s", node->name);
        json_set_string(change, "command", command);
        remedy_note(remedy, "Uncordon", BY_ADMIN, change, i ? NULL : "uncordon %s", names.data);
    }
    buf_destroy(&names);
}

/* Starts by uncordoning all 'nodes', and leaves out ever shorter runs until every remaining node is
 * needed. */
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
is_in_topology_flavor(const struct node *node, const flavor_list *flavors)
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
    flavor_list flavors = list_flavors(base);
    struct table tried = {0};
    VEC_FOR_EACH (flavor, &flavors) {
        try_tolerations(base, &(*flavor)->taints, &tried);
    }
    node_list cordoned = {0};
    VIEW_FOR_EACH (struct node, node, base->view, base->cache->nodes) {
        if (is_in_topology_flavor(node, &flavors)) {
            try_tolerations(base, &node->taints, &tried);
            if (node->cordoned && node->ready) {
                VEC_PUSH(&cordoned, node);
            }
        }
    }
    try_uncordoning(base, &cordoned);
    VEC_DESTROY(&cordoned);
    table_destroy(&tried);
    VEC_DESTROY(&flavors);
}
