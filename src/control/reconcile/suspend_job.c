/* Stops a job that may not run.  The first patch suspends it.  Once quota/release.h allows, another
 * takes out of its templates what the start added. */
#include "control/report/job_events.h"
#include "steps.h"

static const char *
stop_cause(const struct workload_record *record)
{
    const struct condition *evicted = record_condition(record, WORKLOAD_EVICTED);
    if (!record->workload) {
        return "The job has no Workload";
    }
    if (record_workload_is_deleted(record)) {
        return "Workload is deleted";
    }
    if (record->workload->admission && evicted) {
        return str_or(evicted->message, "");
    }
    return record->workload->admission && record_is_outdated(record)
               ? "The job no longer matches its Workload"
               : "Not admitted by cluster queue";
}

static bool
compose_suspend(struct workload_record *record, struct kube_request *request)
{
    struct job_patch stop = {0};
    job_stop_patch(record->owner->job, record->workload ? record->workload->pod_sets : NULL, &stop);
    step_patch_job(record, record->owner->job, &stop, request);
    return true;
}

static bool
finish_suspend(struct workload_record *record, const struct kube_reply *reply)
{
    if (!step_took_effect(record, reply)) {
        return false;
    }
    if (!((const struct job *) record->basis)->suspended) {
        job_event(record, EVENT_NOTABLE, "Stopped", "%s", stop_cause(record));
    }
    return true;
}

static bool
compose_force_stop(struct workload_record *record, struct kube_request *request)
{
    struct job_patch stop;
    job_force_stop_patch(record->owner->job, &stop);
    step_patch_job(record, record->owner->job, &stop, request);
    return true;
}

const struct step step_suspend_job = {"stop the job", true, compose_suspend, finish_suspend};
const struct step step_force_stop = {"make the job's controller stop it", true, compose_force_stop,
                                     step_took_effect};
