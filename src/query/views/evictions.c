#include "evictions.h"

#include "control/report/past_eviction.h"
#include "renderers.h"
#include "usher/model/eviction_words.h"

/* Adds what both views show of 'eviction', which is as from past_eviction_read(). */
static void
add_eviction(const struct view *view, cJSON *json, const cJSON *eviction)
{
    const cJSON *preemptor = json_get(eviction, "preemptor");
    json_copy_member(json, "time", eviction);
    view_add_message(view, json, "message",
                     preemptor ? preemption_cause_words(json_string(eviction, "cause"))
                               : str_or(json_string(eviction, "message"), ""));
    json_copy_member(json, "ranSeconds", eviction);
    json_copy_member(json, "lost", eviction);
    if (preemptor) {
        row_add_scoped(view, json, "preemptor", preemptor);
    }
}

static void
increase(cJSON *object, const char *key, int64_t amount)
{
    int64_t sum = json_int(json_member(object, key), "", 0) + amount;
    json_set(object, key, json_add_int(NULL, NULL, sum));
}

/* Returns the stored counts, by the reason that the condition Evicted had.  Accepts NULL. */
static cJSON *
count_evictions(const struct workload *workload)
{
    cJSON *counts = json_new_object();
    for (size_t i = 0; workload && i < workload->extras->evictions.n; i++) {
        const struct eviction_count *counted = &workload->extras->evictions.items[i];
        char *reason = eviction_reason(&(struct eviction){counted->reason, counted->cause, NULL});
        increase(counts, reason, counted->count);
        free(reason);
    }
    return counts;
}

void
evictions_add_last(struct view *view, const struct workload_record *record)
{
    cJSON *assumed = past_eviction_assumed(record, view->now);
    cJSON *eviction = assumed ? assumed : past_eviction_read(record);
    if (!eviction) {
        return;
    }
    const char *reason = json_string(eviction, "reason");
    cJSON *counts = count_evictions(record->workload);
    if (assumed || !json_member(counts, reason)) {
        increase(counts, reason, 1);
    }

    cJSON *json = json_add_object(view->json, "lastEviction");
    json_add_string(json, "reason", reason);
    json_copy_member(json, "cause", eviction);
    add_eviction(view, json, eviction);
    json_copy_member(json, "pods", eviction);
    json_add_int(json, "count", json_int(json_member(counts, reason), "", 0));
    json_add(json, "counts", counts);
    json_free(eviction);
}

static void
add_preemption(const struct view *view, cJSON *page, const struct logged_preemption *entry)
{
    cJSON *eviction = json_parse_string(entry->json), *json = json_add_object(page, NULL);
    json_add_string(json, "reason", str_or(json_string(eviction, "cause"), EVICTION_PREEMPTED));
    add_eviction(view, json, eviction);
    row_add_scoped(view, json, "victim", json_get(eviction, "victim"));
    json_free(eviction);
}

/* Counts a preemption under the ClusterQueue of its victim. */
static void
count_other(cJSON *others, const struct logged_preemption *entry)
{
    const char *queue = str_or(entry->victim.cluster_queue, "");
    cJSON *json = (cJSON *) json_find(others, "clusterQueue", queue);
    if (!json) {
        json = json_add_object(others, NULL);
        json_add_string(json, "clusterQueue", queue);
    }
    increase(json, "count", 1);
}

void
render_preemptions(struct view *view)
{
    const struct preemption_log *log = &view->control->reconciler.preemption_log;
    cJSON *others = json_add_array(view->json, "others"), *page = view_add_page(view);
    size_t total = 0;
    for (size_t i = log->entries.n; i--;) {
        const struct logged_preemption *entry = log->entries.items[i];
        const struct preemption_party *a = &entry->victim, *b = &entry->preemptor;
        if (view->cluster_queue && a->cluster_queue != view->cluster_queue &&
            b->cluster_queue != view->cluster_queue) {
            continue;
        }
        if (view_wants(view, a->namespace, a->local_queue) ||
            view_wants(view, b->namespace, b->local_queue)) {
            if (view_page_has(view, total++)) {
                add_preemption(view, page, entry);
            }
        } else if (!view_may_show(view, a->namespace) && !view_may_show(view, b->namespace)) {
            count_other(others, entry);
        }
    }
    json_add_int(view->json, "total", (int64_t) total);
}
