#include "leader_handover.h"

#include <inttypes.h>

#include "control/api/patch.h"
#include "control/quota/release.h"
#include "control/reconcile/pairing.h"
#include "control/reconcile/workload_status.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"
#include "usher/jobs/queued_pod.h"

#define MARKER_PREFIX "usher-catch-up-"
#define MARKER_TIMEOUT (3 * USEC_SECOND)

static void
end(struct control *control)
{
    struct leader_handover *handover = &control->handover;
    kube_writer_cancel(control->client, &handover->writer);
    timer_cancel(control->loop, &handover->timeout);
    atom_set(&handover->marker, NULL);
    control_wake(control);
}

static void
relist_jobs(struct control *control)
{
    VEC_FOR_EACH (jobs, &control->job_watches) {
        if ((*jobs)->store.informer) {
            informer_relist((*jobs)->store.informer);
        }
    }
}

/* Slow with a long queue, but it needs no write. */
static void
catch_up_by_listing(struct control *control)
{
    informer_relist(control->stores[STORE_WORKLOADS].informer);
    relist_jobs(control);
    end(control);
}

/* A Workload whose job is unknown shows that the jobs' watch lags.  Such jobs would be read one by
 * one, and start in the order of the replies, and ahead of older ones that have no Workload yet. */
static void
catch_up_on_jobs(struct control *control)
{
    LIST_FOR_EACH (link, &control->records) {
        const struct workload_record *record = CONTAINER_OF(link, struct workload_record, link);
        if (record_misses_job(record) && !record_list_error(record) &&
            !record->workload->meta.deleting && !record_condition(record, WORKLOAD_FINISHED)) {
            LOG_INFO("the watch has not brought every job; listing them");
            relist_jobs(control);
            return;
        }
    }
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct control *control = CONTAINER_OF(writer, struct control, handover.writer);
    request->verb = KUBE_POST;
    request->body = json_parse_string(
        "{\"apiVersion\":\"" KUEUE_API_VERSION
        "\",\"kind\":\"Workload\",\"spec\":{\"active\":false,"
        "\"podSets\":[{\"name\":\"main\",\"count\":0,\"template\":{\"spec\":{\"containers\":[]}}}]}}");
    patch_set_string(&request->body, "metadata", "name", control->handover.marker);
    kube_path(&control->stores[STORE_WORKLOADS].type->resource, control->config->namespace, NULL,
              NULL, &request->path);
    return true;
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    if (reply->outcome != KUBE_OK) {
        LOG_INFO("cannot write a marker; catching up by listing", "error", reply->message);
        catch_up_by_listing(CONTAINER_OF(writer, struct control, handover.writer));
    }
}

static void
on_timeout(struct timer *timer)
{
    LOG_INFO("the watch has not brought the marker; catching up by listing");
    catch_up_by_listing(CONTAINER_OF(timer, struct control, handover.timeout));
}

static void
on_pods_caught_up(void *aux)
{
    struct control *control = aux;
    control->handover.pods = NULL;
    control_wake(control);
}

/* The marker vouches for Workloads only, and the predecessor may have started queued pods. */
static void
catch_up_on_pods(struct control *control)
{
    const struct store *store = &control->stores[STORE_QUEUED_PODS];
    struct informer_options queued = {&store->type->resource,
                                      .label_selector = LABEL_MANAGED "=true"};
    if (store->informer && pods_are_queued(control->config)) {
        control->handover.pods = informer_refresh_start(control->client, store->informer, &queued,
                                                        on_pods_caught_up, control);
    }
}

void
leader_handover_begin(struct control *control)
{
    static const struct kube_writer_ops ops = {compose, finish};
    struct leader_handover *handover = &control->handover;
    catch_up_on_pods(control);
    if (store_is_listing(&control->stores[STORE_WORKLOADS])) {
        catch_up_by_listing(control);
        return;
    }
    char *name = xasprintf(MARKER_PREFIX "%" PRIx64, (uint64_t) clock_stamp());
    atom_set(&handover->marker, name);
    free(name);
    handover->writer.ops = &ops;
    handover->timeout.fire = on_timeout;
    kube_writer_queue(control->client, &handover->writer, KUBE_URGENT);
    timer_start(control->loop, &handover->timeout, MARKER_TIMEOUT);
}

void
leader_handover_destroy(struct control *control)
{
    informer_refresh_cancel(control->handover.pods);
    end(control);
}

bool
leader_handover_is_over(const struct control *control)
{
    return !control->handover.marker && !control->handover.pods;
}

bool
leader_handover_is_marker(const struct control *control, const struct workload *workload)
{
    return workload->meta.namespace == control->config->namespace && !workload->active &&
           !workload->has_owners && str_has_prefix(workload->meta.name, MARKER_PREFIX);
}

void
leader_handover_observe(struct workload_record *record, const struct workload *old)
{
    struct control *control = record->control;
    const struct workload *workload = record->workload;
    if (workload->meta.name == control->handover.marker) {
        catch_up_on_jobs(control);
        end(control);
    }
    record->admitted_elsewhere |= control->in_charge && workload->admission &&
                                  !(old && old->admission) &&
                                  !admission_equal(workload->admission, record->assumed->admission);
}

bool
leader_handover_revoke(struct workload_record *record)
{
    bool suspect = record->admitted_elsewhere && record->workload && record->workload->admission &&
                   record->managed && release_is_due(record);
    record->admitted_elsewhere = false;
    if (!suspect || !sched_is_overdrawn(record->control->sched, record->entry)) {
        return false;
    }
    assume_eviction(record,
                    &(struct eviction){EVICTION_REVOKED, NULL,
                                       "An earlier leader admitted the workload too late, to "
                                       "quota or nodes that had been given to another"});
    return true;
}
