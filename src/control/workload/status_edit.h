/* status_edit.h: the next status of a Workload, while reconcile/workload_status.h works it out. */
#pragma once

#include "assumed.h"
#include "control/api/conditions.h"
#include "control/api/patch.h"

struct status_edit {
    const struct workload_record *record;
    const struct workload *workload;
    usec_t now;

    /* These have the values that the edit will store. */
    struct conditions conditions;
    const struct admission *admission;
    usec_t requeue_at;

    cJSON *answers;  /* The entries that Usher's own check controllers set, by name; or NULL. */
    cJSON *patch;    /* A merge patch of every field but the conditions, or NULL. */
    bool urgent;     /* A start or a stop is waiting for this write. */
    usec_t deadline; /* When to reconcile the record again even if nothing changes. */
};

/* 'record' has a Workload. */
void status_edit_init(struct status_edit *edit, const struct workload_record *record, usec_t now);
void status_edit_destroy(struct status_edit *edit);
bool status_edit_is_empty(const struct status_edit *edit);

/* Whether 'time' has come.  If not, the record is reconciled again when it does. */
bool status_edit_reached(struct status_edit *edit, usec_t time);

/* Sets when the Workload queues again.  0 clears that. */
void status_edit_set_requeue_time(struct status_edit *edit, usec_t time);

/* The condition of this type, if the edit will store it as True. */
static inline const struct condition *
status_edit_is(const struct status_edit *edit, const char *type)
{
    return conditions_if_true(&edit->conditions, type);
}
