#include "pod_replacement.h"

#include "control/api/patch.h"
#include "control/cache/shared_kinds.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

/* Before each round, so that controllers can finish adopting pods or take in a new template. */
#define ROUND_DELAY USEC_SECOND

/* A pod that is made this soon after the deletions, with no gate, is one that came back. */
#define RETURN_WINDOW USEC_HOUR

#define PAGE_SIZE "250"

static const struct kube_resource pods = {"", "v1", "pods", "Pod"};
static const struct kube_resource replica_sets = {"apps", "v1", "replicasets", "ReplicaSet"};
static const struct kube_resource stateful_sets = {"apps", "v1", "statefulsets", "StatefulSet"};

enum sweep_step {
    SWEEP_IDLE,
    SWEEP_LIST_OWNERS,
    SWEEP_LIST_PODS,
    SWEEP_PROBE,
    SWEEP_MARK,
    SWEEP_DELETE,
};

static const char *const step_names[] = {
    [SWEEP_LIST_OWNERS] = "list the owners of its pods",
    [SWEEP_LIST_PODS] = "list its pods",
    [SWEEP_PROBE] = "mark its pod templates",
    [SWEEP_MARK] = "mark its pod templates",
    [SWEEP_DELETE] = "delete a pod",
};

/* What one round has found. */
struct round {
    enum sweep_step step;
    char *next_page;
    struct table owners; /* The UIDs of the controllers of the parent's pods, as atoms. */
    VEC(cJSON *) unmarked_sets;
    bool sets_lag;                     /* The controller has yet to see a ReplicaSet's last edit. */
    VEC(struct kube_request) requests; /* Those of this step or the next that are still to send. */
    size_t n_deleted, n_returned;
};

struct sweep {
    struct cache *cache;
    const struct serving_owner *owner; /* Counted. */
    struct kube_writer writer;
    struct timer timer;
    struct round round;
    bool wanted, check_pods; /* The first: another round is to begin. */
    struct retry retry;
    uint32_t last_warning; /* Its hash, so that it is not repeated. */
    usec_t deleted_at;     /* When it began to delete pods, cut to the second; or 0. */
};

static const struct kube_resource *
parent_resource(const struct sweep *sweep)
{
    return &serving_watch(sweep->cache, sweep->owner->job.kind)->type.resource;
}

static bool
parent_is(const struct sweep *sweep, enum serving_kind_id id)
{
    return serving_kind_is(sweep->owner->job.kind, id);
}

static void
emit_event(const struct sweep *sweep, enum event_level level, const char *reason, const char *note)
{
    const struct meta *meta = &sweep->owner->job.meta;
    struct event_subject subject = {parent_resource(sweep), meta->namespace, meta->name, meta->uid};
    event_emit(sweep->cache->runtime->events, &subject, level, reason, "%s", note);
    LOG_INFO("unqueued pods", "kind", subject.resource->kind, "namespace", meta->namespace, "name",
             meta->name, "message", note);
}

/* Frees 'note'. */
static void
warn(struct sweep *sweep, char *note)
{
    uint32_t hash = (uint32_t) hash_string(note, 0);
    if (hash != sweep->last_warning) {
        emit_event(sweep, EVENT_WARNING, "PodsNotQueued", note);
        sweep->last_warning = hash;
    }
    free(note);
}

static void
drop_requests(struct round *round)
{
    VEC_FOR_EACH (request, &round->requests) {
        buf_destroy(&request->path);
        json_free(request->body);
    }
    VEC_DESTROY(&round->requests);
}

static void
round_clear(struct round *round)
{
    TABLE_FOR_EACH (const char, uid, &round->owners) {
        atom_unref(uid);
    }
    table_destroy(&round->owners);
    VEC_FOR_EACH (set, &round->unmarked_sets) {
        json_free(*set);
    }
    VEC_DESTROY(&round->unmarked_sets);
    drop_requests(round);
    free(round->next_page);
    *round = (struct round){0};
}

static void
end_round(struct sweep *sweep, usec_t delay)
{
    if (sweep->round.n_deleted) {
        char *note = xasprintf("Deleted %zu pod(s) that ran outside the queue; those that replace "
                               "them wait for quota",
                               sweep->round.n_deleted);
        emit_event(sweep, EVENT_WARNING, "UnqueuedPodsDeleted", note);
        free(note);
    }
    round_clear(&sweep->round);
    if (sweep->wanted) {
        timer_start(sweep->cache->runtime->loop, &sweep->timer, MAX(delay, ROUND_DELAY));
    } else {
        retry_reset(&sweep->retry);
    }
}

static void
retry(struct sweep *sweep, const struct kube_reply *reply)
{
    sweep->wanted = true;
    end_round(sweep, kube_retry_later(&sweep->retry, reply));
}

static void
take_step(struct sweep *sweep, enum sweep_step step)
{
    sweep->round.step = step;
    kube_writer_queue(sweep->cache->runtime->client, &sweep->writer, KUBE_CREATE);
}

static void
add_owner(struct round *round, const char *text)
{
    atom_t uid = atom_new(text);
    if (uid) {
        atom_unref(table_put(&round->owners, NULL, uid, uid));
    }
}

static void
take_replica_set(struct sweep *sweep, const cJSON *set)
{
    if (!str_equal(json_string(object_controller(set), "uid"), sweep->owner->job.meta.uid)) {
        return;
    }
    struct round *round = &sweep->round;
    add_owner(round, json_string(set, "metadata.uid"));
    round->sets_lag |=
        json_int(set, "status.observedGeneration", 0) < json_int(set, "metadata.generation", 0);
    if (json_int(set, "spec.replicas", 0) &&
        !serving_owner_is_marked(sweep->owner->job.kind, set)) {
        VEC_PUSH(&round->unmarked_sets, json_copy(set));
    }
}

static void
take_stateful_set(struct sweep *sweep, const cJSON *set)
{
    if (is_leader_worker_set_child(&serving_kinds[SERVING_STATEFUL_SET], set)) {
        add_owner(&sweep->round, json_string(set, "metadata.uid"));
    }
}

static void
take_pod(struct sweep *sweep, const cJSON *pod)
{
    struct round *round = &sweep->round;
    atom_t owner = atom_find(json_string(object_controller(pod), "uid"));
    if (!table_find(&round->owners, NULL, owner) || !pod_runs_unqueued(pod)) {
        return;
    }
    struct meta *meta = rc_new(sizeof *meta);
    meta_decode(meta, pod, meta);
    if (sweep->deleted_at && meta->created >= sweep->deleted_at &&
        meta->created < sweep->deleted_at + RETURN_WINDOW) {
        round->n_returned++;
    } else {
        /* In any other version, it may have another owner. */
        struct kube_request request = {0};
        request_delete(&pods, meta, &request);
        patch_set_string(&request.body, "preconditions", "resourceVersion",
                         json_string(pod, "metadata.resourceVersion"));
        VEC_PUSH(&round->requests, request);
    }
    rc_unref(meta);
}

static void
take_page(struct sweep *sweep, const cJSON *list)
{
    struct round *round = &sweep->round;
    JSON_FOR_EACH (item, json_get(list, "items")) {
        if (round->step == SWEEP_LIST_PODS) {
            take_pod(sweep, item);
        } else if (parent_is(sweep, SERVING_DEPLOYMENT)) {
            take_replica_set(sweep, item);
        } else {
            take_stateful_set(sweep, item);
        }
    }
    const char *next = str_or(json_string(list, "metadata.continue"), "");
    free(round->next_page);
    round->next_page = *next ? xstrdup(next) : NULL;
    if (round->next_page) {
        take_step(sweep, round->step);
    } else if (round->unmarked_sets.n || !sweep->owner->marked || round->requests.n ||
               round->n_returned) {
        take_step(sweep, SWEEP_PROBE);
    } else if (round->step == SWEEP_LIST_OWNERS && sweep->check_pods) {
        take_step(sweep, SWEEP_LIST_PODS);
    } else {
        end_round(sweep, 0);
    }
}

static void
add_patch(struct sweep *sweep, const struct kube_resource *resource, const cJSON *object,
          cJSON *patch)
{
    struct kube_request request = {.verb = KUBE_JSON_PATCH, .body = patch};
    kube_path(resource, sweep->owner->job.meta.namespace, json_string(object, "metadata.name"),
              NULL, &request.path);
    VEC_PUSH(&sweep->round.requests, request);
}

/* Requests go from last to first, and so the parent's does before its ReplicaSets'.  Otherwise a
 * Deployment would make one more from its unmarked template. */
static void
plan_marks(struct sweep *sweep, const cJSON *marked)
{
    drop_requests(&sweep->round);
    VEC_FOR_EACH (set, &sweep->round.unmarked_sets) {
        add_patch(sweep, &replica_sets, *set, serving_owner_replica_set_patch(marked, *set));
    }
    if (!sweep->owner->marked) {
        add_patch(sweep, parent_resource(sweep), marked,
                  serving_owner_mark_patch(sweep->owner, marked));
    }
}

/* 'object' is the parent as the webhooks would have stored it. */
static void
take_probe(struct sweep *sweep, const cJSON *object)
{
    struct round *round = &sweep->round;
    if (!meta_label(object, LABEL_QUEUE_NAME)) {
        retry(sweep, NULL);
        return;
    }
    if (!serving_owner_is_marked(sweep->owner->job.kind, object)) {
        warn(sweep, xstrdup("Its pods run outside quota until Usher's webhook is in place"));
        sweep->deleted_at = 0;
        retry(sweep, NULL);
    } else if (round->unmarked_sets.n || !sweep->owner->marked) {
        plan_marks(sweep, object);
        sweep->wanted = sweep->check_pods = true;
        take_step(sweep, SWEEP_MARK);
    } else if (round->sets_lag) {
        retry(sweep, NULL);
    } else if (round->requests.n) {
        usec_t now = clock_wall() / USEC_SECOND * USEC_SECOND;
        if (!sweep->deleted_at || now >= sweep->deleted_at + RETURN_WINDOW) {
            sweep->deleted_at = now;
        }
        take_step(sweep, SWEEP_DELETE);
    } else {
        warn(sweep, xstrdup("Pods that were deleted came back with no scheduling gate, and run "
                            "outside quota; check the webhook entries *mpod.kb.io, then edit this "
                            "object to have them replaced"));
        end_round(sweep, 0);
    }
}

static void
take_write(struct sweep *sweep, const struct kube_reply *reply)
{
    struct round *round = &sweep->round;
    round->n_deleted += round->step == SWEEP_DELETE && reply->outcome == KUBE_OK;
    if (round->requests.n) {
        take_step(sweep, round->step);
        return;
    }
    if (round->step == SWEEP_MARK) {
        emit_event(sweep, EVENT_NOTABLE, "TemplatesMarked",
                   "Marked its pod templates, so that new pods wait for quota");
    }
    end_round(sweep, 0);
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct sweep *sweep = CONTAINER_OF(writer, struct sweep, writer);
    enum sweep_step step = sweep->round.step;
    bool overtaken = reply->outcome == KUBE_NOT_FOUND || reply->outcome == KUBE_CONFLICT;
    if (step == SWEEP_DELETE && overtaken) {
        sweep->wanted = true;
        take_write(sweep, reply);
    } else if (reply->outcome != KUBE_OK) {
        if (sweep->retry.failures > 1 || reply->outcome == KUBE_REFUSED) {
            warn(sweep, xasprintf("Its pods may run outside quota, since Usher cannot %s: %s",
                                  step_names[step], reply->message));
        }
        retry(sweep, reply);
    } else if (step == SWEEP_PROBE) {
        take_probe(sweep, reply->body);
    } else if (step == SWEEP_MARK || step == SWEEP_DELETE) {
        take_write(sweep, reply);
    } else {
        take_page(sweep, reply->body);
    }
}

static bool
may_act(const struct sweep *sweep)
{
    atom_t namespace = sweep->owner->job.meta.namespace;
    return cache_may_write(sweep->cache) && namespace_is_managed(sweep->cache, namespace);
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct sweep *sweep = CONTAINER_OF(writer, struct sweep, writer);
    struct round *round = &sweep->round;
    const struct meta *meta = &sweep->owner->job.meta;
    if (!may_act(sweep)) {
        retry(sweep, NULL);
        return false;
    }
    if (round->step == SWEEP_MARK || round->step == SWEEP_DELETE) {
        *request = round->requests.items[--round->requests.n];
    } else if (round->step == SWEEP_PROBE) {
        request->verb = KUBE_MERGE_PATCH;
        request->body = serving_owner_probe_patch(sweep->owner);
        kube_path(parent_resource(sweep), meta->namespace, meta->name, NULL, &request->path);
        kube_query(&request->path, "dryRun", "All");
    } else {
        const struct kube_resource *listed = round->step == SWEEP_LIST_PODS ? &pods
                                             : parent_is(sweep, SERVING_DEPLOYMENT)
                                                 ? &replica_sets
                                                 : &stateful_sets;
        request->verb = KUBE_GET;
        kube_path(listed, meta->namespace, NULL, NULL, &request->path);
        kube_query(&request->path, "labelSelector", sweep->owner->selector);
        kube_query(&request->path, "limit", PAGE_SIZE);
        kube_query(&request->path, "continue", round->next_page);
    }
    return true;
}

static void
begin_round(struct timer *timer)
{
    struct sweep *sweep = CONTAINER_OF(timer, struct sweep, timer);
    const struct job *job = &sweep->owner->job;
    if (!may_act(sweep)) {
        return; /* Until sweep_resume(). */
    }
    enum ancestry ancestry = job_watches_trace(sweep->cache, job->meta.namespace, &job->owner);
    if (ancestry == ANCESTRY_UNSEEN) {
        retry(sweep, NULL);
        return;
    }
    sweep->wanted = false;
    if (ancestry == ANCESTRY_QUEUED) {
        return;
    }
    if (parent_is(sweep, SERVING_STATEFUL_SET)) {
        add_owner(&sweep->round, job->meta.uid);
        take_step(sweep, SWEEP_LIST_PODS);
    } else {
        take_step(sweep, SWEEP_LIST_OWNERS);
    }
}

struct sweep *
sweep_create(struct cache *cache, const struct serving_owner *owner)
{
    static const struct kube_writer_ops ops = {compose, finish};
    struct sweep *sweep = xcalloc(1, sizeof *sweep);
    sweep->cache = cache;
    sweep->owner = rc_ref(owner);
    sweep->writer.ops = &ops;
    sweep->timer.fire = begin_round;
    return sweep;
}

void
sweep_destroy(struct sweep *sweep)
{
    if (sweep) {
        kube_writer_cancel(sweep->cache->runtime->client, &sweep->writer);
        timer_cancel(sweep->cache->runtime->loop, &sweep->timer);
        round_clear(&sweep->round);
        rc_unref(sweep->owner);
        free(sweep);
    }
}

void
sweep_resume(struct sweep *sweep, atom_t namespace)
{
    if (sweep->wanted && sweep->round.step == SWEEP_IDLE && !timer_is_armed(&sweep->timer) &&
        (!namespace || namespace == sweep->owner->job.meta.namespace)) {
        timer_start(sweep->cache->runtime->loop, &sweep->timer, ROUND_DELAY);
    }
}

void
sweep_start(struct sweep *sweep, bool check_pods)
{
    sweep->wanted = true;
    sweep->check_pods |= check_pods;
    sweep_resume(sweep, NULL);
}

void
sweep_update(struct sweep *sweep, const struct serving_owner *owner)
{
    bool edited = owner->job.meta.generation != sweep->owner->job.meta.generation;
    RC_SET(sweep->owner, owner);
    if (edited && sweep->deleted_at && sweep->last_warning) {
        sweep->deleted_at = 0;
        sweep->last_warning = 0;
        sweep_start(sweep, true);
    }
}
