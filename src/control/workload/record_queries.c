#include "record_queries.h"

#include "usher/jobs/job_patch.h"

atom_t
record_known_user(const struct workload_record *record)
{
    atom_t user = record->workload     ? record->workload->user
                  : record->owner->job ? record->owner->job->user
                                       : NULL;
    return str_equal(user, UNKNOWN_USER) ? NULL : user;
}

const char *
record_user(const struct workload_record *record)
{
    return str_or(record_known_user(record), UNKNOWN_USER);
}

const struct job_rules *
record_rules(const struct workload_record *record)
{
    const struct job *job = record->owner->managed ? record->owner->job : NULL;
    if (job && (job->rules || !(job->prebuilt_workload || job->meta.error))) {
        return job->rules;
    }
    return record->workload ? record->workload->extras->rules : NULL;
}

atom_t
record_queue_name(const struct workload_record *record)
{
    return record->workload     ? record->workload->queue_name
           : record->owner->job ? record->owner->job->queue_name
                                : NULL;
}

const struct local_queue *
record_local_queue(const struct workload_record *record)
{
    return store_get(record->records->cache->local_queues, record->namespace,
                     record_queue_name(record));
}

atom_t
record_cluster_queue_name(const struct workload_record *record)
{
    if (record->workload && record->workload->admission) {
        return record->workload->admission->cluster_queue;
    }
    const struct local_queue *queue = record_local_queue(record);
    return queue ? queue->cluster_queue : NULL;
}

const struct cluster_queue *
record_cluster_queue(const struct workload_record *record)
{
    return store_get(record->records->cache->cluster_queues, NULL,
                     record_cluster_queue_name(record));
}

const struct condition *
record_condition(const struct workload_record *record, const char *type)
{
    return record->workload ? condition_if_true(&record->workload->conditions, type) : NULL;
}

bool
record_job_is_live(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    return job && !record->owner->gone && !job->meta.deleting && job->outcome == JOB_UNFINISHED;
}

bool
record_job_is_unstopped(const struct workload_record *record)
{
    return record->owner->managed && record_job_is_live(record) &&
           !job_is_of_pods(record->owner->job) && !job_is_stopped(record->owner->job);
}

bool
record_kind_is_off(const struct workload_record *record)
{
    const struct owner_ref *owner =
        record->workload && !record->owner->job ? &record->workload->owner : NULL;
    if (!owner || !owner->api_version || !owner->kind) {
        return false;
    }
    const struct config *config = record_config(record);
    if (str_equal(owner->api_version, "v1") || str_equal(owner->api_version, "apps/v1")) {
        return record->workload->queued_at && !pods_are_queued(config);
    }
    char *name = config_framework_name(owner->api_version, owner->kind);
    /* Only Usher sets 'queued_at', so that shows a custom kind that was once configured. */
    bool is_ours = config_is_known_framework(name) || record->workload->queued_at;
    bool is_off = is_ours && !config_has_framework(config, name);
    free(name);
    return is_off;
}

bool
record_job_is_deleted(const struct workload_record *record)
{
    const struct workload *workload = record->workload;
    if (record->owner->job) {
        return record->owner->gone || record->owner->job->meta.deleting;
    }
    /* A deletion that orphans what the job owns takes the Workload's owner reference away.  A job
     * of a kind that is off cannot be seen, so the deletion of its Workload is the only sign. */
    return record->owner->gone || (workload && workload->job_uid && !workload->has_owners) ||
           (record_workload_is_deleted(record) && record_kind_is_off(record));
}

bool
record_job_is_over(const struct workload_record *record)
{
    return record_job_is_deleted(record) ||
           (record->owner->job && record->owner->job->outcome != JOB_UNFINISHED);
}

enum job_outcome
record_job_outcome(const struct workload_record *record)
{
    return record->owner->job ? record->owner->job->outcome : record->owner->missed_outcome;
}

bool
record_workload_is_deleted(const struct workload_record *record)
{
    return record->workload && (record->workload_gone || record->workload->meta.deleting);
}

bool
record_holds_quota(const struct workload_record *record)
{
    return record->workload && record->workload->admission &&
           !record_condition(record, WORKLOAD_FINISHED);
}

bool
record_pods_will_end(const struct workload_record *record)
{
    return record->owner->managed || record_job_is_over(record) || record_misses_job(record);
}

bool
record_misses_job(const struct workload_record *record)
{
    return record->workload && !record->owner->job && !record->owner->gone &&
           job_watch_of_owner(record->records->cache, &record->workload->owner);
}

bool
record_is_duplicate(const struct workload_record *record)
{
    return record_misses_job(record) && record->owner->uid != record->workload->owner.uid &&
           records_find_job(record->records, record->workload->owner.uid);
}

bool
record_awaits_adoption(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    return job && !record->workload->owner.uid && job->kind != &pod_group_kind;
}

atom_t
record_missing_flavor(const struct workload_record *record)
{
    VEC_FOR_EACH (assignment, &record->workload->admission->assignments) {
        VEC_FOR_EACH (grant, &assignment->grants) {
            if (!store_get(record->records->cache->flavors, NULL, grant->flavor)) {
                return str_or(grant->flavor, "");
            }
        }
    }
    return NULL;
}

bool
record_is_outdated(const struct workload_record *record)
{
    return record->workload && record->owner->managed && record_job_is_live(record) &&
           !job_matches(record->owner->job, record->workload);
}

bool
record_may_run(const struct workload_record *record)
{
    const struct workload *workload = record->workload;
    return workload && workload->admission && !record->workload_gone && !workload->meta.deleting &&
           record_condition(record, WORKLOAD_ADMITTED) &&
           !record_condition(record, WORKLOAD_EVICTED) &&
           !record_condition(record, WORKLOAD_FINISHED) && !record_is_outdated(record);
}

bool
record_is_handover_marker(const struct workload_record *record)
{
    const struct workload *workload = record->workload;
    return workload && record->namespace == record_config(record)->namespace && !workload->active &&
           !workload->has_owners && str_has_prefix(record->name, HANDOVER_MARKER_PREFIX);
}

const struct job_watch *
record_job_watch(const struct workload_record *record)
{
    const struct cache *cache = record->records->cache;
    const struct group_summary *group = record_group(record);
    const struct job_kind *serving =
        group->leader ? group->leader->serving_kind : group->owner_kind;
    if (serving) {
        return serving_watch(cache, serving);
    }
    return record->owner->job ? job_watch_of_kind(cache, record->owner->job->kind)
           : record->workload ? job_watch_of_owner(cache, &record->workload->owner)
                              : NULL;
}

const char *
record_list_error(const struct workload_record *record)
{
    const struct job_watch *watch = record_job_watch(record);
    return watch && watch->store ? cache_list_error(watch->store) : NULL;
}

const struct group_summary *
record_group(const struct workload_record *record)
{
    static const struct group_summary none;
    return record->owner->group ? record->owner->group : &none;
}

const struct job *
record_serving_owner(const struct workload_record *record)
{
    const struct group_summary *group = record_group(record);
    const struct serving_owner *owner =
        group->owner ? group->owner
                     : serving_watches_find_deployment(record->records->cache, group->leader);
    return owner ? &owner->job : NULL;
}

atom_t
record_job_name(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    if (job && job->kind == &pod_group_kind && record_serving_owner(record)) {
        return record_serving_owner(record)->meta.name;
    }
    return job ? job->meta.name
               : str_or(record->workload ? record->workload->owner.name : NULL, record->name);
}

const struct pod_sets *
record_pod_sets(const struct workload_record *record)
{
    return record->workload ? record->workload->pod_sets : record->owner->job->pod_sets;
}
