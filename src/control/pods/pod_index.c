#include "pod_index.h"

#include "node_room.h"
#include "other_pods.h"
#include "resource_claims.h"
#include "usher/jobs/queued_pod.h"

static struct tracked_pod *
find(const struct pod_index *index, const char *uid)
{
    return table_find(&index->pods, NULL, tracked_pod_key(uid));
}

static struct owner_ref
read_controller(const cJSON *pod)
{
    const cJSON *owner = object_controller(pod);
    return (struct owner_ref){json_string(owner, "apiVersion"), json_string(owner, "kind"),
                              json_string(owner, "name"), atom_find(json_string(owner, "uid"))};
}

/* Whether a pod with the marks of the record's job belongs to something that copied its template.
 * 'last' is the last known owner in the chain of the pod's controllers. */
static bool
is_copy(const struct workload_record *record, const struct owner_ref *last)
{
    if (!record || !record->owner->job || record_job_is_deleted(record)) {
        return false; /* The controller may be a child that the job left behind. */
    }
    const struct job_kind *kind = record->owner->job->kind;
    if (!last->kind || kind->counts_pods) {
        return true;
    }
    /* The pod may have been seen before the child job that leads to it. */
    return job_kind_owns_only_jobs(kind) && !job_kind_find(last->api_version, last->kind);
}

/* The name of the pod's Workload, or NULL. */
static const char *
find_workload_name(const struct pod_index *index, const cJSON *pod)
{
    const char *marked = pod_read_workload(pod);
    if (meta_has_label(pod, LABEL_MANAGED)) {
        return marked;
    }
    atom_t namespace = atom_find(json_string(pod, "metadata.namespace"));
    struct owner_ref controller = read_controller(pod);
    const struct job *top;
    const struct workload_record *record =
        records_find_ancestor(index->records, namespace, &controller, &top);
    if (record) {
        return record->name;
    }
    bool copied = marked && controller.kind &&
                  is_copy(records_find(index->records, namespace, atom_find(marked)),
                          top ? &top->owner : &controller);
    return copied ? NULL : marked;
}

/* Live pods are tracked.  So are succeeded pods, if the job's readiness is worked out from them. */
static bool
should_track(const struct pod_index *index, const cJSON *pod, const char *workload)
{
    enum pod_phase phase = pod_read_phase(pod);
    if (phase != POD_SUCCEEDED) {
        return phase == POD_LIVE;
    }
    const struct workload_record *record = records_find(
        index->records, atom_find(json_string(pod, "metadata.namespace")), atom_find(workload));
    return record && record->owner->job && record->owner->job->ready == JOB_SILENT &&
           record_holds_quota(record);
}

static void
on_changed(void *aux, const cJSON *pod)
{
    struct pod_index *index = aux;
    struct other_pods *other_pods = index->other_pods;
    struct tracked_pod *tracked = find(index, json_string(pod, "metadata.uid"));
    const char *workload = tracked ? tracked->pods->name : find_workload_name(index, pod);
    if (!workload) {
        if (other_pods && other_pods_take(other_pods, pod)) {
            runtime_wake(index->runtime);
        }
        index->other_pod_changed(index->aux, pod);
        return;
    }
    if (!tracked && other_pods) {
        other_pods_forget(other_pods, pod);
    }
    if (should_track(index, pod, workload)) {
        tracked_pod_update(tracked ? tracked : tracked_pod_create(index, workload, pod), pod);
    } else if (tracked) {
        tracked_pod_destroy(tracked);
    }
}

static void
on_deleted(void *aux, const cJSON *pod)
{
    struct pod_index *index = aux;
    struct tracked_pod *tracked = find(index, json_string(pod, "metadata.uid"));
    if (tracked) {
        tracked_pod_destroy(tracked);
    } else if (index->other_pods && other_pods_forget(index->other_pods, pod)) {
        runtime_wake(index->runtime);
    }
}

static void
on_listing(void *aux)
{
    struct pod_index *index = aux;
    TABLE_FOR_EACH (struct tracked_pod, tracked, &index->pods) {
        tracked->unlisted = true;
    }
    if (index->other_pods) {
        other_pods_begin_list(index->other_pods);
    }
}

static void
on_listed(void *aux)
{
    struct pod_index *index = aux;
    TABLE_FOR_EACH (struct tracked_pod, tracked, &index->pods) {
        if (tracked->unlisted) {
            tracked_pod_destroy(tracked);
        }
    }
    if (index->other_pods) {
        other_pods_end_list(index->other_pods);
    }
}

void
pod_index_init(struct pod_index *index, struct records *records, struct counters *counters)
{
    static const struct informer_ops ops = {on_listing, on_listed, on_changed, on_deleted};
    *index = (struct pod_index){records->runtime, records, .counters = counters};
    store_observe(records->cache->pods, &ops, index);
    resource_claims_create(index);
}

void
pod_index_destroy(struct pod_index *index)
{
    TABLE_FOR_EACH (struct workload_pods, pods, &index->by_workload) {
        workload_pods_destroy(pods);
    }
    resource_claims_destroy(index->records->resource_claims);
    other_pods_destroy(index->other_pods);
}

void
pod_index_count_other_pods(struct pod_index *index)
{
    struct informer *informer = index->records->cache->pods->informer;
    if (!index->other_pods) {
        index->other_pods = other_pods_create(index->records->sched, index->runtime->config);
        TABLE_FOR_EACH (struct tracked_pod, tracked, &index->pods) {
            node_room_recount(tracked, &tracked->pod);
        }
        if (informer) {
            informer_relist(informer);
        }
        resource_claims_relist(index->records->resource_claims);
    }
}

bool
pod_index_holds_node(const struct pod_index *index, const char *uid)
{
    const struct tracked_pod *tracked = find(index, uid);
    return tracked && tracked_pod_holds_node(tracked);
}
