#include "leader_handover.h"

#include <inttypes.h>

#include "control/api/patch.h"
#include "control/reconcile/sched_sync.h"
#include "control/workload/assumed.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"
#include "usher/jobs/queued_pod.h"
#include "usher/kube/informer_refresh.h"

#define MARKER_TIMEOUT (3 * USEC_SECOND)

static void
end(struct leader_handover *handover)
{
    kube_writer_cancel(handover->runtime->client, &handover->writer);
    timer_cancel(handover->runtime->loop, &handover->timeout);
    atom_set(&handover->marker, NULL);
    runtime_wake(handover->runtime);
}

static void
relist_jobs(struct leader_handover *handover)
{
    VEC_FOR_EACH (watch, &handover->records->cache->jobs->kinds) {
        if ((*watch)->store->informer) {
            informer_relist((*watch)->store->informer);
        }
    }
}

/* Lists Workloads and jobs afresh.  That is slow with a long queue, but needs no marker. */
static void
catch_up_by_listing(struct leader_handover *handover)
{
    informer_relist(handover->records->cache->workloads->informer);
    relist_jobs(handover);
    end(handover);
}

/* A Workload whose job is unknown shows that the watch of jobs lags, so jobs are listed.  Read one
 * by one, they would start in the order of the replies, ahead of older jobs with no Workload. */
static void
catch_up_on_jobs(struct leader_handover *handover)
{
    RECORDS_FOR_EACH (record, handover->records) {
        if (record_misses_job(record) && !record_list_error(record) &&
            !record->workload->meta.deleting && !record_condition(record, WORKLOAD_FINISHED)) {
            LOG_INFO("the watch has not brought every job; listing them");
            relist_jobs(handover);
            return;
        }
    }
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct leader_handover *handover = CONTAINER_OF(writer, struct leader_handover, writer);
    request->verb = KUBE_POST;
    request->body = json_parse_string(
        "{\"apiVersion\":\"" KUEUE_API_VERSION
        "\",\"kind\":\"Workload\",\"spec\":{\"active\":false,"
        "\"podSets\":[{\"name\":\"main\",\"count\":0,\"template\":{\"spec\":{\"containers\":[]}}}]}}");
    patch_set_string(&request->body, "metadata", "name", handover->marker);
    kube_path(&handover->records->cache->workloads->type->resource,
              handover->runtime->config->namespace, NULL, NULL, &request->path);
    return true;
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    if (reply->outcome != KUBE_OK) {
        LOG_INFO("cannot write a marker; catching up by listing", "error", reply->message);
        catch_up_by_listing(CONTAINER_OF(writer, struct leader_handover, writer));
    }
}

static void
on_timeout(struct timer *timer)
{
    LOG_INFO("the watch has not brought the marker; catching up by listing");
    catch_up_by_listing(CONTAINER_OF(timer, struct leader_handover, timeout));
}

static void
on_pods_caught_up(void *aux)
{
    struct leader_handover *handover = aux;
    handover->pods = NULL;
    runtime_wake(handover->runtime);
}

/* The marker covers only the watch of Workloads, and the last leader may have started queued
 * pods. */
static void
catch_up_on_pods(struct leader_handover *handover)
{
    const struct store *store = handover->records->cache->pods;
    struct informer_options queued = {&store->type->resource,
                                      .label_selector = LABEL_MANAGED "=true"};
    if (store->informer && pods_are_queued(handover->runtime->config)) {
        handover->pods = informer_refresh_start(handover->runtime->client, store->informer, &queued,
                                                on_pods_caught_up, handover);
    }
}

void
leader_handover_begin(struct leader_handover *handover)
{
    static const struct kube_writer_ops ops = {compose, finish};
    catch_up_on_pods(handover);
    if (store_is_listing(handover->records->cache->workloads)) {
        catch_up_by_listing(handover);
        return;
    }
    char *name = xasprintf(HANDOVER_MARKER_PREFIX "%" PRIx64, (uint64_t) clock_stamp());
    atom_set(&handover->marker, name);
    free(name);
    handover->writer.ops = &ops;
    handover->timeout.fire = on_timeout;
    kube_writer_queue(handover->runtime->client, &handover->writer, KUBE_URGENT);
    timer_start(handover->runtime->loop, &handover->timeout, MARKER_TIMEOUT);
}

void
leader_handover_destroy(struct leader_handover *handover)
{
    informer_refresh_cancel(handover->pods);
    end(handover);
}

void
leader_handover_observe(struct leader_handover *handover, const struct store_change *change)
{
    if (change->new && change->meta->name == handover->marker) {
        catch_up_on_jobs(handover);
        end(handover);
    }
}

/* The marker does not cover the watches of jobs.  A job that holds quota and seems stopped may have
 * been started by the last leader, so it is read again before its quota is freed. */
static bool
may_have_started(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    return job && !job_is_of_pods(job) && record_holds_quota(record) &&
           (job->suspended || record_condition(record, WORKLOAD_EVICTED));
}

bool
leader_handover_finish(struct leader_handover *handover)
{
    if (handover->marker || handover->pods) {
        return false;
    }
    RECORDS_FOR_EACH (record, handover->records) {
        sched_sync_load_claim(record);
        record->owner->refetch |= may_have_started(record);
    }
    return true;
}
