#include "state_counts.h"

#include "usher/sched/inventory.h"

void
find_cohorts_above(const struct control *control, atom_t cluster_queue, struct table *above)
{
    const struct cluster_queue *queue =
        store_get(control->cache.cluster_queues, NULL, cluster_queue);
    atom_t name = queue ? queue->member.parent : NULL;
    while (name && !table_put(above, NULL, name, name)) {
        const struct cohort *cohort = store_get(control->cache.cohorts, NULL, name);
        name = cohort ? cohort->member.parent : NULL;
    }
}

static struct state_counts *
counts_of(struct table *table, atom_t namespace, atom_t name)
{
    struct state_counts *counts = table_find(table, namespace, name);
    if (!counts) {
        counts = xcalloc(1, sizeof *counts);
        table_put(table, namespace, name, counts);
    }
    return counts;
}

static void
count_record(struct state_census *census, const struct view *view,
             const struct workload_record *record)
{
    enum record_state state = record_state(record);
    const struct admission *admission = record_admission(record);
    atom_t queue = admission       ? admission->cluster_queue
                   : record->entry ? inventory_pending_queue(record->entry)
                                   : NULL;
    if (state == RECORD_FINISHED || (!queue && !view_may_show(view, record->namespace))) {
        return;
    }
    queue = queue ? queue : record_cluster_queue_name(record);
    atom_t local_queue = record_queue_name(record);
    counts_of(&census->cluster_queues, NULL, queue)->n[state]++;
    if (view->cluster_queue && queue != view->cluster_queue) {
        return;
    }
    counts_of(&census->local_queues, record->namespace, local_queue)->n[state]++;
    if ((!view->namespace && !view->local_queue && !view->user && !view->sweep) ||
        view_wants_record(view, record)) {
        census->all.n[state]++;
    }
}

static void
add_to_cohorts(struct state_census *census, const struct control *control, atom_t cluster_queue)
{
    const struct state_counts *counts = counts_of(&census->cluster_queues, NULL, cluster_queue);
    struct table above = {0};
    find_cohorts_above(control, cluster_queue, &above);
    TABLE_FOR_EACH (const char, cohort, &above) {
        struct state_counts *total = counts_of(&census->cohorts, NULL, cohort);
        for (size_t state = 0; state < ARRAY_SIZE(total->n); state++) {
            total->n[state] += counts->n[state];
        }
    }
    table_destroy(&above);
}

void
state_census_init(struct state_census *census, const struct view *view)
{
    *census = (struct state_census){0};
    RECORDS_FOR_EACH (record, &view->control->records) {
        count_record(census, view, record);
    }
    TABLE_FOR_EACH (const struct meta, queue, &view->control->cache.cluster_queues->objects) {
        add_to_cohorts(census, view->control, queue->name);
    }
}

void
state_census_destroy(struct state_census *census)
{
    TABLE_DESTROY_WITH(&census->local_queues, free);
    TABLE_DESTROY_WITH(&census->cluster_queues, free);
    TABLE_DESTROY_WITH(&census->cohorts, free);
}

void
state_counts_add(cJSON *json, const struct state_counts *counts)
{
    cJSON *states = json_add_object(json, "states");
    for (enum record_state state = 0; counts && state < RECORD_FINISHED; state++) {
        if (counts->n[state]) {
            json_add_int(states, record_state_name(state), (int64_t) counts->n[state]);
        }
    }
}
