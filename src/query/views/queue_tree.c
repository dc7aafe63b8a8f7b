/* The view of cohorts, ClusterQueues and LocalQueues. */
#include "query/common/flavor_nodes.h"
#include "renderers.h"
#include "state_counts.h"
#include "usher/sched/history.h"
#include "usher/sched/inventory.h"

static void
add_counts(cJSON *json, size_t n_pending, size_t n_reserving, size_t n_admitted)
{
    json_add_int(json, "pending", (int64_t) n_pending);
    json_add_int(json, "reserving", (int64_t) n_reserving);
    json_add_int(json, "admitted", (int64_t) n_admitted);
}

static void
add_weights(const struct view *view, cJSON *json, double weight, struct history_subject subject)
{
    struct history_figures figures;
    json_add_double(json, "weight", weight);
    if (sched_history_figures(view->control->sched, &subject, &figures)) {
        json_add_double(json, "effectiveWeight", figures.effective_weight);
    }
}

static void
add_activity(cJSON *json, const struct sched_queue_status *status, enum stop_policy stop_policy)
{
    static const char *const policies[] = {
        [STOP_NONE] = "None", [STOP_HOLD] = "Hold", [STOP_HOLD_AND_DRAIN] = "HoldAndDrain"};
    json_add_bool(json, "active", !status->inactive_reason);
    if (status->inactive_reason) {
        json_add_string(json, "reason", status->inactive_reason);
        json_add_string(json, "message", buf_string(&status->message));
    }
    json_add_string(json, "stopPolicy", policies[stop_policy]);
}

static void
add_pair(cJSON *array, const struct inventory_pair *pair)
{
    cJSON *json = view_add_pair(array, pair->flavor, pair->resource);
    view_add_amount(json, "nominal", pair->resource, pair->own.nominal);
    if (pair->own.borrowing_limit != LIMIT_UNSET) {
        view_add_amount(json, "borrowingLimit", pair->resource, pair->own.borrowing_limit);
    }
    if (pair->own.lending_limit != LIMIT_UNSET) {
        view_add_amount(json, "lendingLimit", pair->resource, pair->own.lending_limit);
    }
    view_add_amount(json, "capacity", pair->resource, pair->capacity);
    view_add_amount(json, "used", pair->resource, pair->used);
    view_add_amount(json, "borrowed", pair->resource, pair->borrowed);
}

static void
add_quota_node(const struct view *view, const struct state_census *census, cJSON *array,
               const struct inventory_quota_node *node)
{
    cJSON *json = json_add_object(array, NULL);
    json_add_string(json, "name", node->name);
    json_add_string(json, "parent", node->parent);
    enum history_kind kind = node->is_queue ? HISTORY_CLUSTER_QUEUE : HISTORY_COHORT;
    add_weights(view, json, node->weight, (struct history_subject){kind, NULL, node->name});

    struct sched_queue_status status = {0};
    if (node->is_queue) {
        const struct cluster_queue *queue =
            store_get(view->control->cache.cluster_queues, NULL, node->name);
        sched_cluster_queue_status(view->control->sched, node->name, &status);
        add_activity(json, &status, queue->stop_policy);
        json_add_string(json, "strategy", queue->strict_fifo ? "StrictFIFO" : "BestEffortFIFO");
    } else {
        sched_cohort_status(view->control->sched, node->name, &status);
    }
    if (status.has_share) {
        json_add_int(json, "weightedShare", status.weighted_share);
    }
    sched_queue_status_destroy(&status);

    add_counts(json, node->n_pending, node->n_reserving, node->n_admitted);
    const struct table *counts = node->is_queue ? &census->cluster_queues : &census->cohorts;
    state_counts_add(json, table_find(counts, NULL, node->name));
    cJSON *resources = json_add_array(json, "resources");
    VEC_FOR_EACH (pair, &node->pairs) {
        add_pair(resources, pair);
    }
}

static void
add_local_queue(const struct view *view, const struct state_census *census, cJSON *array,
                const struct local_queue *queue)
{
    struct sched_queue_status status = {0};
    sched_local_queue_status(view->control->sched, queue->meta.namespace, queue->meta.name,
                             &status);
    cJSON *json = json_add_object(array, NULL);
    json_add_string(json, "namespace", queue->meta.namespace);
    json_add_string(json, "name", queue->meta.name);
    json_add_string(json, "clusterQueue", queue->cluster_queue);
    add_weights(
        view, json, queue->weight,
        (struct history_subject){HISTORY_LOCAL_QUEUE, queue->meta.namespace, queue->meta.name});
    add_activity(json, &status, queue->stop_policy);
    add_counts(json, status.n_pending, status.n_reserving, status.n_admitted);
    state_counts_add(json,
                     table_find(&census->local_queues, queue->meta.namespace, queue->meta.name));
    cJSON *resources = json_add_array(json, "resources");
    VEC_FOR_EACH (usage, &status.usage) {
        view_add_amount(view_add_pair(resources, usage->flavor, usage->resource), "used",
                        usage->resource, usage->reserved);
    }
    sched_queue_status_destroy(&status);
}

static void
add_quota_nodes(struct view *view, const struct state_census *census)
{
    cJSON *cohorts = json_add_array(view->json, "cohorts");
    cJSON *queues = json_add_array(view->json, "clusterQueues");
    struct table above = {0};
    find_cohorts_above(view->control, view->cluster_queue, &above);
    inventory_quota_node_vec nodes = {0};
    inventory_quota_nodes(view->control->sched, &nodes);
    VEC_FOR_EACH (node, &nodes) {
        if (!view->cluster_queue || (node->is_queue ? node->name == view->cluster_queue
                                                    : !!table_find(&above, NULL, node->name))) {
            add_quota_node(view, census, node->is_queue ? queues : cohorts, node);
        }
    }
    inventory_quota_nodes_destroy(&nodes);
    table_destroy(&above);
}

static void
add_flavors(const struct view *view)
{
    const struct cluster_queue *only =
        store_get(view->control->cache.cluster_queues, NULL, view->cluster_queue);
    cJSON *array = json_add_array(view->json, "flavors");
    flavor_supply_vec supplies = {0};
    flavor_supplies_list(view->control, &supplies);
    VEC_FOR_EACH (supply, &supplies) {
        atom_t flavor = supply->flavor->meta.name;
        if (!view->cluster_queue || (only && cluster_queue_has_flavor(only, flavor))) {
            cJSON *json = view_add_pair(array, flavor, supply->resource);
            view_add_amount(json, "quota", supply->resource, supply->quota);
            view_add_amount(json, "nodeCapacity", supply->resource, supply->capacity);
            json_add_int(json, "nodes", (int64_t) supply->n_nodes);
            json_add_bool(json, "quotaFromNodes", supply->flavor->quota_from_nodes);
            json_add_bool(json, "exceedsNodes",
                          !supply->flavor->quota_from_nodes && supply->quota > supply->capacity);
        }
    }
    VEC_DESTROY(&supplies);
}

void
render_tree(struct view *view)
{
    const struct sched_policy *policy = &view->control->runtime.config->sched;
    json_add_bool(view->json, "fairSharing", policy->fair_sharing);
    json_add_bool(view->json, "usageHistory", policy->history.window != 0);
    struct state_census census;
    state_census_init(&census, view);
    state_counts_add(view->json, &census.all);
    add_quota_nodes(view, &census);
    add_flavors(view);

    cJSON *array = json_add_array(view->json, "localQueues");
    VIEW_FOR_EACH (struct local_queue, queue, view, view->control->cache.local_queues) {
        if (view_wants(view, queue->meta.namespace, queue->meta.name) &&
            (!view->cluster_queue || queue->cluster_queue == view->cluster_queue)) {
            add_local_queue(view, &census, array, queue);
        }
    }
    state_census_destroy(&census);
}
