/* The views that list workloads. */
#include <string.h>

#include "query/common/workload_row.h"
#include "usher/sched/inventory.h"

/* The workloads that a request asks for, and how many it may not see. */
struct listing {
    struct view *view;
    row_vec items;
    cJSON *others;
};

static struct listing
listing_create(struct view *view)
{
    return (struct listing){.view = view, .others = json_new_array()};
}

static void
listing_destroy(struct listing *listing)
{
    VEC_DESTROY(&listing->items);
    json_free(listing->others);
}

/* Takes those that are wanted of 'items', which all belong to 'cluster_queue'. */
static void
listing_add(struct listing *listing, atom_t cluster_queue, const struct workload_row *items,
            size_t n)
{
    int64_t n_hidden = 0;
    for (size_t i = 0; i < n; i++) {
        const struct workload_record *record = items[i].record;
        n_hidden += !view_may_show(listing->view, record->namespace);
        if (view_wants(listing->view, record->namespace, record_queue_name(record))) {
            VEC_PUSH(&listing->items, items[i]);
        }
    }
    if (n_hidden && cluster_queue) {
        cJSON *json = json_add_object(listing->others, NULL);
        json_add_string(json, "clusterQueue", cluster_queue);
        json_add_int(json, "count", n_hidden);
    }
}

static int
compare_names(const struct workload_record *a, const struct workload_record *b)
{
    int order = strcmp(a->namespace, b->namespace);
    return order ? order : strcmp(str_or(a->name, ""), str_or(b->name, ""));
}

static int
compare_arrivals(const void *a_, const void *b_)
{
    const struct workload_record *a = ((const struct workload_row *) a_)->record,
                                 *b = ((const struct workload_row *) b_)->record;
    int order = COMPARE(record_queued_at(a), record_queued_at(b));
    return order ? order : compare_names(a, b);
}

static void
list_out_of_line(struct listing *listing)
{
    const struct view *view = listing->view;
    row_vec items = {0};
    RECORDS_FOR_EACH (record, &view->control->records) {
        if (!(record->entry && inventory_pending_queue(record->entry)) &&
            record_state(record) <= RECORD_INACTIVE &&
            (!view->cluster_queue || record_cluster_queue_name(record) == view->cluster_queue)) {
            VEC_PUSH(&items, (struct workload_row){.record = record});
        }
    }
    VEC_SORT(&items, compare_arrivals);
    listing_add(listing, NULL, items.items, items.n);
    VEC_DESTROY(&items);
}

static void
list_lines(struct listing *listing)
{
    const struct view *view = listing->view;
    meta_vec queues = {0};
    row_vec line = {0};
    view_list(view->control->cache.cluster_queues, &queues);
    VEC_FOR_EACH (queue, &queues) {
        if (!view->cluster_queue || (*queue)->name == view->cluster_queue) {
            line.n = 0;
            rows_add_pending(view->control, (*queue)->name, &line);
            listing_add(listing, (*queue)->name, line.items, line.n);
        }
    }
    VEC_DESTROY(&line);
    VEC_DESTROY(&queues);
}

static atom_t
charged_queue(const struct workload_row *item)
{
    return str_or(record_admission(item->record)->cluster_queue, "");
}

static int
compare_queues(const void *a, const void *b)
{
    return strcmp(charged_queue(a), charged_queue(b));
}

static int
compare_starts(const void *a_, const void *b_)
{
    const struct workload_record *a = ((const struct workload_row *) a_)->record,
                                 *b = ((const struct workload_row *) b_)->record;
    int order = COMPARE(record_started_at(a), record_started_at(b));
    return order ? order : compare_names(a, b);
}

static void
list_running(struct listing *listing)
{
    const struct view *view = listing->view;
    row_vec items = {0};
    RECORDS_FOR_EACH (record, &view->control->records) {
        struct workload_row item = {.record = record};
        if (record_admission(item.record) &&
            (!view->cluster_queue || charged_queue(&item) == view->cluster_queue)) {
            VEC_PUSH(&items, item);
        }
    }
    VEC_SORT(&items, compare_queues);
    for (size_t first = 0, end = 0; first < items.n; first = end) {
        while (end < items.n && !compare_queues(&items.items[first], &items.items[end])) {
            end++;
        }
        listing_add(listing, charged_queue(&items.items[first]), &items.items[first], end - first);
    }
    VEC_SORT(&listing->items, compare_starts);
    VEC_DESTROY(&items);
}

static void
add_page(const struct listing *listing)
{
    struct view *view = listing->view;
    json_add_int(view->json, "total", (int64_t) listing->items.n);
    json_add(view->json, "others", json_copy(listing->others));
    cJSON *page = view_add_page(view);
    for (size_t i = view->offset; i < listing->items.n && view_page_has(view, i); i++) {
        const struct workload_row *item = &listing->items.items[i];
        row_add_reason(view, row_add(view, page, NULL, item), item->record);
    }
}

void
render_pending(struct view *view)
{
    struct listing listing = listing_create(view);
    list_lines(&listing);
    list_out_of_line(&listing);
    add_page(&listing);
    listing_destroy(&listing);
}

void
render_running(struct view *view)
{
    struct listing listing = listing_create(view);
    list_running(&listing);
    add_page(&listing);
    listing_destroy(&listing);
}

struct dated_item {
    usec_t start;
    size_t index; /* In the order of the lines, which breaks ties. */
    struct workload_row item;
};

static int
compare_dates(const void *a_, const void *b_)
{
    const struct dated_item *a = a_, *b = b_;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->index, b->index);
}

static void
list_forecast(struct listing *listing)
{
    VEC(struct dated_item) dated = {0};
    list_lines(listing);
    VEC_FOR_EACH (item, &listing->items) {
        struct estimate estimate = estimates_get(listing->view->control->estimates, item->record);
        if (estimate.state == ESTIMATE_KNOWN) {
            VEC_PUSH(&dated, (struct dated_item){estimate.start, dated.n, *item});
        }
    }
    VEC_SORT(&dated, compare_dates);
    listing->items.n = 0;
    VEC_FOR_EACH (each, &dated) {
        VEC_PUSH(&listing->items, each->item);
    }
    VEC_DESTROY(&dated);
}

static void
add_first(const struct listing *listing, const char *key, const char *total_key)
{
    struct view *view = listing->view;
    cJSON *array = json_add_array(view->json, key);
    for (size_t i = 0; i < MIN(listing->items.n, view->limit); i++) {
        row_add(view, array, NULL, &listing->items.items[i]);
    }
    json_add_int(view->json, total_key, (int64_t) listing->items.n);
}

void
render_timeline(struct view *view)
{
    struct listing running = listing_create(view), forecast = listing_create(view);
    list_running(&running);
    list_forecast(&forecast);
    add_first(&running, "running", "totalRunning");
    add_first(&forecast, "forecast", "totalForecast");
    listing_destroy(&running);
    listing_destroy(&forecast);
}

static cJSON *
encode_pending_workload(const struct workload_row *item)
{
    const struct workload_record *record = item->record;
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
    json_add_int(json, "positionInClusterQueue", (int64_t) item->position);
    json_add_int(json, "positionInLocalQueue", (int64_t) item->local_position);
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
    struct listing listing = listing_create(view);
    list_lines(&listing);
    json_free(view->json);
    view->json = json_new_object();
    json_add_string(view->json, "kind", "PendingWorkloadsSummary");
    json_add_string(view->json, "apiVersion", view_parameter(view, "apiVersion"));
    json_add_object(view->json, "metadata");
    for (size_t i = view->offset; i < listing.items.n && view_page_has(view, i); i++) {
        view_print_item(view, encode_pending_workload(&listing.items.items[i]));
    }
    view_end_items(view);
    listing_destroy(&listing);
}
