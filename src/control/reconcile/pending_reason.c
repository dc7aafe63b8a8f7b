#include "pending_reason.h"

#include "control/workload/time_limit.h"

#define FRONT_SIZE 10

static atom_t
gated_by(const struct workload_record *record)
{
    return record->owner->managed ? record->owner->job->gated_by
           : record->workload     ? record->workload->extras->gated_by
                                  : NULL;
}

const char *
pending_reason_obstacle(const struct workload_record *record, struct buf *message)
{
    const struct job *job = record->owner->job;
    if (record_group(record)->scaled_to_zero) {
        buf_add_string(message, ON_HOLD_MESSAGE);
        return ON_HOLD_REASON;
    }
    if (gated_by(record)) {
        buf_printf(message, "Admission is gated by: %s", gated_by(record));
        return "AdmissionGated";
    }
    if (record_list_error(record)) {
        buf_printf(message, "Usher cannot list the kind %s: %s",
                   record_job_watch(record)->kind->kind, record_list_error(record));
    } else if (record->refusal && !record->workload) {
        buf_printf(message, "Its Workload cannot be stored: %s", record->refusal);
    } else if (job && !record->owner->managed) {
        buf_printf(message, "%s %s has no queue label, or its namespace is not managed",
                   job->kind->kind, job->meta.name);
    } else if (job && job->meta.error) {
        const struct job *named = record_serving_owner(record);
        named = named && named->meta.error ? named : job;
        buf_printf(message, "%s %s: %s", named->kind->kind, named->meta.name, job->meta.error);
    } else if (record->workload && record->workload->meta.error) {
        buf_add_string(message, record->workload->meta.error);
    } else if (record->workload && record_kind_is_off(record)) {
        buf_printf(message, "Usher does not queue the kind %s here", record->workload->owner.kind);
    } else if (!time_limit_is_excessive(record, message)) {
        return NULL;
    }
    return "Inadmissible";
}

static void
show_requests(struct status_edit *edit)
{
    cJSON *array = json_new_array();
    VEC_FOR_EACH (pods, sched_workload(edit->record->entry)->demand) {
        cJSON *json = json_add_object(array, NULL);
        json_add_string(json, "name", pods->name);
        cJSON *resources = json_add_object(json, "resources");
        VEC_FOR_EACH (amount, &pods->quota) {
            int64_t total = amount_multiply(amount->value, pods->count);
            json_add_string(resources, amount->resource,
                            amount_format(amount->resource, total).text);
        }
    }
    patch_set(&edit->patch, "status", "resourceRequests", array);
}

/* Appends why the Workload waits.  If the scheduler says why, 'why' gets that as data too. */
static const char *
find_reason(const struct status_edit *edit, struct wait_reason *why, struct buf *message)
{
    const struct workload_record *record = edit->record;
    const struct condition *evicted = conditions_if_true(&edit->conditions, WORKLOAD_EVICTED);
    const char *history = evicted ? str_or(evicted->message, "") : "";
    if (!edit->workload->active) {
        buf_add_string(message, history);
        return "Pending";
    }
    if (edit->requeue_at) {
        buf_add_string(message, history);
        buf_separate(message, ". ");
        buf_printf(message, "It queues again at %s", usec_format(edit->requeue_at).text);
        return "Pending";
    }
    const char *reason = pending_reason_obstacle(record, message);
    if (reason || !record->entry) {
        return reason;
    }
    sched_wait_reason(record->records->sched, record->entry, edit->now, why);
    return wait_reason_print(why, message);
}

void
pending_reason_update(struct status_edit *edit)
{
    struct buf message = {0};
    struct wait_reason why = {0};
    const char *reason = find_reason(edit, &why, &message);
    const struct condition *told = conditions_get(&edit->conditions, WORKLOAD_QUOTA_RESERVED);
    bool same_reason = told && told->status == CONDITION_FALSE && str_equal(told->reason, reason);
    const char *old = told ? str_or(told->message, "") : "", *new = buf_string(&message);
    /* The stored message is all that is compared, so a restart rewrites nothing.  Only the
     * scheduler's reasons have amounts: any change in another message is a change of cause. */
    bool amounts_may_differ = why.n && !edit->record->at_front;
    bool fresh_enough =
        same_reason && (amounts_may_differ ? wait_reason_matches(&why, old) : str_equal(old, new));
    if (reason && !fresh_enough) {
        conditions_set(&edit->conditions, WORKLOAD_QUOTA_RESERVED, false, reason, "%s", new);
        if (edit->record->entry) {
            show_requests(edit);
        }
    }
    wait_reason_destroy(&why);
    buf_destroy(&message);
}

void
pending_reason_refresh_front(struct records *records, atom_t cluster_queue)
{
    void *front[FRONT_SIZE];
    size_t n = sched_pending(records->sched, cluster_queue, front, FRONT_SIZE);
    for (size_t i = 0; i < n; i++) {
        struct workload_record *record = front[i];
        record->at_front = true;
        record_enqueue(record);
    }
}
