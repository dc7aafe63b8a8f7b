#include "job_events.h"

#include <string.h>

#include "control/workload/assumed.h"
#include "control/workload/priority.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

static struct event_subject
subject_of(const struct kube_resource *resource, const struct meta *object)
{
    return (struct event_subject){resource, object->namespace, object->name, object->uid};
}

static struct event_subject
workload_subject(const struct workload_record *record)
{
    return subject_of(&record->records->cache->workloads->type->resource, &record->workload->meta);
}

/* The result has no 'resource' for a pod group that has neither a pod nor a Workload left. */
static struct event_subject
job_subject(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    if (!job_is_of_pods(job)) {
        return subject_of(&record_job_watch(record)->type.resource, &job->meta);
    }
    const struct job *owner = job->kind == &pod_group_kind ? record_serving_owner(record) : NULL;
    if (owner) {
        return subject_of(&serving_watch(record->records->cache, owner->kind)->type.resource,
                          &owner->meta);
    }
    const struct queued_pod *leader = record_group(record)->leader;
    if (leader) {
        return subject_of(&record->records->cache->pods->type->resource, &leader->job.meta);
    }
    return record->workload ? workload_subject(record) : (struct event_subject){0};
}

void
job_event(const struct workload_record *record, enum event_level level, const char *reason,
          const char *format, ...)
{
    struct event_subject job = record->owner->job ? job_subject(record) : (struct event_subject){0};
    if (!job.resource) {
        return;
    }
    char *note = FORMAT_VARARGS(format);
    event_emit(record_runtime(record)->events, &job, level, reason, "%s", note);
    free(note);
}

void
job_events_workload(const struct workload_record *record, enum event_level level, const char *verb)
{
    char *reason = xasprintf("%sWorkload", verb);
    job_event(record, level, reason, "%s Workload: %s/%s", verb, record->namespace, record->name);
    free(reason);
}

void
job_warning_once(struct workload_record *record, const char *identity, const char *reason,
                 const char *note)
{
    const struct job *job = record->owner->job;
    uint32_t hash = (uint32_t) hash_string(identity, 0);
    if (hash != record->last_warning && (job || record->workload)) {
        bool on_job = job && !(record->owner->gone && record->workload);
        struct event_subject subject = on_job ? job_subject(record) : workload_subject(record);
        if (subject.resource) {
            event_emit(record_runtime(record)->events, &subject, EVENT_WARNING, reason, "%s", note);
        }
        record->last_warning = hash;
    }
}

void
job_warning(struct workload_record *record, const char *reason, const char *format, ...)
{
    char *note = FORMAT_VARARGS(format);
    job_warning_once(record, note, reason, note);
    free(note);
}

void
job_events_obstacle(struct workload_record *record)
{
    const struct job *job = record->owner->job;
    if (!record->owner->managed || !record_job_is_live(record)) {
        return;
    }
    struct priority priority;
    if (job->meta.error) {
        job_warning(record, "ErrWorkloadCompose", "%s", job->meta.error);
    } else if (!record->name) {
        job_warning(record, "WorkloadNameConflict",
                    "The Workload that this job needs belongs to another job");
    } else if (!record->workload && job->prebuilt_workload) {
        job_warning(record, "ErrWorkloadCompose", "Prebuilt Workload %s doesn't exist",
                    record->name);
    } else if (!record_priority(record, &priority)) {
        job_warning(record, "PriorityClassNotFound", "%s %s doesn't exist; %s",
                    priority.source == PRIORITY_POD_CLASS ? "PriorityClass"
                                                          : "WorkloadPriorityClass",
                    priority.class_name,
                    record->workload ? "the job keeps its priority until it does"
                                     : "the job is not queued until it does");
    }
}

/* The condition, if it is True and its reason or time differs from that in 'before'. */
static const struct condition *
newly_true(const struct workload_record *record, const struct workload *before, const char *type)
{
    const struct condition *now = record_condition(record, type);
    const struct condition *then = condition_if_true(&before->conditions, type);
    return now && (!then || then->reason != now->reason || then->since != now->since) ? now : NULL;
}

static void
emit_admission(const struct workload_record *record, const struct workload *before)
{
    const struct workload *workload = record->workload;
    struct event_subject subject = workload_subject(record);
    struct event_sink *events = record_runtime(record)->events;
    const char *queue = str_or(workload->admission->cluster_queue, "");
    if (!before->admission) {
        usec_t queued = workload->queued_at ? workload->queued_at : workload->meta.created;
        event_emit(events, &subject, EVENT_ROUTINE, WORKLOAD_QUOTA_RESERVED,
                   "Quota reserved in ClusterQueue %s, wait time since queued was %.0fs", queue,
                   (double) MAX(clock_wall() - queued, 0) / USEC_SECOND);
    } else if (!admission_awaits_nodes(before->admission) &&
               !admission_equal(before->admission, workload->admission)) {
        event_emit(events, &subject, EVENT_NOTABLE, "NodeReplaced",
                   "The pods of failed nodes were assigned to other nodes");
    }
    if (newly_true(record, before, WORKLOAD_ADMITTED)) {
        event_emit(events, &subject, EVENT_ROUTINE, WORKLOAD_ADMITTED,
                   "Admitted by ClusterQueue %s", queue);
    }
}

static bool
differ_beyond_numbers(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "0123456789");
        b += strspn(b, "0123456789");
        if (*a != *b || !*a) {
            return *a != *b;
        }
    }
}

/* Warns once for each cause that keeps delayed pods from being placed. */
static void
emit_unplaced(const struct workload_record *record, const struct workload *before)
{
    const struct condition *now = condition_find(&record->workload->conditions, WORKLOAD_ADMITTED);
    const struct condition *then = condition_find(&before->conditions, WORKLOAD_ADMITTED);
    const char *prefix = UNPLACED_MESSAGE ": ", *message = now ? str_or(now->message, "") : "";
    if (str_has_prefix(message, prefix) &&
        (!then || differ_beyond_numbers(str_or(then->message, ""), message))) {
        struct event_subject subject = workload_subject(record);
        event_emit(record_runtime(record)->events, &subject, EVENT_WARNING, "SecondPassFailed",
                   "%s", message + strlen(prefix));
    }
}

static void
emit_waiting(const struct workload_record *record, const struct workload *before)
{
    const struct condition *now =
        condition_find(&record->workload->conditions, WORKLOAD_QUOTA_RESERVED);
    const struct condition *then = condition_find(&before->conditions, WORKLOAD_QUOTA_RESERVED);
    if (now && !before->admission && record->workload->active &&
        (!then || then->message != now->message)) {
        struct event_subject subject = workload_subject(record);
        bool gated = str_equal(now->reason, "AdmissionGated");
        event_emit(record_runtime(record)->events, &subject,
                   gated ? EVENT_ROUTINE : EVENT_ROUTINE_WARNING, gated ? now->reason : "Pending",
                   "%s", str_or(now->message, ""));
    }
}

static void
emit_eviction(const struct workload_record *record, const struct workload *before)
{
    struct event_subject subject = workload_subject(record);
    struct event_sink *events = record_runtime(record)->events;
    const struct condition *target = newly_true(record, before, WORKLOAD_DEACTIVATION_TARGET);
    if (target) {
        bool rejected = str_equal(target->reason, EVICTION_ADMISSION_CHECK);
        event_emit(events, &subject, EVENT_WARNING,
                   rejected ? "AdmissionCheckRejected" : target->reason, "Deactivating due to %s",
                   str_or(target->message, ""));
    }
    const struct condition *evicted = newly_true(record, before, WORKLOAD_EVICTED);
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
    LOG_INFO("evicted", "namespace", record->namespace, "workload", record->name, "reason",
             evicted->reason, "message", message);
}

/* Tells of the states that Usher gave provisioning checks.  An eviction's reset is not one. */
static void
emit_answers(const struct workload_record *record, const struct workload *before)
{
    VEC_FOR_EACH (state, &record->workload->extras->checks) {
        const struct admission_check *check =
            store_get(record->records->cache->checks, NULL, state->name);
        const struct check_state *old = VEC_FIND(&before->extras->checks, name, state->name);
        if (check && check->provisions && old && old->verdict != state->verdict &&
            !record_condition(record, WORKLOAD_EVICTED)) {
            struct event_subject subject = workload_subject(record);
            event_emit(record_runtime(record)->events, &subject, EVENT_NOTABLE,
                       "AdmissionCheckUpdated",
                       "Admission check %s updated state from %s to %s%s%s", state->name,
                       check_verdict_name(old->verdict), check_verdict_name(state->verdict),
                       state->message ? " with message: " : "", str_or(state->message, ""));
        }
    }
}

void
job_events_status(const struct workload_record *record, const struct workload *before)
{
    if (!record->workload) {
        return;
    }
    if (newly_true(record, before, WORKLOAD_FINISHED)) {
        if (!record->owner->gone) {
            job_events_workload(record, EVENT_ROUTINE, "Finished");
        }
        return;
    }
    emit_eviction(record, before);
    if (record->workload->admission) {
        emit_answers(record, before);
        emit_admission(record, before);
        emit_unplaced(record, before);
    } else {
        emit_waiting(record, before);
    }
}

void
job_events_preemption(const struct workload_record *preemptor, const struct workload_record *victim)
{
    struct event_subject subject = workload_subject(preemptor);
    event_emit(record_runtime(preemptor)->events, &subject, EVENT_NOTABLE, "PreemptedWorkload",
               "Preempted workload %s/%s in ClusterQueue %s", victim->namespace, victim->name,
               str_or(record_cluster_queue_name(victim), ""));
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
job_events_checks(const struct workload_record *record, const struct workload *before)
{
    if (!cache_may_write(record->records->cache) || !before || !record->workload->admission ||
        record_condition(record, WORKLOAD_EVICTED)) {
        return;
    }
    VEC_FOR_EACH (state, &record->workload->extras->checks) {
        if (state->verdict == CHECK_PENDING && state->message && !said_before(before, state)) {
            job_event(record, EVENT_ROUTINE, "UpdatedAdmissionCheck", "%s: %s",
                      str_or(state->name, ""), state->message);
        }
    }
}
