#include "workload_pods.h"

#include <string.h>

#include "node_room.h"
#include "pod_writes.h"
#include "resource_claims.h"
#include "usher/base/clock.h"

/* Pods change in bursts, and this delay lets one reconcile serve a whole burst. */
#define BATCH_DELAY (5 * USEC_MS)

/* A healthy kubelet can take some seconds past the grace period to clean up. */
#define STUCK_AFTER (8 * USEC_SECOND)

/* While a pod is past its grace period, its node is looked at this often. */
#define OVERDUE_PERIOD USEC_SECOND

const void *
tracked_pod_key(const char *uid)
{
    return table_number(hash_string(uid, 0));
}

const char *
tracked_pod_name(const struct tracked_pod *tracked)
{
    return tracked->uid + strlen(tracked->uid) + 1;
}

/* The API server binds no pod that is deleted, and only Usher lifts the topology gate. */
bool
tracked_pod_holds_node(const struct tracked_pod *tracked)
{
    const struct pod *pod = &tracked->pod;
    return pod->usage && (pod->node ? !tracked->stranded : !pod->killed_at && !pod->gate);
}

static void
add_counts(struct pod_counts *sum, const struct pod_counts *counts, int32_t sign)
{
    sum->holding += sign * counts->holding;
    sum->terminating += sign * counts->terminating;
    sum->unbound += sign * counts->unbound;
    sum->stuck += sign * counts->stuck;
    sum->stranded += sign * counts->stranded;
    sum->wanted += sign * counts->wanted;
    sum->ready += sign * counts->ready;
    sum->running += sign * counts->running;
    sum->troubled += sign * counts->troubled;
    sum->succeeded += sign * counts->succeeded;
}

static struct pod_bucket *
bucket_of(const struct tracked_pod *tracked)
{
    struct workload_pods *pods = tracked->pods;
    const struct pod *pod = &tracked->pod;
    const struct claim_holder *holder =
        resource_claims_find(pods->index->records->resource_claims, pods->namespace, tracked->uid);
    const struct claim_cost *claims = holder ? holder->cost : NULL;
    VEC_FOR_EACH (bucket, &pods->buckets) {
        if (bucket->pod_set == pod->pod_set && bucket->usage == pod->usage &&
            bucket->claims == claims) {
            return bucket;
        }
    }
    if (!pods->buckets.capacity) {
        /* Most Workloads need one bucket, and there can be as many Workloads as pods. */
        pods->buckets.items = xmalloc(sizeof *pods->buckets.items);
        pods->buckets.capacity = 1;
    }
    VEC_PUSH(&pods->buckets,
             (struct pod_bucket){.pod_set = pod->pod_set, .usage = pod->usage, .claims = claims});
    return &pods->buckets.items[pods->buckets.n - 1];
}

/* Adds the pod to its bucket, or removes it.  An empty bucket goes, since pods keep its key
 * alive. */
void
tracked_pod_count(const struct tracked_pod *tracked, int32_t sign)
{
    const struct pod *pod = &tracked->pod;
    struct workload_pods *pods = tracked->pods;
    bool holding = tracked_pod_holds_node(tracked), wanted = pod->usage && !pod->killed_at;
    struct pod_counts own = {
        .holding = holding,
        .terminating = holding && pod->killed_at,
        .unbound = holding && !pod->node,
        .stuck = tracked->stuck,
        .stranded = tracked->stranded,
        .wanted = wanted,
        .ready = wanted && pod->ready,
        .running = wanted && pod->stage == POD_RUNNING,
        .troubled = wanted && pod->trouble,
        .succeeded = pod->phase == POD_SUCCEEDED,
    };
    struct pod_bucket *bucket = bucket_of(tracked);
    add_counts(&bucket->counts, &own, sign);
    bucket->n_pods += sign;
    if (!bucket->n_pods) {
        *bucket = pods->buckets.items[--pods->buckets.n];
    }
}

static struct pod_counts
sum_buckets(const struct workload_pods *pods, const atom_t *pod_set)
{
    struct pod_counts sum = {0};
    for (size_t i = 0; pods && i < pods->buckets.n; i++) {
        if (!pod_set || pods->buckets.items[i].pod_set == *pod_set) {
            add_counts(&sum, &pods->buckets.items[i].counts, 1);
        }
    }
    return sum;
}

struct pod_counts
workload_pods_count(const struct workload_pods *pods)
{
    return sum_buckets(pods, NULL);
}

struct pod_counts
workload_pods_count_set(const struct workload_pods *pods, atom_t pod_set)
{
    return sum_buckets(pods, &pod_set);
}

void
workload_pods_enqueue_after(struct workload_pods *pods, usec_t delay)
{
    timer_start_by(pods->index->runtime->loop, &pods->timer, delay);
}

/* Works out 'stranded' and 'stuck'.  The pod must be out of its bucket meanwhile. */
static void
update_overdue(struct tracked_pod *tracked, usec_t now)
{
    struct workload_pods *pods = tracked->pods;
    const struct pod *pod = &tracked->pod;
    tracked->stranded = tracked->stuck = false;
    if (!pod->killed_at || !pod->node || !pod->usage) {
        return;
    }
    const struct cache *cache = pods->index->records->cache;
    if (pod->killed_at <= now) {
        tracked->stranded = node_is_lost(cache, pod->node);
        tracked->stuck = pod->killed_at + STUCK_AFTER <= now && node_is_ready(cache, pod->node);
    }
    usec_t next = pod->killed_at > now ? pod->killed_at : now + OVERDUE_PERIOD;
    pods->next_overdue = MIN(pods->next_overdue, next);
}

/* Returns whether any pod's 'stranded' or 'stuck' has changed. */
static bool
update_all_overdue(struct workload_pods *pods, usec_t now)
{
    bool changed = false;
    pods->next_overdue = USEC_NEVER;
    WORKLOAD_PODS_FOR_EACH (tracked, pods) {
        if (tracked->pod.killed_at) {
            bool stranded = tracked->stranded, stuck = tracked->stuck;
            tracked_pod_count(tracked, -1);
            update_overdue(tracked, now);
            tracked_pod_count(tracked, 1);
            changed |= stranded != tracked->stranded || stuck != tracked->stuck;
        }
    }
    return changed;
}

static struct workload_record *
find_record(const struct workload_pods *pods)
{
    return records_find(pods->index->records, pods->namespace, pods->name);
}

static void
on_timer(struct timer *timer)
{
    struct workload_pods *pods = CONTAINER_OF(timer, struct workload_pods, timer);
    usec_t now = clock_wall();
    if (pods->next_overdue <= now && update_all_overdue(pods, now)) {
        pods->index->overdue_changed(pods->index->aux, pods->namespace, pods->name);
    }
    struct workload_record *record = find_record(pods);
    if (record) {
        record_enqueue(record);
    }
    runtime_wake(pods->index->runtime);
    if (list_is_empty(&pods->all)) {
        workload_pods_destroy(pods);
    } else if (pods->next_overdue != USEC_NEVER) {
        workload_pods_enqueue_after(pods, pods->next_overdue - now);
    }
}

bool
workload_pods_are_listed(const struct cache *cache)
{
    return cache->pods->informer && informer_is_synced(cache->pods->informer);
}

static struct workload_pods *
workload_pods_ensure(struct pod_index *index, const char *name, const cJSON *pod)
{
    const char *namespace = json_string(pod, "metadata.namespace");
    struct table *all = &index->by_workload;
    struct workload_pods *pods = table_find(all, atom_find(namespace), atom_find(name));
    if (!pods) {
        pods = xmalloc(sizeof *pods);
        *pods = (struct workload_pods){index, atom_new(namespace), atom_new(name),
                                       .next_overdue = USEC_NEVER, .timer.fire = on_timer};
        pods->local_queue = atom_new(meta_label(pod, LABEL_LOCAL_QUEUE));
        pods->cluster_queue = atom_new(meta_label(pod, LABEL_CLUSTER_QUEUE));
        list_init(&pods->all);
        table_put(all, pods->namespace, pods->name, pods);
        struct workload_record *record = find_record(pods);
        if (record) {
            record->pods = pods;
        }
        node_room_follow_charge(pods, record);
    }
    return pods;
}

void
workload_pods_destroy(struct workload_pods *pods)
{
    WORKLOAD_PODS_FOR_EACH (tracked, pods) {
        tracked_pod_destroy(tracked);
    }
    node_room_follow_charge(pods, NULL);
    struct workload_record *record = find_record(pods);
    if (record) {
        record->pods = NULL;
    }
    table_remove(&pods->index->by_workload, pods->namespace, pods->name);
    timer_cancel(pods->index->runtime->loop, &pods->timer);
    VEC_DESTROY(&pods->buckets);
    atom_unref(pods->namespace);
    atom_unref(pods->name);
    atom_unref(pods->local_queue);
    atom_unref(pods->cluster_queue);
    free(pods);
}

struct tracked_pod *
tracked_pod_create(struct pod_index *index, const char *workload, const cJSON *object)
{
    const char *uid = str_or(json_string(object, "metadata.uid"), "");
    const char *name = str_or(json_string(object, "metadata.name"), "");
    size_t uid_size = strlen(uid) + 1, name_size = strlen(name) + 1;
    size_t size = offsetof(struct tracked_pod, uid) + uid_size + name_size;
    struct tracked_pod *tracked = xcalloc(1, MAX(size, sizeof *tracked));
    memcpy(tracked->uid, uid, uid_size);
    memcpy(tracked->uid + uid_size, name, name_size);
    tracked->pods = workload_pods_ensure(index, workload, object);
    list_append(&tracked->pods->all, &tracked->link);
    table_put(&index->pods, NULL, tracked_pod_key(uid), tracked);
    tracked_pod_count(tracked, 1);
    struct workload_record *record = find_record(tracked->pods);
    if (record && workload_pods_are_listed(index->records->cache)) {
        record->pod_added_at = clock_monotonic();
    }
    return tracked;
}

static void
update_troubled_since(struct workload_pods *pods)
{
    if (!workload_pods_count(pods).troubled) {
        pods->troubled_since = 0;
    } else if (!pods->troubled_since) {
        pods->troubled_since = clock_wall();
    }
}

void
tracked_pod_update(struct tracked_pod *tracked, const cJSON *object)
{
    struct workload_pods *pods = tracked->pods;
    struct pod old = tracked->pod, new;
    pod_init(&new, object, pods->index->runtime->config);
    tracked->unlisted = false;
    if (pod_equal(&old, &new)) {
        pod_destroy(&new);
        return;
    }
    struct workload_record *record = find_record(pods);
    if (old.gate && !new.gate &&new.usage) {
        const struct job *job = record ? record->owner->job : NULL;
        counters_add_ungating(pods->index->counters, record, GATE_TOPOLOGY,
                              job && job->kind == &pod_group_kind);
    }
    if (record && new.killed_at && !old.killed_at) {
        record->pod_deleted_at = clock_monotonic();
    }
    tracked_pod_count(tracked, -1);
    tracked->pod = new;
    update_overdue(tracked, clock_wall());
    tracked_pod_count(tracked, 1);
    update_troubled_since(pods);
    node_room_recount(tracked, &old);
    pod_writes_pod_changed(tracked);
    pod_destroy(&old);
    workload_pods_enqueue_after(pods, BATCH_DELAY);
}

void
tracked_pod_destroy(struct tracked_pod *tracked)
{
    struct workload_pods *pods = tracked->pods;
    pod_writes_pod_gone(tracked);
    tracked_pod_count(tracked, -1);
    update_troubled_since(pods);
    struct pod old = tracked->pod;
    tracked->pod = (struct pod){0};
    node_room_recount(tracked, &old);
    pod_destroy(&old);
    table_remove(&pods->index->pods, NULL, tracked_pod_key(tracked->uid));
    list_remove(&tracked->link);
    free(tracked);
    workload_pods_enqueue_after(pods, list_is_empty(&pods->all) ? 0 : BATCH_DELAY);
}
