#include "status_edit.h"

void
status_edit_init(struct status_edit *edit, const struct workload_record *record, usec_t now)
{
    const struct workload *workload = record->workload;
    *edit = (struct status_edit){
        .record = record,
        .workload = workload,
        .now = now,
        .admission = workload->admission,
        .requeue_at = workload->extras->requeue_at,
        .deadline = USEC_NEVER,
    };
    conditions_init(&edit->conditions, &workload->conditions, workload->meta.generation, now);
}

bool
status_edit_reached(struct status_edit *edit, usec_t time)
{
    if (time > edit->now) {
        edit->deadline = MIN(edit->deadline, time);
    }
    return time <= edit->now;
}

void
status_edit_set_requeue_time(struct status_edit *edit, usec_t time)
{
    edit->requeue_at = time;
    patch_set(&edit->patch, "status.requeueState", "requeueAt",
              time ? json_add_time(NULL, NULL, time) : NULL);
}

void
status_edit_destroy(struct status_edit *edit)
{
    conditions_destroy(&edit->conditions);
    json_free(edit->answers);
    json_free(edit->patch);
}

bool
status_edit_is_empty(const struct status_edit *edit)
{
    return !edit->patch && !edit->conditions.changed;
}
