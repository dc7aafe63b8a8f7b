#include "missed_outcomes.h"

#include "control/workload/record_queries.h"

#define TIME_LIMIT (3 * USEC_SECOND)

static enum job_outcome
outcome_of(const cJSON *event)
{
    static const char *const failures[] = {"BackoffLimitExceeded", "DeadlineExceeded",
                                           "PodFailurePolicy", "FailedIndexes",
                                           "MaxFailedIndexesExceeded"};
    const char *reason = str_or(json_string(event, "reason"), "");
    return !strcmp(reason, "Completed")                             ? JOB_SUCCEEDED
           : str_index(reason, failures, ARRAY_SIZE(failures)) >= 0 ? JOB_FAILED
                                                                    : JOB_UNFINISHED;
}

/* Lets the Workloads of 'namespace' go on, or all of them if that is NULL. */
static void
stop_waiting(struct missed_outcomes *missed, atom_t namespace)
{
    RECORDS_FOR_EACH (record, missed->records) {
        if (record->owner->awaits_outcome && (!namespace || record->namespace == namespace)) {
            record->owner->awaits_outcome = false;
            record_enqueue(record);
        }
    }
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    static const struct kube_resource events = {"", "v1", "events", "Event"};
    const struct missed_outcomes *missed = CONTAINER_OF(writer, struct missed_outcomes, writer);
    request->verb = KUBE_GET;
    kube_path(&events, missed->namespaces.items[missed->namespaces.n - 1], NULL, NULL,
              &request->path);
    kube_query(&request->path, "fieldSelector",
               "source=job-controller,reason!=SuccessfulCreate,reason!=SuccessfulDelete,"
               "reason!=Suspended,reason!=Resumed");
    return true;
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct missed_outcomes *missed = CONTAINER_OF(writer, struct missed_outcomes, writer);
    JSON_FOR_EACH (event, json_get(reply->body, "items")) {
        atom_t uid = atom_find(json_string(event, "involvedObject.uid"));
        struct job_record *owner = uid ? records_find_job(missed->records, uid) : NULL;
        if (owner && owner->awaits_outcome && outcome_of(event) != JOB_UNFINISHED) {
            owner->missed_outcome = (uint8_t) outcome_of(event);
        }
    }
    atom_t namespace = missed->namespaces.items[--missed->namespaces.n];
    stop_waiting(missed, namespace);
    atom_unref(namespace);
    if (missed->namespaces.n) {
        kube_writer_queue(missed->records->runtime->client, writer, KUBE_URGENT);
    } else {
        missed_outcomes_destroy(missed);
    }
}

static void
on_deadline(struct timer *timer)
{
    struct missed_outcomes *missed = CONTAINER_OF(timer, struct missed_outcomes, deadline);
    missed_outcomes_destroy(missed);
    stop_waiting(missed, NULL);
}

static bool
has_missed_its_job(const struct workload_record *record)
{
    return record_holds_quota(record) && record->workload->meta.deleting && !record->owner->job &&
           record->owner->uid && !record->owner->missed_outcome &&
           str_equal(record->workload->owner.api_version, "batch/v1");
}

void
missed_outcomes_look_up(struct missed_outcomes *missed)
{
    static const struct kube_writer_ops ops = {compose, finish};
    if (missed->namespaces.n) {
        return;
    }
    RECORDS_FOR_EACH (record, missed->records) {
        if (has_missed_its_job(record)) {
            record->owner->awaits_outcome = true;
            if (!ATOMS_CONTAIN(&missed->namespaces, record->namespace)) {
                VEC_PUSH(&missed->namespaces, atom_ref(record->namespace));
            }
        }
    }
    if (missed->namespaces.n) {
        missed->writer.ops = &ops;
        missed->deadline.fire = on_deadline;
        kube_writer_queue(missed->records->runtime->client, &missed->writer, KUBE_URGENT);
        timer_start(missed->records->runtime->loop, &missed->deadline, TIME_LIMIT);
    }
}

void
missed_outcomes_destroy(struct missed_outcomes *missed)
{
    kube_writer_cancel(missed->records->runtime->client, &missed->writer);
    timer_cancel(missed->records->runtime->loop, &missed->deadline);
    VEC_DESTROY_WITH(&missed->namespaces, atom_unref);
}
