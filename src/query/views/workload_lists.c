/* The views that list workloads: "pending", "running" and Kueue's pendingworkloads. */
#include "renderers.h"
#include "row_lists.h"

/* Takes 'rows' and 'others'. */
static void
add_page(struct view *view, row_vec rows, cJSON *others)
{
    json_add_int(view->json, "total", (int64_t) rows.n);
    json_add(view->json, "others", others);
    cJSON *page = view_add_page(view);
    for (size_t i = view->offset; i < rows.n && view_page_has(view, i); i++) {
        row_add_reason(view, row_add(view, page, NULL, &rows.items[i]), rows.items[i].record);
    }
    VEC_DESTROY(&rows);
}

void
render_pending(struct view *view)
{
    cJSON *others = json_new_array();
    row_vec rows = list_pending(view, others);
    add_unqueued(view, &rows);
    add_page(view, rows, others);
}

void
render_running(struct view *view)
{
    cJSON *others = json_new_array();
    add_page(view, list_running(view, others), others);
}

static cJSON *
encode_pending_workload(const struct workload_row *row)
{
    const struct workload_record *record = row->record;
    const struct sched_workload *scheduled = sched_workload(record->entry);
    cJSON *json = json_new_object();
    cJSON *metadata = json_add_object(json, "metadata");
    json_add_string(metadata, "name", record->name);
    json_add_string(metadata, "namespace", record->namespace);
    json_add_time(metadata, "creationTimestamp",
                  record->workload ? record->workload->meta.created
                                   : record->owner->job->meta.created);
    if (record->workload && record->workload->owner.name) {
        const struct owner_ref *ref = &record->workload->owner;
        cJSON *owner = json_add_object(json_add_array(metadata, "ownerReferences"), NULL);
        json_add_string(owner, "apiVersion", ref->api_version);
        json_add_string(owner, "kind", ref->kind);
        json_add_string(owner, "name", ref->name);
        json_add_string(owner, "uid", ref->uid);
    }
    json_add_int(json, "priority", scheduled->priority);
    json_add_string(json, "localQueueName", scheduled->local_queue);
    json_add_int(json, "positionInClusterQueue", (int64_t) row->position);
    json_add_int(json, "positionInLocalQueue", (int64_t) row->local_position);
    return json;
}

void
render_pending_workloads(struct view *view)
{
    if (view->local_queue) {
        const struct local_queue *queue =
            store_get(view->control->cache.local_queues, view->namespace, view->local_queue);
        if (!queue) {
            view_fail(view, 404, "LocalQueue \"%s\" not found", view->local_queue);
            return;
        }
        view->cluster_queue = queue->cluster_queue;
    }
    row_vec rows = list_pending(view, NULL);
    json_free(view->json);
    view->json = json_new_object();
    json_add_string(view->json, "kind", "PendingWorkloadsSummary");
    json_add_string(view->json, "apiVersion", view_parameter(view, "apiVersion"));
    json_add_object(view->json, "metadata");
    json_add_array(view->json, "items");
    for (size_t i = view->offset; i < rows.n && view_page_has(view, i); i++) {
        view_print_item(view, encode_pending_workload(&rows.items[i]));
    }
    VEC_DESTROY(&rows);
}
