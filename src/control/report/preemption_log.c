#include "preemption_log.h"

#include "past_eviction.h"
#include "record_summary.h"

static struct preemption_party
read_party(void *owner, const cJSON *reference)
{
    return (struct preemption_party){rc_atom(owner, json_string(reference, "namespace")),
                                     rc_atom(owner, json_string(reference, "localQueue")),
                                     rc_atom(owner, json_string(reference, "clusterQueue"))};
}

static const struct logged_preemption *
make_entry(const struct workload_record *record, cJSON *eviction)
{
    cJSON *victim = json_set(eviction, "victim", record_reference(record));
    const char *charged = json_string(eviction, "clusterQueue");
    if (charged) {
        json_set_string(victim, "clusterQueue", charged); /* It may have moved since. */
    }
    struct logged_preemption *entry = rc_new(sizeof *entry);
    entry->time = json_time(eviction, "time");
    entry->victim = read_party(entry, victim);
    entry->preemptor = read_party(entry, json_get(eviction, "preemptor"));
    entry->json = rc_adopt_string(entry, json_to_string(eviction));
    return entry;
}

/* Takes 'entry'.  A list of Workloads brings their preemptions in any order. */
static void
insert(struct preemption_log *log, const struct logged_preemption *entry)
{
    size_t index = log->entries.n;
    while (index && log->entries.items[index - 1]->time > entry->time) {
        index--;
    }
    VEC_INSERT(&log->entries, index, entry);
    if (log->entries.n > PREEMPTION_LOG_SIZE) {
        rc_unref(log->entries.items[0]);
        VEC_REMOVE(&log->entries, 0);
    }
}

/* The count may wrap around, since only a change in it matters. */
static uint16_t
count_preemptions(const struct workload *workload)
{
    int64_t count = 0;
    VEC_FOR_EACH (counted, &workload->extras->evictions) {
        count += str_equal(counted->reason, EVICTION_PREEMPTED) ? counted->count : 0;
    }
    return (uint16_t) count;
}

void
preemption_log_observe(struct preemption_log *log, struct workload_record *record)
{
    uint16_t count = record->workload ? count_preemptions(record->workload) : 0;
    cJSON *eviction = count && count != record->n_preemptions ? past_eviction_read(record) : NULL;
    record->n_preemptions = count;
    if (str_equal(json_string(eviction, "reason"), EVICTION_PREEMPTED)) {
        insert(log, make_entry(record, eviction));
    }
    json_free(eviction);
}

void
preemption_log_destroy(struct preemption_log *log)
{
    VEC_DESTROY_WITH(&log->entries, rc_unref);
}
