#include "time_limit.h"

#include "usher/model/names.h"

static usec_t
max_exec_time(const struct workload_record *record)
{
    return (record->workload ? record->workload->max_exec_seconds
                             : record->owner->job->max_exec_seconds) *
           USEC_SECOND;
}

/* The job's own deadline, which its controller enforces, counting from each start. */
static usec_t
deadline(const struct workload_record *record)
{
    return record->owner->job ? record->owner->job->deadline_seconds * USEC_SECOND : 0;
}

static usec_t
shorter(usec_t a, usec_t b)
{
    return a && b ? MIN(a, b) : MAX(a, b);
}

static usec_t
time_run(const struct workload_record *record)
{
    return record->workload ? record->workload->extras->past_exec_seconds * USEC_SECOND : 0;
}

/* The limit that the ClusterQueue would set on an admission now, earlier runs included.  A job's
 * deadline can be raised while it runs, so backfill and max-runtime make it a limit as well. */
static usec_t
offered_by_queue(const struct workload_record *record)
{
    const struct cluster_queue *queue = record_cluster_queue(record);
    if (!queue) {
        return 0;
    }
    if (deadline(record)) {
        return queue->backfill || queue->max_runtime ? time_run(record) + deadline(record) : 0;
    }
    return max_exec_time(record) ? 0 : cluster_queue_time_limit(queue, 0);
}

static usec_t
from_queue(const struct workload_record *record)
{
    if (!record->workload || !record->workload->admission) {
        return offered_by_queue(record);
    }
    const struct condition *recorded = record_condition(record, WORKLOAD_TIME_LIMIT);
    usec_t limit = recorded ? meta_parse_seconds(recorded->message) * USEC_SECOND : 0;
    bool job_ends_itself = deadline(record) && time_run(record) + deadline(record) <= limit;
    return job_ends_itself ? 0 : limit;
}

usec_t
time_limit_enforced(const struct workload_record *record)
{
    usec_t limit = shorter(max_exec_time(record), from_queue(record));
    return limit ? MAX(limit - time_run(record), USEC_SECOND) : 0;
}

usec_t
time_limit_left(const struct workload_record *record)
{
    return shorter(time_limit_enforced(record), deadline(record));
}

usec_t
time_limit_whole(const struct workload_record *record)
{
    return shorter(shorter(max_exec_time(record), from_queue(record)), deadline(record));
}

bool
time_limit_is_excessive(const struct workload_record *record, struct buf *message)
{
    usec_t own = shorter(max_exec_time(record), deadline(record));
    const struct cluster_queue *queue = own ? record_cluster_queue(record) : NULL;
    if (!queue || !queue->max_runtime || own <= queue->max_runtime) {
        return false;
    }
    if (message) {
        buf_printf(message,
                   "time limit %s exceeds " ANNOTATION_MAX_RUNTIME " %s of ClusterQueue %s",
                   usec_format_duration(own).text, usec_format_duration(queue->max_runtime).text,
                   queue->meta.name);
    }
    return true;
}

void
time_limit_record(struct status_edit *edit)
{
    usec_t limit = offered_by_queue(edit->record);
    if (limit) {
        conditions_set(&edit->conditions, WORKLOAD_TIME_LIMIT, true, "SetAtReservation", "%s",
                       usec_format_duration(limit).text);
    } else {
        conditions_remove(&edit->conditions, WORKLOAD_TIME_LIMIT);
    }
}

usec_t
record_expected_runtime(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    return (job ? job->expected_seconds : record->workload->expected_seconds) * USEC_SECOND;
}
