#include "pairing.h"

#include "control/dependencies/dependencies.h"
#include "control/job_history/job_history.h"
#include "control/pods/creation_failures.h"
#include "control/quota/release.h"
#include "control/report/job_events.h"
#include "control/top/top_requests.h"
#include "evict.h"
#include "late_admission.h"
#include "queue_job.h"
#include "sched_sync.h"
#include "usher/base/clock.h"
#include "workload_spec.h"

struct workload_record *
pairing_ensure(struct pairing *pairing, atom_t namespace, atom_t name)
{
    struct workload_record *record = records_find(pairing->records, namespace, name);
    if (!record) {
        record = record_alloc(pairing->records, namespace, name);
        record->assumed = &assumed_nothing;
        record->pods = table_find(&pairing->groups->pod_index->by_workload, namespace, name);
    }
    return record;
}

static void
destroy(struct pairing *pairing, struct workload_record *record)
{
    creation_failures_observe(record, false);
    dependencies_forget(record);
    top_requests_forget(record);
    release_destroy(record);
    sched_sync_remove(record);
    assumed_clear(record);
    pod_groups_enqueue(pairing->groups, record->namespace, record->name);
    record_free(record);
}

void
pairing_drop_job(struct workload_record *record)
{
    if (!record->workload) {
        sched_sync_remove(record); /* Views expect a job or a Workload behind every entry. */
    }
    release_destroy(record);
    record_join_job(record, NULL);
    workload_spec_set_draft(record, NULL);
    record_enqueue(record);
}

static void
drop_workload(struct pairing *pairing, struct workload_record *record)
{
    sched_sync_remove(record);
    assumed_clear(record);
    release_destroy(record);
    RC_SET(record->workload, NULL);
    record->workload_gone = false;
    record->history_revision = 0;
    record->queued_at = clock_stamp(); /* The job's next Workload goes to the back of the queue. */
    pod_groups_enqueue(pairing->groups, record->namespace, record->name);
}

bool
pairing_tidy(struct pairing *pairing, struct workload_record *record)
{
    if (kube_writer_in_flight(&record->writer)) {
        return true;
    }
    if (record->workload_gone && (!record_pods_will_end(record) ||
                                  (release_is_due(record) && !record_job_is_unstopped(record)))) {
        drop_workload(pairing, record);
    }
    if (!record->workload && !(record->owner->managed && record_job_is_live(record))) {
        runtime_wake(record_runtime(record)); /* Another job may be waiting for the name. */
        destroy(pairing, record);
        return false;
    }
    if (record->draft && record->workload && !record_is_outdated(record)) {
        workload_spec_set_draft(record, NULL);
    }
    return true;
}

static void
on_group_job(void *pairing, struct pod_group *group, const struct group_job *job)
{
    if (!job->job) {
        if (group_record(group)) {
            pairing_drop_job(group_record(group));
        }
        return;
    }
    struct workload_record *record = pairing_ensure(pairing, group->namespace, group->name);
    if (record->owner->uid) {
        record_join_job(record, NULL);
    }
    RC_SET(record->owner->job, job->job);
    record->owner->group = &group->summary;
    record->owner->managed = job->managed;
    record->owner->gone = false;
    free(record->draft);
    record->draft = job->draft ? json_to_string(job->draft) : NULL;
    if (!record->workload) {
        record->queued_at = job->queued_at;
    }
    record_wake(record);
}

/* Of two Workloads that name the same job, the one with quota gets the job. */
static void
pair_workload(struct pairing *pairing, struct workload_record *record)
{
    const struct cache *cache = pairing->records->cache;
    const struct owner_ref *named = &record->workload->owner;
    bool is_watched = job_watch_of_owner(cache, named);
    if (!named->uid || named->uid == record->owner->uid ||
        (!is_watched && !record->owner->job && !record->owner->uid)) {
        return;
    }
    const struct job *previous = record->owner->gone ? NULL : rc_ref(record->owner->job);
    pairing_drop_job(record);
    if (previous) {
        queue_job(pairing, previous, NULL);
        rc_unref(previous);
    }

    const struct job_record *owner = records_find_job(pairing->records, named->uid);
    struct workload_record *rival = owner ? job_record_newest(owner) : NULL;
    if (!is_watched || (rival && rival->workload &&
                        (rival->workload->admission || !record->workload->admission))) {
        return;
    }
    if (rival) {
        pairing_drop_job(rival);
    }
    record_join_job(record, named->uid);
    const struct job *job = job_watches_find_owner(cache, record->namespace, named);
    if (job) {
        queue_job(pairing, job, NULL);
    }
}

static void
update_workload(struct pairing *pairing, struct workload_record *record,
                const struct store_change *change)
{
    if (record->workload_gone) {
        drop_workload(pairing, record);
        if (record->owner->gone) {
            pairing_drop_job(record);
        }
    }
    RC_SET(record->workload, change->new);
    late_admission_observe(record, change->old);
    bool has_group = pod_groups_workload_changed(pairing->groups, record, change->json);
    bool names_job = job_watch_of_owner(pairing->records->cache, &record->workload->owner);
    if (has_group && names_job && record->owner->group) {
        pairing_drop_job(record);
    }
    if (!has_group || names_job || (record->owner->job && !record->owner->group)) {
        pair_workload(pairing, record);
    }
    assumed_observe(record, change->old);
    evict_if_deactivated(record);
    job_events_checks(record, change->old);
}

static void
on_workload(void *aux, const struct store_change *change)
{
    struct pairing *pairing = aux;
    struct workload_record *record =
        pairing_ensure(pairing, change->meta->namespace, change->meta->name);
    if (change->new) {
        update_workload(pairing, record, change);
    } else {
        record->workload_gone = true;
        job_history_observe_deletion(record);
        dependencies_observe(record);
        pod_groups_workload_changed(pairing->groups, record, NULL);
    }
    record_wake(record);
    counters_workload_changed(pairing->groups->counters, change);
}

void
pairing_init(struct pairing *pairing, struct pod_groups *groups)
{
    *pairing = (struct pairing){groups->records, .groups = groups};
    groups->job_changed = on_group_job;
    groups->aux = pairing;
    store_subscribe(groups->records->cache->workloads, on_workload, pairing);
    queue_jobs_subscribe(pairing);
}

void
pairing_destroy(struct pairing *pairing)
{
    RECORDS_FOR_EACH (record, pairing->records) {
        destroy(pairing, record);
    }
    table_destroy(&pairing->unpaired_jobs);
}
