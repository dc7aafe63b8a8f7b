/* workload_status.h: the status that a Workload should have now.
 *
 * It is worked out afresh each time, from what is stored and what is decided, so it does not matter
 * which event led here or which writes were lost.  Steps that would follow at once are one edit. */
#pragma once

#include "control/api/conditions.h"
#include "control/workload/workload_record.h"

#define EVICTION_PREEMPTED "Preempted"
#define EVICTION_PODS_READY_TIMEOUT "PodsReadyTimeout"
#define EVICTION_ADMISSION_CHECK "AdmissionCheck"
#define EVICTION_CLUSTER_QUEUE_STOPPED "ClusterQueueStopped"
#define EVICTION_LOCAL_QUEUE_STOPPED "LocalQueueStopped"
#define EVICTION_NODE_FAILURES "NodeFailures"
#define EVICTION_JOB_RESTARTED "JobRestarted"
#define EVICTION_REQUESTS_CHANGED "RequestsChanged"
#define EVICTION_PODS_DELETED "PodsDeleted"
#define EVICTION_REVOKED "AdmissionRevoked"
#define EVICTION_DEACTIVATED "Deactivated"

#define ON_HOLD_REASON "OnHold"
#define ON_HOLD_MESSAGE "Its StatefulSet is scaled to zero"

struct status_edit {
    const struct workload_record *record;
    const struct workload *workload;
    usec_t now;

    /* As they will be. */
    struct conditions conditions;
    const struct admission *admission;
    usec_t requeue_at;

    cJSON *patch;    /* Of the other fields, or NULL. */
    bool urgent;     /* A start or a stop hangs on it. */
    usec_t deadline; /* When to look again even if nothing changes. */
};

/* For a record that has a Workload. */
void workload_status_plan(const struct workload_record *record, usec_t now,
                          struct status_edit *edit);
void status_edit_destroy(struct status_edit *edit);
bool status_edit_is_empty(const struct status_edit *edit);

/* Whether 'time' has come.  If not, the edit is looked at again when it does. */
bool status_edit_reached(struct status_edit *edit, usec_t time);

/* Sets when the Workload queues again; 0 clears that. */
void status_edit_set_requeue_time(struct status_edit *edit, usec_t time);
