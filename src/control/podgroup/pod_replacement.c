#include "pod_replacement.h"

#include "control/api/patch.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

/* The wait before each attempt, so that controllers can adopt pods or see a new template. */
#define ATTEMPT_DELAY USEC_SECOND

/* An ungated pod that is made this soon after the deletions counts as having come back. */
#define RETURN_WINDOW USEC_HOUR

#define PAGE_SIZE "250"

static const struct kube_resource pods = {"", "v1", "pods", "Pod"};
static const struct kube_resource replica_sets = {"apps", "v1", "replicasets", "ReplicaSet"};
static const struct kube_resource stateful_sets = {"apps", "v1", "statefulsets", "StatefulSet"};

enum replacement_step {
    REPLACE_IDLE,
    REPLACE_LIST_OWNERS,
    REPLACE_LIST_PODS,
    REPLACE_PROBE,
    REPLACE_MARK,
    REPLACE_DELETE,
};

static const char *const step_names[] = {
    [REPLACE_LIST_OWNERS] = "list the owners of its pods",
    [REPLACE_LIST_PODS] = "list its pods",
    [REPLACE_PROBE] = "mark its pod templates",
    [REPLACE_MARK] = "mark its pod templates",
    [REPLACE_DELETE] = "delete a pod",
};

/* What one attempt has found. */
struct replacement_attempt {
    enum replacement_step step;
    char *next_page;
    struct table owners; /* The UIDs of the controllers of the serving owner's pods, as atoms. */
    VEC(cJSON *) unmarked_sets;
    bool sets_lag;                     /* The controller has yet to see a ReplicaSet's last edit. */
    VEC(struct kube_request) requests; /* Patches or deletions that are still to be sent. */
    size_t n_deleted, n_returned;
};

struct pod_replacement {
    struct cache *cache;
    const struct serving_owner *owner; /* Counted. */
    struct kube_writer writer;
    struct timer timer;
    struct replacement_attempt attempt;
    bool wanted, check_pods; /* 'wanted': another attempt is to begin. */
    struct retry retry;
    uint32_t last_warning; /* A hash of the last warning, which is not repeated. */
    usec_t deleted_at;     /* When the deletions began, cut to the second; or 0. */
};

static const struct kube_resource *
owner_resource(const struct pod_replacement *replacement)
{
    return &serving_watch(replacement->cache, replacement->owner->job.kind)->type.resource;
}

static bool
owner_is(const struct pod_replacement *replacement, enum serving_kind_id id)
{
    return serving_kind_is(replacement->owner->job.kind, id);
}

static void
emit_event(const struct pod_replacement *replacement, enum event_level level, const char *reason,
           const char *note)
{
    const struct meta *meta = &replacement->owner->job.meta;
    struct event_subject subject = {owner_resource(replacement), meta->namespace, meta->name,
                                    meta->uid};
    event_emit(replacement->cache->runtime->events, &subject, level, reason, "%s", note);
    LOG_INFO("unqueued pods", "kind", subject.resource->kind, "namespace", meta->namespace, "name",
             meta->name, "message", note);
}

/* Frees 'note'. */
static void
warn(struct pod_replacement *replacement, char *note)
{
    uint32_t hash = (uint32_t) hash_string(note, 0);
    if (hash != replacement->last_warning) {
        emit_event(replacement, EVENT_WARNING, "PodsNotQueued", note);
        replacement->last_warning = hash;
    }
    free(note);
}

static void
drop_requests(struct replacement_attempt *attempt)
{
    VEC_FOR_EACH (request, &attempt->requests) {
        buf_destroy(&request->path);
        json_free(request->body);
    }
    VEC_DESTROY(&attempt->requests);
}

static void
attempt_clear(struct replacement_attempt *attempt)
{
    TABLE_DESTROY_WITH(&attempt->owners, atom_unref);
    VEC_DESTROY_WITH(&attempt->unmarked_sets, json_free);
    drop_requests(attempt);
    free(attempt->next_page);
    *attempt = (struct replacement_attempt){0};
}

static void
end_attempt(struct pod_replacement *replacement, usec_t delay)
{
    if (replacement->attempt.n_deleted) {
        char *note = xasprintf("Deleted %zu pod(s) that ran outside the queue; those that replace "
                               "them wait for quota",
                               replacement->attempt.n_deleted);
        emit_event(replacement, EVENT_WARNING, "UnqueuedPodsDeleted", note);
        free(note);
    }
    attempt_clear(&replacement->attempt);
    if (replacement->wanted) {
        timer_start(replacement->cache->runtime->loop, &replacement->timer,
                    MAX(delay, ATTEMPT_DELAY));
    } else {
        retry_reset(&replacement->retry);
    }
}

static void
retry(struct pod_replacement *replacement, const struct kube_reply *reply)
{
    replacement->wanted = true;
    end_attempt(replacement, kube_retry_later(&replacement->retry, reply));
}

static void
take_step(struct pod_replacement *replacement, enum replacement_step step)
{
    replacement->attempt.step = step;
    kube_writer_queue(replacement->cache->runtime->client, &replacement->writer, KUBE_CREATE);
}

static void
add_owner(struct replacement_attempt *attempt, const char *text)
{
    atom_t uid = atom_new(text);
    if (uid) {
        atom_unref(table_put(&attempt->owners, NULL, uid, uid));
    }
}

static void
take_replica_set(struct pod_replacement *replacement, const cJSON *set)
{
    if (!str_equal(json_string(object_controller(set), "uid"), replacement->owner->job.meta.uid)) {
        return;
    }
    struct replacement_attempt *attempt = &replacement->attempt;
    add_owner(attempt, json_string(set, "metadata.uid"));
    attempt->sets_lag |=
        json_int(set, "status.observedGeneration", 0) < json_int(set, "metadata.generation", 0);
    if (json_int(set, "spec.replicas", 0) &&
        !serving_owner_is_marked(replacement->owner->job.kind, set)) {
        VEC_PUSH(&attempt->unmarked_sets, json_copy(set));
    }
}

static void
take_pod(struct pod_replacement *replacement, const cJSON *pod)
{
    struct replacement_attempt *attempt = &replacement->attempt;
    atom_t owner = atom_find(json_string(object_controller(pod), "uid"));
    if (!table_find(&attempt->owners, NULL, owner) || !pod_runs_unqueued(pod)) {
        return;
    }
    struct meta *meta = rc_new(sizeof *meta);
    meta_decode(meta, pod, meta);
    if (replacement->deleted_at && meta->created >= replacement->deleted_at &&
        meta->created < replacement->deleted_at + RETURN_WINDOW) {
        attempt->n_returned++;
    } else {
        /* Delete only this version, since a later one may have another owner. */
        struct kube_request request = {0};
        request_delete(&pods, meta, &request);
        patch_set_string(&request.body, "preconditions", "resourceVersion",
                         json_string(pod, "metadata.resourceVersion"));
        VEC_PUSH(&attempt->requests, request);
    }
    rc_unref(meta);
}

static void
take_page(struct pod_replacement *replacement, const cJSON *list)
{
    struct replacement_attempt *attempt = &replacement->attempt;
    JSON_FOR_EACH (item, json_get(list, "items")) {
        if (attempt->step == REPLACE_LIST_PODS) {
            take_pod(replacement, item);
        } else if (owner_is(replacement, SERVING_DEPLOYMENT)) {
            take_replica_set(replacement, item);
        } else if (is_leader_worker_set_child(&serving_kinds[SERVING_STATEFUL_SET], item)) {
            add_owner(attempt, json_string(item, "metadata.uid"));
        }
    }
    free(attempt->next_page);
    attempt->next_page = str_copy_nonempty(json_string(list, "metadata.continue"));
    if (attempt->next_page) {
        take_step(replacement, attempt->step);
    } else if (attempt->unmarked_sets.n || !replacement->owner->marked || attempt->requests.n ||
               attempt->n_returned) {
        take_step(replacement, REPLACE_PROBE);
    } else if (attempt->step == REPLACE_LIST_OWNERS && replacement->check_pods) {
        take_step(replacement, REPLACE_LIST_PODS);
    } else {
        end_attempt(replacement, 0);
    }
}

static void
add_patch(struct pod_replacement *replacement, const struct kube_resource *resource,
          const cJSON *object, cJSON *patch)
{
    struct kube_request request = {.verb = KUBE_JSON_PATCH, .body = patch};
    kube_path(resource, replacement->owner->job.meta.namespace,
              json_string(object, "metadata.name"), NULL, &request.path);
    VEC_PUSH(&replacement->attempt.requests, request);
}

/* Requests are sent from last to first, so the Deployment is marked before its ReplicaSets.
 * Otherwise it would make one more ReplicaSet from its unmarked template. */
static void
plan_marks(struct pod_replacement *replacement, const cJSON *marked)
{
    drop_requests(&replacement->attempt);
    VEC_FOR_EACH (set, &replacement->attempt.unmarked_sets) {
        add_patch(replacement, &replica_sets, *set, serving_owner_replica_set_patch(marked, *set));
    }
    if (!replacement->owner->marked) {
        add_patch(replacement, owner_resource(replacement), marked,
                  serving_owner_mark_patch(replacement->owner, marked));
    }
}

/* 'object' is the serving owner as the webhooks would have stored it. */
static void
take_probe(struct pod_replacement *replacement, const cJSON *object)
{
    struct replacement_attempt *attempt = &replacement->attempt;
    if (!meta_label(object, LABEL_QUEUE_NAME)) {
        retry(replacement, NULL);
        return;
    }
    if (!serving_owner_is_marked(replacement->owner->job.kind, object)) {
        warn(replacement, xstrdup("Its pods run outside quota until Usher's webhook is in place"));
        replacement->deleted_at = 0;
        retry(replacement, NULL);
    } else if (attempt->unmarked_sets.n || !replacement->owner->marked) {
        plan_marks(replacement, object);
        replacement->wanted = replacement->check_pods = true;
        take_step(replacement, REPLACE_MARK);
    } else if (attempt->sets_lag) {
        retry(replacement, NULL);
    } else if (attempt->requests.n) {
        usec_t now = clock_wall() / USEC_SECOND * USEC_SECOND;
        if (!replacement->deleted_at || now >= replacement->deleted_at + RETURN_WINDOW) {
            replacement->deleted_at = now;
        }
        take_step(replacement, REPLACE_DELETE);
    } else {
        warn(replacement,
             xstrdup("Pods that were deleted came back with no scheduling gate, and run "
                     "outside quota; check the webhook entries *mpod.kb.io, then edit this "
                     "object to have them replaced"));
        end_attempt(replacement, 0);
    }
}

static void
take_write(struct pod_replacement *replacement, const struct kube_reply *reply)
{
    struct replacement_attempt *attempt = &replacement->attempt;
    attempt->n_deleted += attempt->step == REPLACE_DELETE && reply->outcome == KUBE_OK;
    if (attempt->requests.n) {
        take_step(replacement, attempt->step);
        return;
    }
    if (attempt->step == REPLACE_MARK) {
        emit_event(replacement, EVENT_NOTABLE, "TemplatesMarked",
                   "Marked its pod templates, so that new pods wait for quota");
    }
    end_attempt(replacement, 0);
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct pod_replacement *replacement = CONTAINER_OF(writer, struct pod_replacement, writer);
    enum replacement_step step = replacement->attempt.step;
    bool overtaken = reply->outcome == KUBE_NOT_FOUND || reply->outcome == KUBE_CONFLICT;
    if (step == REPLACE_DELETE && overtaken) {
        replacement->wanted = true;
        take_write(replacement, reply);
    } else if (reply->outcome != KUBE_OK) {
        if (replacement->retry.failures > 1 || reply->outcome == KUBE_REFUSED) {
            warn(replacement, xasprintf("Its pods may run outside quota, since Usher cannot %s: %s",
                                        step_names[step], reply->message));
        }
        retry(replacement, reply);
    } else if (step == REPLACE_PROBE) {
        take_probe(replacement, reply->body);
    } else if (step == REPLACE_MARK || step == REPLACE_DELETE) {
        take_write(replacement, reply);
    } else {
        take_page(replacement, reply->body);
    }
}

static bool
may_act(const struct pod_replacement *replacement)
{
    atom_t namespace = replacement->owner->job.meta.namespace;
    return cache_may_write(replacement->cache) &&
           namespace_is_managed(replacement->cache, namespace);
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct pod_replacement *replacement = CONTAINER_OF(writer, struct pod_replacement, writer);
    struct replacement_attempt *attempt = &replacement->attempt;
    const struct meta *meta = &replacement->owner->job.meta;
    if (!may_act(replacement)) {
        retry(replacement, NULL);
        return false;
    }
    if (attempt->step == REPLACE_MARK || attempt->step == REPLACE_DELETE) {
        *request = attempt->requests.items[--attempt->requests.n];
    } else if (attempt->step == REPLACE_PROBE) {
        request->verb = KUBE_MERGE_PATCH;
        request->body = serving_owner_probe_patch(replacement->owner);
        kube_path(owner_resource(replacement), meta->namespace, meta->name, NULL, &request->path);
        kube_query(&request->path, "dryRun", "All");
    } else {
        const struct kube_resource *listed = attempt->step == REPLACE_LIST_PODS ? &pods
                                             : owner_is(replacement, SERVING_DEPLOYMENT)
                                                 ? &replica_sets
                                                 : &stateful_sets;
        request->verb = KUBE_GET;
        kube_path(listed, meta->namespace, NULL, NULL, &request->path);
        kube_query(&request->path, "labelSelector", replacement->owner->selector);
        kube_query(&request->path, "limit", PAGE_SIZE);
        kube_query(&request->path, "continue", attempt->next_page);
    }
    return true;
}

static void
begin_attempt(struct timer *timer)
{
    struct pod_replacement *replacement = CONTAINER_OF(timer, struct pod_replacement, timer);
    const struct job *job = &replacement->owner->job;
    if (!may_act(replacement)) {
        return; /* Until pod_replacement_resume(). */
    }
    enum ancestry ancestry =
        job_watches_trace(replacement->cache, job->meta.namespace, &job->owner);
    if (ancestry == ANCESTRY_UNSEEN) {
        retry(replacement, NULL);
        return;
    }
    replacement->wanted = false;
    if (ancestry == ANCESTRY_QUEUED) {
        return;
    }
    if (owner_is(replacement, SERVING_STATEFUL_SET)) {
        add_owner(&replacement->attempt, job->meta.uid);
        take_step(replacement, REPLACE_LIST_PODS);
    } else {
        take_step(replacement, REPLACE_LIST_OWNERS);
    }
}

static void
schedule_attempt(struct pod_replacement *replacement)
{
    if (replacement->wanted && replacement->attempt.step == REPLACE_IDLE &&
        !timer_is_armed(&replacement->timer)) {
        timer_start(replacement->cache->runtime->loop, &replacement->timer, ATTEMPT_DELAY);
    }
}

void
pod_replacement_start(struct pod_groups *groups, const struct serving_owner *owner, bool check_pods)
{
    static const struct kube_writer_ops ops = {compose, finish};
    struct pod_replacement *replacement =
        table_find(&groups->replacements, NULL, owner->job.meta.uid);
    if (!replacement) {
        replacement = xmalloc(sizeof *replacement);
        *replacement = (struct pod_replacement){groups->cache, rc_ref(owner), .writer.ops = &ops,
                                                .timer.fire = begin_attempt};
        table_put(&groups->replacements, NULL, owner->job.meta.uid, replacement);
    }
    replacement->wanted = true;
    replacement->check_pods |= check_pods;
    schedule_attempt(replacement);
}

void
pod_replacement_resume(struct pod_groups *groups, atom_t namespace)
{
    TABLE_FOR_EACH (struct pod_replacement, replacement, &groups->replacements) {
        if (!namespace || namespace == replacement->owner->job.meta.namespace) {
            schedule_attempt(replacement);
        }
    }
}

static void
destroy(struct pod_groups *groups, struct pod_replacement *replacement)
{
    table_remove(&groups->replacements, NULL, replacement->owner->job.meta.uid);
    kube_writer_cancel(groups->runtime->client, &replacement->writer);
    timer_cancel(groups->runtime->loop, &replacement->timer);
    attempt_clear(&replacement->attempt);
    rc_unref(replacement->owner);
    free(replacement);
}

void
pod_replacement_destroy_all(struct pod_groups *groups)
{
    TABLE_FOR_EACH (struct pod_replacement, replacement, &groups->replacements) {
        destroy(groups, replacement);
    }
}

void
pod_replacement_update(struct pod_groups *groups, atom_t uid, const struct serving_owner *owner)
{
    struct pod_replacement *replacement = table_find(&groups->replacements, NULL, uid);
    if (!replacement) {
        return;
    }
    if (!owner) {
        destroy(groups, replacement);
        return;
    }
    bool edited = owner->job.meta.generation != replacement->owner->job.meta.generation;
    RC_SET(replacement->owner, owner);
    if (edited && replacement->deleted_at && replacement->last_warning) {
        replacement->deleted_at = 0;
        replacement->last_warning = 0;
        pod_replacement_start(groups, owner, true);
    }
}
