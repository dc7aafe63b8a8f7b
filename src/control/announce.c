#include "announce.h"

#include "checks.h"
#include "control/pods/pods.h"
#include "defaults.h"
#include "intake.h"
#include "kinds.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

static struct event_subject
subject_of(const struct kube_resource *resource, const struct meta *object)
{
    return (struct event_subject){resource, object->namespace, object->name, object->uid};
}

static struct event_subject
workload_subject(const struct unit *unit)
{
    return subject_of(&store_types[STORE_WORKLOADS].resource, &unit->workload->meta);
}

/* Has no resource for a group of which neither a pod nor a Workload is left. */
static struct event_subject
job_subject(const struct unit *unit)
{
    if (!job_is_of_pods(unit->job)) {
        return subject_of(&intake_unit_store(unit)->type.resource, &unit->job->meta);
    }
    const struct job *parent = unit->job->kind == &pod_group_kind ? pods_parent(unit) : NULL;
    if (parent) {
        const struct job_store *parents =
            &unit->control->parent_stores[parent->kind - serving_kinds];
        return subject_of(&parents->type.resource, &parent->meta);
    }
    const struct queued_pod *leader = pods_leader(unit);
    if (leader) {
        return subject_of(&store_types[STORE_QUEUED_PODS].resource, &leader->job.meta);
    }
    return unit->workload ? workload_subject(unit) : (struct event_subject){0};
}

void
announce_on_job(const struct unit *unit, enum event_level level, const char *reason,
                const char *format, ...)
{
    struct event_subject job = unit->job ? job_subject(unit) : (struct event_subject){0};
    if (!job.resource) {
        return;
    }
    va_list args;
    va_start(args, format);
    char *note = xvasprintf(format, args);
    va_end(args);
    event_emit(unit->control->events, &job, level, reason, "%s", note);
    free(note);
}

void
announce_workload(const struct unit *unit, enum event_level level, const char *verb)
{
    char *reason = xasprintf("%sWorkload", verb);
    announce_on_job(unit, level, reason, "%s Workload: %s/%s", verb, unit->namespace, unit->name);
    free(reason);
}

/* 'identity' tells this problem from the last. */
static void
warn_once(struct unit *unit, const char *identity, const char *reason, const char *note)
{
    uint32_t complaint = (uint32_t) hash_string(identity, 0);
    if (complaint != unit->complaint && (unit->job || unit->workload)) {
        struct event_subject subject = unit->job && !(unit->job_gone && unit->workload)
                                           ? job_subject(unit)
                                           : workload_subject(unit);
        if (subject.resource) {
            event_emit(unit->control->events, &subject, EVENT_WARNING, reason, "%s", note);
        }
        unit->complaint = complaint;
    }
}

void
announce_problem(struct unit *unit, const char *reason, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *note = xvasprintf(format, args);
    va_end(args);
    warn_once(unit, note, reason, note);
    free(note);
}

void
announce_lasting_problem(struct unit *unit, const char *reason, const char *note)
{
    warn_once(unit, reason, reason, note);
}

void
announce_obstacle(struct unit *unit)
{
    if (!unit->managed || !unit_job_is_live(unit)) {
        return;
    }
    struct priority priority;
    if (unit->job->meta.error) {
        announce_problem(unit, "ErrWorkloadCompose", "%s", unit->job->meta.error);
    } else if (!unit->name) {
        announce_problem(unit, "WorkloadNameConflict",
                         "The Workload that this job needs belongs to another job");
    } else if (!unit->workload && unit->job->prebuilt_workload) {
        announce_problem(unit, "ErrWorkloadCompose", "Prebuilt Workload %s doesn't exist",
                         unit->name);
    } else if (!defaults_priority(unit, &priority)) {
        announce_problem(unit, "PriorityClassNotFound", "%s %s doesn't exist; %s",
                         priority.source == PRIORITY_POD_CLASS ? "PriorityClass"
                                                               : "WorkloadPriorityClass",
                         priority.class_name,
                         unit->workload ? "the job keeps its priority until it does"
                                        : "the job is not queued until it does");
    }
}

static const char *
stop_cause(const struct unit *unit)
{
    const struct condition *evicted = unit_is(unit, WORKLOAD_EVICTED);
    if (!unit->workload) {
        return "The job has no Workload";
    }
    if (unit->workload_gone || unit->workload->meta.deleting) {
        return "Workload is deleted";
    }
    if (unit->workload->admission && evicted) {
        return str_or(evicted->message, "");
    }
    return unit->workload->admission && unit_is_outdated(unit)
               ? "The job no longer matches its Workload"
               : "Not admitted by cluster queue";
}

void
announce_stop(const struct unit *unit)
{
    announce_on_job(unit, EVENT_NOTABLE, "Stopped", "%s", stop_cause(unit));
}

/* The condition, if it is True and says something else than it did 'before'. */
static const struct condition *
news(const struct unit *unit, const struct workload *before, const char *type)
{
    const struct condition *now = unit_is(unit, type);
    const struct condition *then = condition_if_true(&before->conditions, type);
    return now && (!then || then->reason != now->reason || then->since != now->since) ? now : NULL;
}

static void
announce_admission(const struct unit *unit, const struct workload *before)
{
    const struct workload *workload = unit->workload;
    struct event_subject subject = workload_subject(unit);
    struct event_sink *events = unit->control->events;
    const char *queue = str_or(workload->admission->cluster_queue, "");
    if (!before->admission) {
        usec_t queued = workload->queued_at ? workload->queued_at : workload->meta.created;
        event_emit(events, &subject, EVENT_ROUTINE, WORKLOAD_QUOTA_RESERVED,
                   "Quota reserved in ClusterQueue %s, wait time since queued was %.0fs", queue,
                   (double) MAX(clock_wall() - queued, 0) / USEC_SECOND);
    } else if (!admission_equal(before->admission, workload->admission)) {
        event_emit(events, &subject, EVENT_NOTABLE, "NodeReplaced",
                   "The pods of failed nodes were assigned to other nodes");
    }
    if (news(unit, before, WORKLOAD_ADMITTED)) {
        event_emit(events, &subject, EVENT_ROUTINE, WORKLOAD_ADMITTED,
                   "Admitted by ClusterQueue %s", queue);
    }
}

static void
announce_waiting(const struct unit *unit, const struct workload *before)
{
    const struct condition *now =
        condition_find(&unit->workload->conditions, WORKLOAD_QUOTA_RESERVED);
    const struct condition *then = condition_find(&before->conditions, WORKLOAD_QUOTA_RESERVED);
    if (now && !before->admission && unit->workload->active &&
        (!then || then->message != now->message)) {
        struct event_subject subject = workload_subject(unit);
        bool gated = str_equal(now->reason, "AdmissionGated");
        event_emit(unit->control->events, &subject, gated ? EVENT_ROUTINE : EVENT_ROUTINE_WARNING,
                   gated ? now->reason : "Pending", "%s", str_or(now->message, ""));
    }
}

static void
announce_eviction(const struct unit *unit, const struct workload *before)
{
    struct event_subject subject = workload_subject(unit);
    struct event_sink *events = unit->control->events;
    const struct condition *target = news(unit, before, WORKLOAD_DEACTIVATION_TARGET);
    if (target) {
        bool rejected = str_equal(target->reason, EVICTION_ADMISSION_CHECK);
        event_emit(events, &subject, EVENT_WARNING,
                   rejected ? "AdmissionCheckRejected" : target->reason, "Deactivating due to %s",
                   str_or(target->message, ""));
    }
    const struct condition *evicted = news(unit, before, WORKLOAD_EVICTED);
    if (!evicted) {
        return;
    }
    const char *message = str_or(evicted->message, "");
    char *reason = xasprintf("EvictedDueTo%s", evicted->reason);
    event_emit(events, &subject, EVENT_NOTABLE, reason, "%s", message);
    free(reason);
    if (str_equal(evicted->reason, EVICTION_PREEMPTED)) {
        event_emit(events, &subject, EVENT_NOTABLE, WORKLOAD_PREEMPTED, "%s", message);
    }
    LOG_INFO("evicted", "namespace", unit->namespace, "workload", unit->name, "reason",
             evicted->reason, "message", message);
}

void
announce_status(const struct unit *unit, const struct workload *before)
{
    if (!unit->workload) {
        return;
    }
    if (news(unit, before, WORKLOAD_FINISHED)) {
        if (!unit->job_gone) {
            announce_workload(unit, EVENT_ROUTINE, "Finished");
        }
        return;
    }
    announce_eviction(unit, before);
    if (unit->workload->admission) {
        announce_admission(unit, before);
    } else {
        announce_waiting(unit, before);
    }
}

void
announce_preemption(const struct unit *preemptor, const struct unit *victim)
{
    struct event_subject subject = workload_subject(preemptor);
    event_emit(preemptor->control->events, &subject, EVENT_NOTABLE, "PreemptedWorkload",
               "Preempted workload %s/%s in ClusterQueue %s", victim->namespace, victim->name,
               str_or(unit_cluster_queue_name(victim), ""));
}

static bool
said_before(const struct workload *before, const struct check_state *state)
{
    VEC_FOR_EACH (old, &before->extras->checks) {
        if (old->name == state->name && old->message == state->message) {
            return true;
        }
    }
    return false;
}

void
announce_checks(const struct unit *unit, const struct workload *before)
{
    if (!control_may_write(unit->control) || !before || !unit->workload->admission ||
        unit_is(unit, WORKLOAD_EVICTED)) {
        return;
    }
    VEC_FOR_EACH (state, &unit->workload->extras->checks) {
        if (state->verdict == CHECK_PENDING && state->message && !said_before(before, state)) {
            announce_on_job(unit, EVENT_ROUTINE, "UpdatedAdmissionCheck", "%s: %s",
                            str_or(state->name, ""), state->message);
        }
    }
}
