#include "writes.h"

#include "announce.h"
#include "child_admission.h"
#include "control/pods/pods.h"
#include "estimates.h"
#include "facts.h"
#include "intake.h"
#include "lingering.h"
#include "plan.h"
#include "release.h"
#include "ungate.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

static struct unit *
unit_of(struct kube_writer *writer)
{
    return CONTAINER_OF(writer, struct unit, writer);
}

static const struct meta *
target_of(const struct unit *unit, const struct step *step)
{
    return step->on_job ? (const struct meta *) unit->job : (const struct meta *) unit->workload;
}

static void
back_off(struct unit *unit, const struct kube_reply *reply)
{
    if (unit->failures < UINT8_MAX) {
        unit->failures++;
    }
    unit->retry_at = clock_monotonic() + kube_backoff(unit->failures, reply);
}

/* The plan is made again here, because the unit may have waited long for its turn. */
static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct unit *unit = unit_of(writer);
    if (!control_may_write(unit->control) || list_is_linked(&unit->touched)) {
        return false; /* Its review queues it again. */
    }
    struct plan plan = plan_next(unit, clock_wall());
    if (plan.step && plan.step->compose(unit, plan.patch, request)) {
        unit->step = plan.step;
        RC_SET(unit->basis, target_of(unit, plan.step));
        return true;
    }
    if (plan.step && !unit->intent->start_failure) {
        back_off(unit, &(struct kube_reply){0});
    }
    unit_touch(unit);
    control_wake(unit->control);
    return false;
}

static void
take_in(struct unit *unit, const cJSON *object)
{
    if (!unit->step->on_job) {
        informer_offer(unit->control->stores[STORE_WORKLOADS].informer, object);
        return;
    }
    const struct job_store *jobs = intake_kind_store(
        unit->control, control_job_kind(unit->control, json_string(object, "apiVersion"),
                                        json_string(object, "kind")));
    if (jobs) {
        informer_offer(jobs->store.informer, object);
    }
}

static void
report_failure(struct unit *unit, const struct kube_reply *reply)
{
    /* The first few are mostly races, which the watch is about to explain. */
    bool lasting = unit->failures > 2 || reply->outcome == KUBE_REFUSED;
    LOG_AT(lasting ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG, "request failed", "step", unit->step->name,
           "namespace", unit->namespace, "workload", unit->name, "error", reply->message);
    if (lasting && (reply->outcome == KUBE_INVALID || reply->outcome == KUBE_REFUSED)) {
        announce_problem(unit, "RequestRefused", "Cannot %s: %s", unit->step->name, reply->message);
    }
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct unit *unit = unit_of(writer);
    const struct step *step = unit->step;
    LOG_DEBUG("request", "step", step->name, "namespace", unit->namespace, "workload", unit->name,
              "status", log_int(reply->status).text);
    if (reply->outcome == KUBE_OK && step != &step_delete && step != &step_delete_job) {
        take_in(unit, reply->body);
    }
    if (step->finish(unit, reply)) {
        /* A read between two failed writes is no success. */
        unit->failures = step == &step_fetch_job ? unit->failures : 0;
    } else if (target_of(unit, step) == unit->basis) {
        back_off(unit, reply);
        if (reply->outcome != KUBE_OK) {
            report_failure(unit, reply);
        }
    } else {
        atom_set(&unit->refusal, NULL); /* It was judged on an object that has changed since. */
    }
    unit->step = NULL;
    RC_SET(unit->basis, NULL);
    unit_touch(unit);
    control_wake(unit->control);
}

static void
on_timer(struct timer *timer)
{
    struct unit *unit = CONTAINER_OF(timer, struct unit, timer);
    unit_touch(unit);
    control_wake(unit->control);
}

void
writes_init(struct unit *unit)
{
    static const struct kube_writer_ops ops = {compose, finish};
    unit->writer.ops = &ops;
    unit->timer.fire = on_timer;
}

static void
end_backoff(struct unit *unit)
{
    unit->retry_at = 0;
    atom_set(&unit->refusal, NULL);
}

void
writes_wake(struct unit *unit)
{
    end_backoff(unit);
    unit_touch(unit);
}

static void
queue_next(struct unit *unit, usec_t now)
{
    struct control *control = unit->control;
    struct plan plan = plan_next(unit, now);
    json_free(plan.patch);
    if (plan.step) {
        kube_writer_queue(control->client, &unit->writer, plan.class);
    } else {
        kube_writer_cancel(control->client, &unit->writer);
        unit->at_front = false;
        announce_obstacle(unit);
    }
    timer_start(control->loop, &unit->timer,
                plan.deadline == USEC_NEVER ? USEC_NEVER : plan.deadline - now);
}

void
writes_review(struct unit *unit)
{
    release_observe(unit);
    child_admission_observe(unit);
    if (!unit_tidy(unit)) {
        return;
    }
    usec_t wait = unit->retry_at ? unit->retry_at - clock_monotonic() : 0;
    if (wait <= 0) {
        end_backoff(unit);
    }
    usec_t now = clock_wall();
    facts_report(unit, now);
    estimates_observe(unit);
    if (!unit->control->active || unit->control->shadow) {
        return;
    }
    pods_follow(unit);
    ungate_review(unit);
    lingering_review(unit);
    if (kube_writer_in_flight(&unit->writer)) {
        return;
    }
    if (wait > 0) {
        kube_writer_cancel(unit->control->client, &unit->writer);
        timer_start(unit->control->loop, &unit->timer, wait);
    } else {
        queue_next(unit, now);
    }
}
