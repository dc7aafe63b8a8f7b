/* Starts an admitted job.  One patch unsuspends it, and adds its flavors' selectors and tolerations
 * to its templates.  The patch tests the job's generation, so it can safely be repeated. */
#include "control/report/job_events.h"
#include "steps.h"

static bool
compose_unsuspend(struct workload_record *record, struct kube_request *request)
{
    const struct job *job = record->owner->job;
    if (record_missing_flavor(record)) {
        job_warning(record, "FailedStart", "ResourceFlavor %s doesn't exist",
                    record_missing_flavor(record));
        return false;
    }
    struct job_patch start = {0};
    char *conflict =
        job_start_patch(job, record->workload, &record->records->cache->flavors->objects, &start);
    if (conflict) {
        atom_set(&assumed_edit(record)->start_failure, conflict);
        assumed_edit(record)->unacknowledged_generation = 0;
        free(conflict);
        return false;
    }
    if (!start.subresource) {
        assumed_edit(record)->unacknowledged_generation = job->meta.generation;
    }
    /* Noted now, because the watch may report the start before the reply, and end 'release'. */
    record->owner->resuming = record->release != NULL;
    step_patch_job(record, job, &start, request);
    return true;
}

static bool
finish_unsuspend(struct workload_record *record, const struct kube_reply *reply)
{
    /* A failed test looks like an invalid patch, and may mean that an earlier try landed. */
    record->owner->refetch = kube_reply_is_refusal(reply) && record_start_is_unacknowledged(record);
    if (!step_took_effect(record, reply)) {
        return false;
    }
    bool runs = record->owner->job && !record->owner->job->suspended;
    if (runs && record->owner->resuming) {
        job_warning(record, "Resumed",
                    "Somebody suspended the job while it held quota, so it was started again. "
                    "To pause it, set the annotation usher/hold, or use kubectl usher hold");
    } else if (runs) {
        job_event(record, EVENT_ROUTINE, "Started", "Admitted by clusterQueue %s",
                  str_or(record_cluster_queue_name(record), ""));
    }
    return true;
}

const struct step step_unsuspend_job = {"start the job", true, compose_unsuspend, finish_unsuspend};
