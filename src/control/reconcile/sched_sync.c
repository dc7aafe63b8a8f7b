#include "sched_sync.h"

#include "control/dependencies/dependencies.h"
#include "control/pods/node_room.h"
#include "control/quota/charge.h"
#include "control/quota/lingering.h"
#include "control/quota/release.h"
#include "control/top/places.h"
#include "control/topology/delayed_topology.h"
#include "control/workload/admission_checks.h"
#include "control/workload/priority.h"
#include "control/workload/time_limit.h"
#include "pending_reason.h"
#include "reservation_condition.h"
#include "state_condition.h"
#include "usher/model/names.h"
#include "workload_spec.h"

static bool
is_deleted_and_released(const struct workload_record *record)
{
    const struct meta *meta = &record->workload->meta;
    return meta->deleting && !meta_has_finalizer(meta, FINALIZER_IN_USE) &&
           (!record_pods_will_end(record) || release_is_due(record));
}

/* Only stored state frees quota, so that no reader of Workloads ever sees a queue over its
 * limit. */
bool
sched_sync_applies(const struct workload_record *record)
{
    const struct workload *workload = record->workload;
    if (!workload) {
        return workload_spec_can_create(record) && !record->owner->job->hold;
    }
    if (record_condition(record, WORKLOAD_FINISHED)) {
        /* Another manager finished the Workload and left pods running, or a pod came late. */
        return workload->admission && workload_pods_count(record->pods).holding;
    }
    if (is_deleted_and_released(record)) {
        return false;
    }
    if (workload->admission || record_admission_is_unacknowledged(record)) {
        return true;
    }
    bool job_is_over = (record->owner->job || record->owner->gone) && !record_job_is_live(record);
    return workload->active && !workload->meta.deleting && !record->workload_gone && !job_is_over &&
           !record_group(record)->scaled_to_zero;
}

/* Whether the Workload is about to be changed, and so must not be admitted as it is. */
static bool
awaits_update(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    const struct workload *workload = record->workload;
    if (record_misses_job(record) || record_condition(record, WORKLOAD_DEACTIVATION_TARGET) ||
        admission_checks_have_failed(workload) || record_group(record)->outlived) {
        return true;
    }
    return job && (job->hold || job->queue_name != workload->queue_name ||
                   record_awaits_adoption(record) || record_is_outdated(record));
}

static bool
is_held(const struct workload_record *record, usec_t now)
{
    struct buf message = {0};
    bool obstructed = pending_reason_obstacle(record, &message) != NULL;
    buf_destroy(&message);
    return obstructed || record->refusal || record->passed_over ||
           (record->workload &&
            (awaits_update(record) || record->workload->extras->requeue_at > now));
}

/* Withdraws an assumed admission or placement if what it was decided on has changed since. */
static void
withdraw_if_stale(struct workload_record *record, const struct sched_workload *desc)
{
    const struct sched_workload *known = sched_workload(record->entry);
    if (desc->held || record->assumed->eviction || desc->demand != known->demand ||
        desc->local_queue != known->local_queue || desc->rules != known->rules ||
        record->assumed->quota_epoch != record->records->quota_epoch) {
        assumed_withdraw_admission(record);
    }
    if (!desc->placeable || desc->demand != known->demand) {
        assumed_withdraw_placement(record);
    }
}

/* Prefers the time of the decision, since a condition's whole seconds cannot order two victims. */
static usec_t
precise_time(const struct workload_record *record, const struct condition *condition)
{
    usec_t decided = record->assumed->decided_at;
    return !condition || llabs(decided - condition->since) < 2 * USEC_SECOND ? decided
                                                                             : condition->since;
}

static void
describe_reservation(const struct workload_record *record, struct sched_workload *desc)
{
    const struct admission *stored = record->workload ? record->workload->admission : NULL;
    desc->admission = record->assumed->admission ? record->assumed->admission : stored;
    if (!desc->admission) {
        return;
    }
    desc->reserved_at = precise_time(record, record_condition(record, WORKLOAD_QUOTA_RESERVED));
    if (stored ? record_condition(record, WORKLOAD_ADMITTED) != NULL
               : !admission_checks_apply(record, desc->admission)) {
        desc->admitted_at = precise_time(record, record_condition(record, WORKLOAD_ADMITTED));
    }
    bool releasing = release_is_under_way(record);
    desc->evicted = record->assumed->eviction ||
                    (stored && record_condition(record, WORKLOAD_EVICTED)) || releasing;
    desc->ending =
        stored && (lingering_is_ending(record) || (releasing && record_job_is_over(record)));
    if (stored && (desc->evicted || desc->ending)) {
        desc->stops_by = lingering_stops_by(record);
        desc->held = !record->workload->active;
    }
    desc->pods_ready = stored && (record_condition(record, WORKLOAD_PODS_READY) || desc->ending);
    desc->pods_troubled = stored && state_condition_is_starting(record);
    desc->excess = charge_excess(record, desc->admission, desc->demand);
}

static void
describe(struct workload_record *record, usec_t now, struct sched_workload *desc)
{
    const struct workload *workload = record->workload;
    struct priority priority;
    if (!record_priority(record, &priority) && workload) {
        priority = workload->priority;
    }
    const struct place *place = record_place(record);
    *desc = (struct sched_workload){
        .namespace = record->namespace,
        .name = record->name,
        .uid = workload ? workload->meta.uid : NULL,
        .job_uid = workload ? workload->job_uid : record->owner->job->meta.uid,
        .job_name = record->owner->job ? record->owner->job->meta.name : workload->owner.name,
        .local_queue = record_queue_name(record),
        .user = record_known_user(record),
        .priority = priority.value,
        .queued_at = record_queue_time(record),
        .place = place ? place->time : 0,
        .pinned = place && place->pinned_queue,
        .demand = charge_demand(record),
        .rules = dependencies_unmet(record),
        .time_limit = time_limit_left(record),
        .expected_runtime = record_expected_runtime(record),
        .grace_period =
            pod_sets_grace_period(workload ? workload->pod_sets : record->owner->job->pod_sets),
        .held = !(workload && workload->admission) && is_held(record, now),
        .placeable = delayed_topology_is_placeable(record),
    };
    if (record->entry) {
        withdraw_if_stale(record, desc);
    }
    describe_reservation(record, desc);
    if (desc->admission || desc->held) {
        assume_claim(record, NULL);
    }
    desc->claim = record->assumed->claim;
}

static void
follow_charge(const struct workload_record *record)
{
    if (record->pods) {
        node_room_follow_charge(record->pods, record);
    }
}

void
sched_sync_load_claim(struct workload_record *record)
{
    if (record->workload && record->workload->extras->claim_text != record->assumed->claim_text) {
        const struct claim *claim = claim_decode(record->workload->extras->claim_text);
        assume_claim(record, claim);
        rc_unref(claim);
    }
}

void
sched_sync(struct workload_record *record, usec_t now)
{
    if (!sched_sync_applies(record)) {
        sched_sync_remove(record);
        assumed_withdraw_admission(record);
        assumed_withdraw_placement(record);
        assume_claim(record, NULL);
        return;
    }
    if (!runtime_decides(record_runtime(record))) {
        sched_sync_load_claim(record);
    }
    struct sched_workload desc;
    describe(record, now, &desc);
    if (record->entry) {
        sched_update(record->records->sched, record->entry, &desc);
    } else {
        record->entry = sched_add(record->records->sched, &desc, record);
    }
    if (!runtime_decides(record_runtime(record))) {
        reservation_condition_load(record);
    }
    rc_unref(desc.demand);
    rc_unref(desc.rules);
    rc_unref(desc.excess);
    follow_charge(record);
}

void
sched_sync_remove(struct workload_record *record)
{
    if (record->entry) {
        sched_remove(record->records->sched, record->entry);
        record->entry = NULL;
        follow_charge(record);
    }
}
