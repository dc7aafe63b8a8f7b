#include "facts.h"

#include "charge.h"
#include "checks.h"
#include "control/pod_index/node_room.h"
#include "control/pods/pods.h"
#include "defaults.h"
#include "intake.h"
#include "lifecycle.h"
#include "lingering.h"
#include "nodes.h"
#include "release.h"
#include "time_limit.h"
#include "usher/model/names.h"

static bool
has_gone_quiet(const struct unit *unit)
{
    const struct meta *meta = &unit->workload->meta;
    return meta->deleting && !meta_has_finalizer(meta, FINALIZER_IN_USE) &&
           (!unit_is_ours(unit) || release_is_due(unit));
}

bool
facts_can_get_workload(const struct unit *unit)
{
    struct priority priority;
    return unit->name && unit->managed && unit_job_is_live(unit) && !unit->job->meta.error &&
           !unit->job->prebuilt_workload && !intake_list_error(unit) && release_is_due(unit) &&
           (unit->draft || !job_is_of_pods(unit->job)) && defaults_priority(unit, &priority);
}

/* Quota is freed only by what is stored, so no reader of Workloads ever sees it overdrawn. */
static bool
concerns_scheduler(const struct unit *unit)
{
    const struct workload *workload = unit->workload;
    if (!workload) {
        return facts_can_get_workload(unit) && !unit->job->hold;
    }
    if (unit_is(unit, WORKLOAD_FINISHED)) {
        /* Another manager finished it and left pods running, or a pod came after all. */
        return workload->admission && workload_pods_count(workload_pods_find(unit)).holding;
    }
    if (has_gone_quiet(unit)) {
        return false;
    }
    if (workload->admission || intent_admission_in_doubt(unit)) {
        return true;
    }
    bool job_is_over = (unit->job || unit->job_gone) && !unit_job_is_live(unit);
    return workload->active && !workload->meta.deleting && !unit->workload_gone && !job_is_over &&
           !pods_are_scaled_to_zero(unit);
}

static atom_t
gated_by(const struct unit *unit)
{
    return unit->managed    ? unit->job->gated_by
           : unit->workload ? unit->workload->extras->gated_by
                            : NULL;
}

const char *
facts_obstacle(const struct unit *unit, struct buf *message)
{
    if (pods_are_scaled_to_zero(unit)) {
        buf_add_string(message, ON_HOLD_MESSAGE);
        return ON_HOLD_REASON;
    }
    if (gated_by(unit)) {
        buf_printf(message, "Admission is gated by: %s", gated_by(unit));
        return "AdmissionGated";
    }
    if (intake_list_error(unit)) {
        buf_printf(message, "Usher cannot list the kind %s: %s",
                   intake_unit_store(unit)->kind->kind, intake_list_error(unit));
    } else if (unit->refusal && !unit->workload) {
        buf_printf(message, "Its Workload cannot be stored: %s", unit->refusal);
    } else if (unit->job && !unit->managed) {
        buf_printf(message, "%s %s has no queue label, or its namespace is not managed",
                   unit->job->kind->kind, unit->job->meta.name);
    } else if (unit->job && unit->job->meta.error) {
        const struct job *job = pods_parent(unit);
        job = job && job->meta.error ? job : unit->job;
        buf_printf(message, "%s %s: %s", job->kind->kind, job->meta.name, unit->job->meta.error);
    } else if (unit->workload && unit->workload->meta.error) {
        buf_add_string(message, unit->workload->meta.error);
    } else if (unit_kind_is_off(unit)) {
        buf_printf(message, "Usher does not queue the kind %s here", unit->workload->owner.kind);
    } else if (!time_limit_is_excessive(unit, message)) {
        return NULL;
    }
    return "Inadmissible";
}

/* The Workload is about to be changed, and must not be admitted as it is. */
static bool
awaits_update(const struct unit *unit)
{
    const struct workload *workload = unit->workload;
    if (unit_misses_job(unit) || unit_is(unit, WORKLOAD_DEACTIVATION_TARGET) ||
        checks_have_failed(workload) || pods_outlived_workload(unit)) {
        return true;
    }
    return unit->job && (unit->job->hold || unit->job->queue_name != workload->queue_name ||
                         unit_awaits_adoption(unit) || unit_is_outdated(unit));
}

static bool
is_held(const struct unit *unit, usec_t now)
{
    struct buf message = {0};
    bool obstructed = facts_obstacle(unit, &message) != NULL;
    buf_destroy(&message);
    return obstructed || unit->refusal || unit->passed_over ||
           (unit->workload && (awaits_update(unit) || unit->workload->extras->requeue_at > now));
}

static usec_t
queue_time(const struct unit *unit)
{
    if (!unit->workload) {
        return unit->queued_at;
    }
    const struct condition *evicted = unit_is(unit, WORKLOAD_EVICTED);
    if (evicted && (str_equal(evicted->reason, EVICTION_ADMISSION_CHECK) ||
                    (str_equal(evicted->reason, EVICTION_PODS_READY_TIMEOUT) &&
                     !unit->control->config->pods_ready.requeue_by_creation))) {
        /* Behind all that came in that second. */
        return evicted->since + USEC_SECOND - 1;
    }
    return unit->workload->queued_at ? unit->workload->queued_at : unit->workload->meta.created;
}

/* Takes back an admission that was decided on other facts than these. */
static void
reconsider(struct unit *unit, const struct sched_workload *facts)
{
    const struct sched_workload *known = sched_workload(unit->entry);
    if (facts->held || unit->intent->eviction || facts->demand != known->demand ||
        facts->local_queue != known->local_queue ||
        unit->intent->quota_epoch != unit->control->quota_epoch) {
        intent_withdraw_admission(unit);
    }
}

/* Stored times are whole seconds, too coarse to tell which of two victims is the newer. */
static usec_t
refine(const struct unit *unit, const struct condition *condition)
{
    usec_t decided = unit->intent->decided_at;
    return !condition || llabs(decided - condition->since) < 2 * USEC_SECOND ? decided
                                                                             : condition->since;
}

static void
describe_reservation(const struct unit *unit, struct sched_workload *facts)
{
    const struct admission *stored = unit->workload ? unit->workload->admission : NULL;
    facts->admission = unit->intent->admission ? unit->intent->admission : stored;
    if (!facts->admission) {
        return;
    }
    facts->reserved_at = refine(unit, unit_is(unit, WORKLOAD_QUOTA_RESERVED));
    if (stored ? unit_is(unit, WORKLOAD_ADMITTED) != NULL : !checks_apply(unit, facts->admission)) {
        facts->admitted_at = refine(unit, unit_is(unit, WORKLOAD_ADMITTED));
    }
    bool releasing = release_is_under_way(unit);
    facts->evicted =
        unit->intent->eviction || (stored && unit_is(unit, WORKLOAD_EVICTED)) || releasing;
    facts->ending = stored && (lingering_is_ending(unit) || (releasing && unit_job_is_over(unit)));
    facts->pods_ready = stored && (unit_is(unit, WORKLOAD_PODS_READY) || facts->ending);
    facts->excess = charge_excess(unit, facts->admission, facts->demand);
}

usec_t
facts_expected_runtime(const struct unit *unit)
{
    return (unit->job ? unit->job->expected_seconds : unit->workload->expected_seconds) *
           USEC_SECOND;
}

static void
describe(struct unit *unit, usec_t now, struct sched_workload *facts)
{
    const struct workload *workload = unit->workload;
    struct priority priority;
    if (!defaults_priority(unit, &priority) && workload) {
        priority = workload->priority;
    }
    *facts = (struct sched_workload){
        .namespace = unit->namespace,
        .name = unit->name,
        .uid = workload ? workload->meta.uid : NULL,
        .job_uid = workload ? workload->job_uid : unit->job->meta.uid,
        .job_name = unit->job ? unit->job->meta.name : workload->owner.name,
        .local_queue = unit_queue_name(unit),
        .priority = priority.value,
        .queued_at = queue_time(unit),
        .demand = charge_demand(unit),
        .time_limit = time_limit_left(unit),
        .expected_runtime = facts_expected_runtime(unit),
        .held = !(workload && workload->admission) && is_held(unit, now),
    };
    if (unit->entry) {
        reconsider(unit, facts);
    }
    describe_reservation(unit, facts);
    if (facts->admission || facts->held) {
        intent_set_claim(unit, NULL);
    }
    facts->claim = unit->intent->claim;
}

static void
follow_charge(const struct unit *unit)
{
    struct workload_pods *pods = workload_pods_find(unit);
    if (pods) {
        node_room_follow_charge(pods, unit);
    }
}

static void
submit(struct unit *unit, usec_t now)
{
    struct sched_workload facts;
    describe(unit, now, &facts);
    if (unit->entry) {
        sched_update(unit->control->sched, unit->entry, &facts);
    } else {
        unit->entry = sched_add(unit->control->sched, &facts, unit);
    }
    rc_unref(facts.demand);
    rc_unref(facts.excess);
    follow_charge(unit);
}

void
facts_resume(struct unit *unit)
{
    if (unit->workload && unit->workload->extras->claim_text != unit->intent->claim_text) {
        const struct claim *claim = claim_decode(unit->workload->extras->claim_text);
        intent_set_claim(unit, claim);
        rc_unref(claim);
    }
}

void
facts_report(struct unit *unit, usec_t now)
{
    if (!concerns_scheduler(unit)) {
        facts_withdraw(unit);
        intent_withdraw_admission(unit);
        intent_set_claim(unit, NULL);
        return;
    }
    if (!unit->control->in_charge) {
        facts_resume(unit);
        submit(unit, now);
        return;
    }
    if (!unit->entry && unit->workload && unit->workload->admission) {
        submit(unit, now); /* Regrowth and failed nodes are judged against an entry. */
    }
    if (unit->entry) {
        nodes_check(unit);
    }
    submit(unit, now);
    if (succession_revoke(unit)) {
        submit(unit, now);
    }
}

void
facts_withdraw(struct unit *unit)
{
    if (unit->entry) {
        sched_remove(unit->control->sched, unit->entry);
        unit->entry = NULL;
        follow_charge(unit);
    }
}
