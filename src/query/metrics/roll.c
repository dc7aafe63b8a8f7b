#include "roll.h"

#include "control/quota/lingering.h"
#include "usher/base/clock.h"

static struct roll_entry *
enrol(struct roll *roll, struct control *control, struct subject subject)
{
    static const enum history_kind history_kinds[] = {
        [SUBJECT_CLUSTER_QUEUE] = HISTORY_CLUSTER_QUEUE,
        [SUBJECT_LOCAL_QUEUE] = HISTORY_LOCAL_QUEUE,
        [SUBJECT_COHORT] = HISTORY_COHORT,
    };
    struct roll_entry *entry = xcalloc(1, sizeof *entry);
    entry->subject = subject;
    struct history_subject past = {history_kinds[subject.kind], subject.namespace, subject.name};
    entry->has_standing = sched_history_figures(control->sched, &past, &entry->standing);
    table_put(&roll->entries[subject.kind], subject.namespace, subject.name, entry);
    return entry;
}

static void
add_request(struct roll_entry *queue, atom_t resource, int64_t amount)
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
enrol_members(struct roll *roll, struct control *control)
{
    inventory_quota_nodes(control->sched, &roll->members);
    VEC_FOR_EACH (member, &roll->members) {
        enum subject_kind kind = member->is_queue ? SUBJECT_CLUSTER_QUEUE : SUBJECT_COHORT;
        struct roll_entry *entry = enrol(roll, control, (struct subject){kind, NULL, member->name});
        entry->member = member;
        if (member->is_queue) {
            entry->object = store_get(control->cache.cluster_queues, NULL, member->name);
            VEC_FOR_EACH (pair, &member->pairs) {
                add_request(entry, pair->resource, 0);
            }
        }
    }
}

static void
enrol_local_queues(struct roll *roll, struct control *control)
{
    TABLE_FOR_EACH (const struct local_queue, queue, &control->cache.local_queues->objects) {
        if (subject_is_selected(control->runtime.config, queue)) {
            const struct meta *meta = &queue->meta;
            struct roll_entry *entry = enrol(
                roll, control, (struct subject){SUBJECT_LOCAL_QUEUE, meta->namespace, meta->name});
            entry->object = meta;
            sched_local_queue_status(control->sched, meta->namespace, meta->name, &entry->local);
        }
    }
}

static void
count_waiting(struct roll_entry *queue, const struct workload_record *record, usec_t now)
{
    if (!queue) {
        return;
    }
    const struct sched_workload *facts = sched_workload(record->entry);
    bool inadmissible = inventory_is_inadmissible(record->entry);
    queue->n_inadmissible += inadmissible;
    queue->n_active += !inadmissible;
    usec_t since = record->workload ? workload_waits_since(record->workload) : facts->queued_at;
    queue->longest_wait = MAX(queue->longest_wait, now - since);
    if (queue->member && facts->demand) {
        VEC_FOR_EACH (pods, facts->demand) {
            VEC_FOR_EACH (each, &pods->quota) {
                add_request(queue, each->resource, amount_multiply(each->value, pods->count));
            }
        }
    }
}

static void
count_lingering(struct roll_entry *queue, struct lingering_counts counts)
{
    if (queue) {
        queue->n_stuck_pods += (size_t) counts.stuck;
        queue->n_leftover_pods += (size_t) counts.leftover;
    }
}

static void
count_record(struct roll *roll, const struct workload_record *record, usec_t now)
{
    const struct table *cluster_queues = &roll->entries[SUBJECT_CLUSTER_QUEUE];
    struct roll_entry *local = table_find(&roll->entries[SUBJECT_LOCAL_QUEUE], record->namespace,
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
        struct roll_entry *cluster =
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
roll_take(struct roll *roll, struct control *control)
{
    enrol_members(roll, control);
    enrol_local_queues(roll, control);
    usec_t now = clock_wall();
    RECORDS_FOR_EACH (record, &control->records) {
        count_record(roll, record, now);
    }
}

void
roll_destroy(struct roll *roll)
{
    for (size_t kind = 0; kind < N_SUBJECT_KINDS; kind++) {
        TABLE_FOR_EACH (struct roll_entry, entry, &roll->entries[kind]) {
            sched_queue_status_destroy(&entry->local);
            VEC_DESTROY(&entry->requested);
            free(entry);
        }
        table_destroy(&roll->entries[kind]);
    }
    inventory_quota_nodes_destroy(&roll->members);
}
