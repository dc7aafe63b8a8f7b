#include "queue_stats.h"

#include "control/quota/lingering.h"
#include "usher/base/clock.h"

static struct queue_stats *
add_stats(struct all_queue_stats *all, struct control *control, struct subject subject)
{
    static const enum history_kind history_kinds[] = {
        [SUBJECT_CLUSTER_QUEUE] = HISTORY_CLUSTER_QUEUE,
        [SUBJECT_LOCAL_QUEUE] = HISTORY_LOCAL_QUEUE,
        [SUBJECT_COHORT] = HISTORY_COHORT,
    };
    struct queue_stats *stats = xcalloc(1, sizeof *stats);
    stats->subject = subject;
    struct history_subject past = {history_kinds[subject.kind], subject.namespace, subject.name};
    stats->has_history = sched_history_figures(control->sched, &past, &stats->history);
    table_put(&all->entries[subject.kind], subject.namespace, subject.name, stats);
    return stats;
}

static void
add_request(struct queue_stats *queue, atom_t resource, int64_t amount)
{
    VEC_FOR_EACH (known, &queue->requested) {
        if (known->resource == resource) {
            known->value = amount_add(known->value, amount);
            return;
        }
    }
    VEC_PUSH(&queue->requested, (struct amount){resource, amount});
}

static void
add_quota_nodes(struct all_queue_stats *all, struct control *control)
{
    inventory_quota_nodes(control->sched, &all->nodes);
    VEC_FOR_EACH (node, &all->nodes) {
        enum subject_kind kind = node->is_queue ? SUBJECT_CLUSTER_QUEUE : SUBJECT_COHORT;
        struct queue_stats *stats =
            add_stats(all, control, (struct subject){kind, NULL, node->name});
        stats->node = node;
        if (node->is_queue) {
            stats->object = store_get(control->cache.cluster_queues, NULL, node->name);
            VEC_FOR_EACH (pair, &node->pairs) {
                add_request(stats, pair->resource, 0);
            }
        }
    }
}

static void
add_local_queues(struct all_queue_stats *all, struct control *control)
{
    TABLE_FOR_EACH (const struct local_queue, queue, &control->cache.local_queues->objects) {
        if (subject_is_selected(control->runtime.config, queue)) {
            const struct meta *meta = &queue->meta;
            struct queue_stats *stats = add_stats(
                all, control, (struct subject){SUBJECT_LOCAL_QUEUE, meta->namespace, meta->name});
            stats->object = meta;
            sched_local_queue_status(control->sched, meta->namespace, meta->name, &stats->local);
        }
    }
}

static void
count_waiting(struct queue_stats *queue, const struct workload_record *record, usec_t now)
{
    if (!queue) {
        return;
    }
    const struct sched_workload *scheduled = sched_workload(record->entry);
    bool inadmissible = inventory_is_inadmissible(record->entry);
    queue->n_inadmissible += inadmissible;
    queue->n_active += !inadmissible;
    usec_t since = record->workload ? workload_waits_since(record->workload) : scheduled->queued_at;
    queue->longest_wait = MAX(queue->longest_wait, now - since);
    if (queue->node && scheduled->demand) {
        VEC_FOR_EACH (pods, scheduled->demand) {
            VEC_FOR_EACH (each, &pods->quota) {
                add_request(queue, each->resource, amount_multiply(each->value, pods->count));
            }
        }
    }
}

static void
count_lingering(struct queue_stats *queue, struct lingering_counts counts)
{
    if (queue) {
        queue->n_stuck_pods += (size_t) counts.stuck;
        queue->n_leftover_pods += (size_t) counts.leftover;
    }
}

static void
count_record(struct all_queue_stats *all, const struct workload_record *record, usec_t now)
{
    const struct table *cluster_queues = &all->entries[SUBJECT_CLUSTER_QUEUE];
    struct queue_stats *local = table_find(&all->entries[SUBJECT_LOCAL_QUEUE], record->namespace,
                                           record_queue_name(record));
    if (record->entry && sched_workload(record->entry)->admission) {
        struct lingering_counts counts = lingering_count(record);
        count_lingering(table_find(cluster_queues, NULL, record_cluster_queue_name(record)),
                        counts);
        count_lingering(local, counts);
    }
    if (record->entry && !sched_workload(record->entry)->admission) {
        count_waiting(table_find(cluster_queues, NULL, inventory_pending_queue(record->entry)),
                      record, now);
        count_waiting(local, record, now);
    } else if (record_condition(record, WORKLOAD_FINISHED)) {
        struct queue_stats *cluster =
            table_find(cluster_queues, NULL, record_cluster_queue_name(record));
        if (cluster) {
            cluster->n_finished++;
        }
        if (local) {
            local->n_finished++;
        }
    }
}

void
queue_stats_collect(struct all_queue_stats *all, struct control *control)
{
    add_quota_nodes(all, control);
    add_local_queues(all, control);
    usec_t now = clock_wall();
    RECORDS_FOR_EACH (record, &control->records) {
        count_record(all, record, now);
    }
}

void
queue_stats_destroy(struct all_queue_stats *all)
{
    for (size_t kind = 0; kind < N_SUBJECT_KINDS; kind++) {
        TABLE_FOR_EACH (struct queue_stats, stats, &all->entries[kind]) {
            sched_queue_status_destroy(&stats->local);
            VEC_DESTROY(&stats->requested);
            free(stats);
        }
        table_destroy(&all->entries[kind]);
    }
    inventory_quota_nodes_destroy(&all->nodes);
}
