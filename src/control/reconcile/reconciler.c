#include "reconciler.h"

#include "child_admission.h"
#include "control/podgroup/pod_groups.h"
#include "control/quota/lingering.h"
#include "control/quota/release.h"
#include "control/report/estimates.h"
#include "control/report/job_events.h"
#include "control/topology/topology_ungater.h"
#include "next_write.h"
#include "pairing.h"
#include "sched_sync.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

static struct workload_record *
record_of(struct kube_writer *writer)
{
    return CONTAINER_OF(writer, struct workload_record, writer);
}

static const struct meta *
target_of(const struct workload_record *record, const struct step *step)
{
    return step->on_job ? (const struct meta *) record->job
                        : (const struct meta *) record->workload;
}

static void
back_off(struct workload_record *record, const struct kube_reply *reply)
{
    if (record->failures < UINT8_MAX) {
        record->failures++;
    }
    record->retry_at = clock_monotonic() + kube_backoff(record->failures, reply);
}

/* The plan is made again here, because the record may have waited long for its turn. */
static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct workload_record *record = record_of(writer);
    if (!control_may_write(record->control) || list_is_linked(&record->work_queue)) {
        return false; /* Its review queues it again. */
    }
    struct next_write plan = next_write_plan(record, clock_wall());
    if (plan.step && plan.step->compose(record, plan.patch, request)) {
        record->step = plan.step;
        RC_SET(record->basis, target_of(record, plan.step));
        return true;
    }
    if (plan.step && !record->assumed->start_failure) {
        back_off(record, &(struct kube_reply){0});
    }
    record_enqueue(record);
    control_wake(record->control);
    return false;
}

static void
take_in(struct workload_record *record, const cJSON *object)
{
    if (!record->step->on_job) {
        informer_offer(record->control->stores[STORE_WORKLOADS].informer, object);
        return;
    }
    const struct job_watch *jobs = job_watch_of_kind(
        record->control, control_job_kind(record->control, json_string(object, "apiVersion"),
                                          json_string(object, "kind")));
    if (jobs) {
        informer_offer(jobs->store.informer, object);
    }
}

static void
report_failure(struct workload_record *record, const struct kube_reply *reply)
{
    /* The first few are mostly races, which the watch is about to explain. */
    bool lasting = record->failures > 2 || reply->outcome == KUBE_REFUSED;
    LOG_AT(lasting ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG, "request failed", "step", record->step->name,
           "namespace", record->namespace, "workload", record->name, "error", reply->message);
    if (lasting && (reply->outcome == KUBE_INVALID || reply->outcome == KUBE_REFUSED)) {
        job_warning(record, "RequestRefused", "Cannot %s: %s", record->step->name, reply->message);
    }
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct workload_record *record = record_of(writer);
    const struct step *step = record->step;
    LOG_DEBUG("request", "step", step->name, "namespace", record->namespace, "workload",
              record->name, "status", log_int(reply->status).text);
    if (reply->outcome == KUBE_OK && step != &step_delete && step != &step_delete_job) {
        take_in(record, reply->body);
    }
    if (step->finish(record, reply)) {
        /* A read between two failed writes is no success. */
        record->failures = step == &step_fetch_job ? record->failures : 0;
    } else if (target_of(record, step) == record->basis) {
        back_off(record, reply);
        if (reply->outcome != KUBE_OK) {
            report_failure(record, reply);
        }
    } else {
        atom_set(&record->refusal, NULL); /* It was judged on an object that has changed since. */
    }
    record->step = NULL;
    RC_SET(record->basis, NULL);
    record_enqueue(record);
    control_wake(record->control);
}

static void
on_timer(struct timer *timer)
{
    struct workload_record *record = CONTAINER_OF(timer, struct workload_record, timer);
    record_enqueue(record);
    control_wake(record->control);
}

void
writes_init(struct workload_record *record)
{
    static const struct kube_writer_ops ops = {compose, finish};
    record->writer.ops = &ops;
    record->timer.fire = on_timer;
}

static void
end_backoff(struct workload_record *record)
{
    record->retry_at = 0;
    atom_set(&record->refusal, NULL);
}

void
record_wake(struct workload_record *record)
{
    end_backoff(record);
    record_enqueue(record);
}

static void
queue_next(struct workload_record *record, usec_t now)
{
    struct control *control = record->control;
    struct next_write plan = next_write_plan(record, now);
    json_free(plan.patch);
    if (plan.step) {
        kube_writer_queue(control->client, &record->writer, plan.class);
    } else {
        kube_writer_cancel(control->client, &record->writer);
        record->at_front = false;
        job_events_obstacle(record);
    }
    timer_start(control->loop, &record->timer,
                plan.deadline == USEC_NEVER ? USEC_NEVER : plan.deadline - now);
}

void
reconcile(struct workload_record *record)
{
    release_observe(record);
    child_admission_observe(record);
    if (!record_tidy(record)) {
        return;
    }
    usec_t wait = record->retry_at ? record->retry_at - clock_monotonic() : 0;
    if (wait <= 0) {
        end_backoff(record);
    }
    usec_t now = clock_wall();
    sched_sync(record, now);
    estimates_observe(record);
    if (!record->control->active || record->control->shadow) {
        return;
    }
    pod_groups_follow(record);
    topology_ungate(record);
    lingering_review(record);
    if (kube_writer_in_flight(&record->writer)) {
        return;
    }
    if (wait > 0) {
        kube_writer_cancel(record->control->client, &record->writer);
        timer_start(record->control->loop, &record->timer, wait);
    } else {
        queue_next(record, now);
    }
}
