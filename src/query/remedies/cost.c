#include "cost.h"

#include "control/provisioning/describe.h"
#include "usher/sched/inventory.h"

#define MAX_NAMES 3
#define MAX_QUEUES 3

static bool
is_evicted(const struct workload_record *record)
{
    return record_admission(record) && sched_workload(record->entry)->evicted;
}

static row_vec
list_own_queue(const struct view *view, const struct workload_record *record)
{
    row_vec rows = {0};
    if (record->entry && inventory_pending_queue(record->entry)) {
        rows_add_pending(view->control, inventory_pending_queue(record->entry), &rows);
    }
    return rows;
}

void
cost_note_evicted(struct remedy *base)
{
    RECORDS_FOR_EACH (other, base->record->records) {
        if (is_evicted(other)) {
            table_put(&base->search->evicted, NULL, other, other);
        }
    }
}

void
cost_note_order(struct remedy *base)
{
    struct remedy_search *search = base->search;
    row_vec rows = list_own_queue(base->view, base->record);
    table_destroy(&search->ahead);
    for (size_t i = 0; i < rows.n && rows.items[i].record != base->record; i++) {
        table_put(&search->ahead, NULL, rows.items[i].record, rows.items[i].record);
    }
    search->cluster_queue = record_cluster_queue_name(base->record);
    VEC_DESTROY(&rows);
}

record_vec
cost_find_passed(const struct remedy *remedy)
{
    const struct remedy_search *search = remedy->search;
    record_vec passed = {0};
    if (remedy->order == ORDER_KEPT) {
        return passed;
    }
    bool moved = record_cluster_queue_name(remedy->record) != search->cluster_queue;
    bool is_behind = false;
    row_vec rows = list_own_queue(remedy->view, remedy->record);
    VEC_FOR_EACH (row, &rows) {
        bool was_ahead = moved || table_find(&search->ahead, NULL, row->record);
        if (was_ahead && (is_behind || remedy->order == ORDER_IGNORED)) {
            VEC_PUSH(&passed, (struct workload_record *) row->record);
        }
        is_behind |= row->record == remedy->record;
    }
    VEC_DESTROY(&rows);
    return passed;
}

static void
add_name(const struct remedy *remedy, const struct workload_record *record, struct buf *text)
{
    const struct job *job = record->owner->job;
    job = record_serving_owner(record) ? record_serving_owner(record) : job;
    buf_separate(text, ", ");
    if (record->namespace != remedy->record->namespace) {
        buf_printf(text, "%s/", record->namespace);
    }
    buf_add_string(text, job ? job->meta.name : record->name);
}

/* Appends a few names that are in scope, and counts the rest by ClusterQueue.  For example: "3
 * running jobs: tune, and 2 in ClusterQueue speech". */
static void
add_jobs(const struct remedy *remedy, const record_vec *jobs, const char *adjective,
         struct buf *text)
{
    struct buf list = {0};
    struct count {
        atom_t queue;
        size_t n;
    };
    VEC(struct count) counts = {0};
    size_t n_named = 0, n_elsewhere = 0;
    VEC_FOR_EACH (job, jobs) {
        atom_t queue = record_cluster_queue_name(*job);
        struct count *count = VEC_FIND(&counts, queue, queue);
        if (n_named < MAX_NAMES && view_may_show(remedy->view, (*job)->namespace)) {
            add_name(remedy, *job, &list);
            n_named++;
        } else if (count) {
            count->n++;
        } else if (counts.n < MAX_QUEUES) {
            VEC_PUSH(&counts, (struct count){queue, 1});
        } else {
            n_elsewhere++;
        }
    }
    VEC_FOR_EACH (count, &counts) {
        buf_separate(&list, ", ");
        buf_printf(&list, "%zu%s in ClusterQueue %s", count->n, n_named ? " more" : "",
                   str_or(count->queue, "(none)"));
    }
    if (n_elsewhere) {
        buf_printf(&list, ", %zu in other queues", n_elsewhere);
    }
    buf_printf(text, "%zu %s job%s (%s)", jobs->n, adjective, jobs->n == 1 ? "" : "s", list.data);
    buf_destroy(&list);
    VEC_DESTROY(&counts);
}

static void
add_sentence(const struct remedy *remedy, const char *verb, const record_vec *jobs,
             const char *adjective, const char *end, struct buf *text)
{
    if (jobs->n) {
        buf_separate(text, " ");
        buf_printf(text, "That %s ", verb);
        add_jobs(remedy, jobs, adjective, text);
        buf_printf(text, "%s.", end);
    }
}

static usec_t
longest_grace_period(const record_vec *jobs)
{
    usec_t longest = 0;
    VEC_FOR_EACH (job, jobs) {
        longest = MAX(longest, pod_sets_grace_period(record_pod_sets(*job)));
    }
    return longest;
}

cJSON *
cost_describe(const struct remedy *remedy, const record_vec *stopped, const record_vec *passed)
{
    /* A change for the workload's sake can also let another workload preempt. */
    record_vec victims = {0}, overtaken = {0}, deactivated = {0};
    VEC_APPEND(&victims, stopped);
    RECORDS_FOR_EACH (other, remedy->record->records) {
        if (is_evicted(other) && !table_find(&remedy->search->evicted, NULL, other)) {
            VEC_PUSH(&victims, other);
        }
    }
    VEC_FOR_EACH (other, passed) {
        if (!record_admission(*other)) {
            VEC_PUSH(&overtaken, *other);
        }
    }
    if (remedy->stopped) {
        VEC_PUSH(&deactivated, remedy->stopped);
    }

    struct buf text = {0};
    add_sentence(remedy, "preempts", &victims, "running", ", whose work so far is lost", &text);
    bool stops_running = remedy->stopped && record_holds_quota(remedy->stopped);
    add_sentence(remedy, "takes", &deactivated, stops_running ? "running" : "waiting",
                 " out of the queue, until someone activates it again", &text);
    add_sentence(remedy, "overtakes", &overtaken, "waiting", "", &text);
    usec_t grace =
        MAX(longest_grace_period(stopped), stops_running ? longest_grace_period(&deactivated) : 0);
    if (grace) {
        buf_printf(&text, " The start waits for pods to stop, which may take %s.",
                   usec_format_duration(grace).text);
    }
    cJSON *json = json_new_object();
    if (victims.n) {
        json_add_int(json, "preempts", (int64_t) victims.n);
    }
    if (overtaken.n) {
        json_add_int(json, "overtakes", (int64_t) overtaken.n);
    }
    json_add_string(json, "cost", text.data);
    const struct admission *admission = remedy->record->assumed->admission;
    if (admission && provisioning_is_awaited(remedy->record, admission, true)) {
        json_add_bool(json, "awaitsNodes", true);
    }
    return json;
}

static int
harm_of(const cJSON *remedy)
{
    bool stops =
        json_get(remedy, "preempts") || str_equal(json_string(remedy, "type"), "DeactivateOther");
    return stops ? 2 : json_get(remedy, "cost") ? 1 : 0;
}

void
cost_sort_remedies(cJSON *answer)
{
    cJSON *sorted = json_new_array();
    for (int harm = 0; harm <= 2; harm++) {
        JSON_FOR_EACH (remedy, json_get(answer, "remedies")) {
            json_add(sorted, NULL, harm_of(remedy) == harm ? json_copy(remedy) : NULL);
        }
    }
    json_set(answer, "remedies", sorted);
}
