#include "reconciler.h"

#include "check_controllers.h"
#include "child_admission.h"
#include "control/dependencies/dependencies.h"
#include "control/job_history/job_history.h"
#include "control/pods/creation_failures.h"
#include "control/pods/pod_progress.h"
#include "control/quota/charge.h"
#include "control/quota/lingering.h"
#include "control/quota/release.h"
#include "control/report/job_events.h"
#include "control/top/top_requests.h"
#include "control/topology/topology_ungater.h"
#include "late_admission.h"
#include "next_write.h"
#include "sched_sync.h"
#include "sync_quota_objects.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

/* These limit a turn, so that a long work queue does not hold up the loop.  One record can be slow:
 * a new device selector is evaluated on every published device. */
#define RECORDS_PER_TURN 1000
#define TURN_TIME (500 * USEC_MS)

static const struct meta *
target_of(const struct workload_record *record, const struct step *step)
{
    return step->on_job ? (const struct meta *) record->owner->job
                        : (const struct meta *) record->workload;
}

/* The plan is made again here, because the record may have waited long for its turn. */
static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct workload_record *record = CONTAINER_OF(writer, struct workload_record, writer);
    if (!cache_may_write(record->records->cache) || list_is_linked(&record->work_link)) {
        return false; /* Reconciling the record queues the write again. */
    }
    struct next_write plan = next_write_plan(record, clock_wall());
    request->body = plan.patch;
    if (plan.step && plan.step->compose(record, request)) {
        record->step = plan.step;
        RC_SET(record->basis, target_of(record, plan.step));
        return true;
    }
    if (plan.step && !record->assumed->start_failure) {
        kube_retry_later(&record->retry, NULL);
    }
    record_enqueue(record);
    return false;
}

static void
offer_reply(struct workload_record *record, const cJSON *object)
{
    if (!record->step->on_job) {
        informer_offer(record->records->cache->workloads->informer, object);
        return;
    }
    const struct job_watch *watch = job_watch_of_object(record->records->cache, object);
    if (watch) {
        informer_offer(watch->store->informer, object);
    }
}

static void
report_failure(struct workload_record *record, const struct kube_reply *reply)
{
    /* The first few failures are mostly races, which the next watch event resolves. */
    bool lasting = record->retry.failures > 2 || reply->outcome == KUBE_REFUSED;
    LOG_AT(lasting ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG, "request failed", "step", record->step->name,
           "namespace", record->namespace, "workload", record->name, "error", reply->message);
    if (lasting && kube_reply_is_refusal(reply)) {
        job_warning(record, "RequestRefused", "Cannot %s: %s", record->step->name, reply->message);
    }
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct workload_record *record = CONTAINER_OF(writer, struct workload_record, writer);
    const struct step *step = record->step;
    LOG_DEBUG("request", "step", step->name, "namespace", record->namespace, "workload",
              record->name, "status", log_int(reply->status).text);
    if (reply->outcome == KUBE_OK && step != &step_delete && step != &step_delete_job) {
        offer_reply(record, reply->body);
    }
    if (step->finish(record, reply)) {
        /* Reading the job does not reset the count of failed writes. */
        record->retry.failures = step == &step_fetch_job ? record->retry.failures : 0;
    } else if (target_of(record, step) == record->basis) {
        kube_retry_later(&record->retry, reply);
        if (reply->outcome != KUBE_OK) {
            report_failure(record, reply);
        }
    } else {
        atom_set(&record->refusal, NULL); /* The object has changed since it was refused. */
    }
    record->step = NULL;
    record->writing_status = false;
    RC_SET(record->basis, NULL);
    record_enqueue(record);
}

static void
queue_next(struct workload_record *record, usec_t now)
{
    static const struct kube_writer_ops ops = {compose, finish};
    struct runtime *runtime = record_runtime(record);
    struct next_write plan = next_write_plan(record, now);
    json_free(plan.patch);
    if (plan.step) {
        record->writer.ops = &ops;
        kube_writer_queue(runtime->client, &record->writer, plan.class);
    } else {
        kube_writer_cancel(runtime->client, &record->writer);
        record->at_front = false;
        job_events_obstacle(record);
        dependencies_warn(record);
    }
    timer_start(runtime->loop, &record->timer,
                plan.deadline == USEC_NEVER ? USEC_NEVER : plan.deadline - now);
}

/* Tells the scheduler the record's state.  A replica that decides first looks for a cause to evict
 * or move the workload. */
static void
sync_and_check(struct reconciler *reconciler, struct workload_record *record, usec_t now)
{
    if (runtime_decides(record_runtime(record)) && record->workload &&
        record->workload->admission && sched_sync_applies(record)) {
        if (!record->entry) {
            sched_sync(record, now); /* Both checks compare with the scheduler's entry. */
        }
        failed_nodes_replace(reconciler->failed_nodes, record);
        charge_evict_if_outgrown(record);
    }
    sched_sync(record, now);
    if (late_admission_revoke(record)) {
        sched_sync(record, now);
    }
}

/* May destroy the record. */
static void
reconcile(struct reconciler *reconciler, struct workload_record *record)
{
    struct runtime *runtime = record_runtime(record);
    release_observe(record);
    child_admission_observe(record);
    preemption_log_observe(&reconciler->preemption_log, record);
    if (!pairing_tidy(&reconciler->pairing, record)) {
        return;
    }
    job_history_observe(record);
    dependencies_observe(record);
    usec_t wait = retry_wait(&record->retry, clock_monotonic());
    if (!wait) {
        atom_set(&record->refusal, NULL);
    }
    usec_t now = clock_wall();
    sync_and_check(reconciler, record, now);
    top_requests_observe(record);
    estimates_observe(reconciler->estimates, record);
    if (!runtime_writes(runtime)) {
        return;
    }
    creation_failures_observe(record, record_may_run(record) && pod_progress_lacks_pods(record));
    pod_groups_follow(record);
    topology_ungater_reconcile(record);
    lingering_reconcile(record);
    if (kube_writer_in_flight(&record->writer)) {
        return;
    }
    if (wait) {
        kube_writer_cancel(runtime->client, &record->writer);
        timer_start(runtime->loop, &record->timer, wait);
    } else {
        queue_next(record, now);
    }
}

static struct workload_record *
pop_record(struct records *records)
{
    struct list *link = list_pop(&records->work_queue);
    return link ? CONTAINER_OF(link, struct workload_record, work_link) : NULL;
}

/* What concerns several records is worked out once all of them have been reconciled. */
static void
update_if_idle(struct records *records)
{
    if (list_is_empty(&records->work_queue)) {
        dependencies_update(records->dependencies);
    }
    if (list_is_empty(&records->work_queue)) {
        top_requests_update(records->top_requests);
    }
}

bool
reconciler_run(struct reconciler *reconciler)
{
    struct workload_record *record;
    usec_t end = clock_monotonic() + TURN_TIME;
    update_if_idle(reconciler->records);
    for (size_t i = 0; i < RECORDS_PER_TURN && (record = pop_record(reconciler->records)); i++) {
        reconcile(reconciler, record);
        reconciler->n_reconciled++;
        update_if_idle(reconciler->records);
        if (clock_monotonic() > end) {
            break;
        }
    }
    preemption_advance(&reconciler->preemptions, reconciler->pairing.groups->counters);
    return list_is_empty(&reconciler->records->work_queue);
}

void
reconciler_discard_work(struct reconciler *reconciler)
{
    for (struct workload_record *record; (record = pop_record(reconciler->records));) {
        pairing_tidy(&reconciler->pairing, record);
    }
}

void
reconciler_init(struct reconciler *reconciler, struct pod_groups *groups,
                struct failed_nodes *failed_nodes, struct estimates *estimates)
{
    *reconciler = (struct reconciler){groups->records, estimates, .failed_nodes = failed_nodes};
    list_init(&reconciler->preemptions.victims);
    sync_quota_objects_start(reconciler->records);
    check_controllers_start(reconciler->records);
    pairing_init(&reconciler->pairing, groups);
}

void
reconciler_destroy(struct reconciler *reconciler)
{
    pairing_destroy(&reconciler->pairing);
    preemption_log_destroy(&reconciler->preemption_log);
}
