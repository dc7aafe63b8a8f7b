/* Decodes a serving owner, composes its Workloads, and finds which of them a pod belongs to. */
#include "usher/jobs/serving_owner.h"

#include <inttypes.h>
#include <string.h>

#include "job_common.h"
#include "kind.h"
#include "usher/model/pod.h"

#define LWS_PREFIX "leaderworkerset.sigs.k8s.io/"
#define LABEL_SET_NAME LWS_PREFIX "name"
#define LABEL_GROUP_INDEX LWS_PREFIX "group-index"
#define LABEL_WORKER_INDEX LWS_PREFIX "worker-index"
#define ANNOTATION_LEADER_NAME LWS_PREFIX "leader-name"
#define LABEL_ORDINAL "apps.kubernetes.io/pod-index"

#define ANNOTATION_OWNER_KIND KUEUE_GROUP "/job-owner-gvk"
#define ANNOTATION_OWNER_NAME KUEUE_GROUP "/job-owner-name"
#define ANNOTATION_WORKLOAD_INDEX KUEUE_GROUP "/component-workload-index"

#define MAX_LABEL_LENGTH 63

static void
list_only_template(const cJSON *object, job_template_vec *templates)
{
    job_templates_add(templates, "/spec/template",
                      (struct job_template){.name = "main",
                                            .template = json_get(object, "spec.template"),
                                            .count = kind_count(object, "spec.replicas", 1),
                                            .index_label = LABEL_ORDINAL});
}

static void
list_leader_and_workers(const cJSON *object, job_template_vec *templates)
{
    const cJSON *group = json_get(object, "spec.leaderWorkerTemplate");
    const cJSON *leader = json_get(group, "leaderTemplate");
    int32_t size = MAX(kind_count(group, "size", 1), 1);
    if (leader) {
        job_templates_add(templates, "/spec/leaderWorkerTemplate/leaderTemplate",
                          (struct job_template){.name = "leader", .template = leader, .count = 1});
    }
    job_templates_add(templates, "/spec/leaderWorkerTemplate/workerTemplate",
                      (struct job_template){.name = leader ? "worker" : "main",
                                            .template = json_get(group, "workerTemplate"),
                                            .count = leader ? size - 1 : size,
                                            .index_label = LABEL_WORKER_INDEX});
}

const struct job_kind serving_kinds[N_SERVING_KINDS] = {
    [SERVING_DEPLOYMENT] = {"deployment", "apps", "v1", "deployments", "Deployment",
                            .built_in = true, .templates = list_only_template},
    [SERVING_STATEFUL_SET] = {"statefulset", "apps", "v1", "statefulsets", "StatefulSet",
                              .built_in = true, .templates = list_only_template},
    [SERVING_LEADER_WORKER_SET] = {"leaderworkerset.x-k8s.io/leaderworkerset",
                                   "leaderworkerset.x-k8s.io", "v1", "leaderworkersets",
                                   "LeaderWorkerSet", .templates = list_leader_and_workers},
};

const struct job_kind *
serving_kind_of(const cJSON *object)
{
    const char *api_version = json_string(object, "apiVersion");
    for (const struct job_kind *kind = serving_kinds; kind < serving_kinds + N_SERVING_KINDS;
         kind++) {
        if (str_equal(json_string(object, "kind"), kind->kind) && api_version &&
            str_has_prefix(api_version, kind->group) && api_version[strlen(kind->group)] == '/') {
            return kind;
        }
    }
    return NULL;
}

const struct job_kind *
serving_kind_of_framework(const char *framework)
{
    for (size_t i = 0; i < N_SERVING_KINDS; i++) {
        if (str_equal(framework, serving_kinds[i].framework)) {
            return &serving_kinds[i];
        }
    }
    return NULL;
}

bool
is_leader_worker_set_child(const struct job_kind *kind, const cJSON *object)
{
    if (serving_kind_is(kind, SERVING_LEADER_WORKER_SET) || !meta_label(object, LABEL_SET_NAME)) {
        return false;
    }
    /* The label alone could have been copied, so check the controller too.  The StatefulSet of a
     * group's workers is controlled by the leader Pod. */
    const char *controller_kind = json_string(object_controller(object), "kind");
    if (!controller_kind) {
        /* The object was orphaned.  Its mark still keeps its pods from running outside the
         * queue. */
        return str_equal(
            meta_annotation(json_get(object, "spec.template"), ANNOTATION_SUSPENDING_PARENT),
            serving_kinds[SERVING_LEADER_WORKER_SET].framework);
    }
    return str_equal(controller_kind, "LeaderWorkerSet") || str_equal(controller_kind, "Pod");
}

/* A LeaderWorkerSet has more replicas than its spec asks for during a surge, and while it
 * shrinks. */
static void
count_groups(struct serving_owner *owner, const cJSON *object)
{
    int32_t replicas = kind_count(object, "spec.replicas", 1);
    if (serving_kind_is(owner->job.kind, SERVING_STATEFUL_SET)) {
        owner->n_groups = 1;
        owner->scaled_to_zero = !replicas;
    } else if (serving_kind_is(owner->job.kind, SERVING_LEADER_WORKER_SET)) {
        replicas = MAX(replicas, kind_count(object, "status.replicas", 0));
        owner->n_groups = MIN(replicas, MAX_SERVING_GROUPS);
    }
}

static atom_t
compose_workload_text(struct serving_owner *owner, const cJSON *object,
                      const job_template_vec *templates, const struct config *config)
{
    const struct job *job = &owner->job;
    cJSON *workload = job_compose_from(job, object, templates, config);
    cJSON *reference = json_edit(workload, "metadata.ownerReferences")->child;
    json_remove(reference, "controller");
    json_remove(reference, "blockOwnerDeletion");

    cJSON *annotations = json_ensure(workload, "metadata.annotations");
    char *kind = xasprintf("%s/%s, Kind=%s", job->kind->group, job->kind->version, job->kind->kind);
    json_add_string(annotations, ANNOTATION_GROUP_WORKLOAD, "true");
    json_adopt_string(annotations, ANNOTATION_OWNER_KIND, kind);
    json_add_string(annotations, ANNOTATION_OWNER_NAME, job->meta.name);

    atom_t workload_text = rc_adopt_string(owner, json_to_string(workload));
    json_free(workload);
    return workload_text;
}

/* The result omits matchExpressions, so it may select other owners' pods too. */
static atom_t
read_selector(struct serving_owner *owner, const cJSON *object)
{
    if (serving_kind_is(owner->job.kind, SERVING_LEADER_WORKER_SET)) {
        return rc_printf(owner, LABEL_SET_NAME "=%s", str_or(owner->job.meta.name, ""));
    }
    struct buf text = {0};
    JSON_FOR_EACH (label, json_get(object, "spec.selector.matchLabels")) {
        buf_separate(&text, ",");
        buf_printf(&text, "%s=%s", str_or(label->string, ""), str_or(json_string(label, ""), ""));
    }
    return rc_adopt_string(owner, buf_steal(&text));
}

const struct serving_owner *
serving_owner_decode(const struct job_kind *kind, const cJSON *object, const struct config *config)
{
    struct serving_owner *owner = rc_new(sizeof *owner);
    struct job *job = &owner->job;
    bool marked = serving_owner_is_marked(kind, object);
    job->kind = kind;
    owner->marked = marked;
    owner->labelled =
        meta_label(object, LABEL_QUEUE_NAME) && !is_leader_worker_set_child(kind, object);
    job->ignored = !owner->labelled && (!marked || is_leader_worker_set_child(kind, object));
    if (job->ignored) {
        meta_decode(owner, object, &job->meta);
        return owner;
    }
    job_template_vec templates = {0};
    kind->templates(object, &templates);
    job_read_common(job, object, &templates);
    job->prebuilt_workload = NULL;
    job->started = job->stopping = false;
    owner->selector = read_selector(owner, object);
    if (serving_kind_is(kind, SERVING_DEPLOYMENT)) {
        owner->n_outdated = kind_count(object, "status.replicas", 0) -
                            kind_count(object, "status.updatedReplicas", 0);
    }
    if (!marked && !job->owner.uid) {
        error_set_once(
            owner, &job->meta.error,
            "it was stored without Usher's webhook, so its pods are not gated; Usher marks "
            "its templates once the webhook is in place");
    }
    job->ignored = !marked && job->owner.uid; /* A job that is queued as a whole owns it. */
    count_groups(owner, object);
    if (owner->n_groups && !job->meta.error && !job->ignored) {
        owner->workload_text = compose_workload_text(owner, object, &templates, config);
    }
    job_templates_destroy(&templates);
    return owner;
}

bool
serving_owner_equal(const struct serving_owner *a, const struct serving_owner *b)
{
    const struct job *x = &a->job, *y = &b->job;
    return a->n_groups == b->n_groups && a->scaled_to_zero == b->scaled_to_zero &&
           x->queue_name == y->queue_name && a->workload_text == b->workload_text &&
           x->meta.error == y->meta.error && x->priority_class == y->priority_class &&
           x->hold == y->hold && x->gated_by == y->gated_by &&
           x->expected_seconds == y->expected_seconds && x->rules == y->rules && x->top == y->top;
}

char *
serving_owner_workload_name(const struct serving_owner *owner, int32_t index,
                            const struct config *config)
{
    struct job job = owner->job;
    char *replica = xasprintf("%s-%" PRId32, job.meta.name, index);
    if (serving_kind_is(job.kind, SERVING_LEADER_WORKER_SET)) {
        job.meta.name = replica;
    }
    char *name = job_workload_name(&job, config);
    free(replica);
    return name;
}

char *
serving_owner_old_workload_name(const struct serving_owner *owner, const struct config *config)
{
    struct job job = owner->job;
    job.meta.uid = NULL;
    return job_workload_name(&job, config);
}

static void
set_number(cJSON *map, const char *key, int64_t value)
{
    json_set(map, key, json_adopt_string(NULL, NULL, xasprintf("%" PRId64, value)));
}

cJSON *
serving_owner_compose_workload(const struct serving_owner *owner, int32_t index)
{
    cJSON *workload = json_parse_string(owner->workload_text);
    if (serving_kind_is(owner->job.kind, SERVING_LEADER_WORKER_SET)) {
        set_number(json_ensure(workload, "metadata.annotations"), ANNOTATION_WORKLOAD_INDEX, index);
    }
    return workload;
}

char *
serving_group_key(const struct serving_owner *owner, int32_t index)
{
    return xasprintf("%s/%s/%" PRId32, owner->job.kind->kind, str_or(owner->job.meta.name, ""),
                     index);
}

char *
serving_group_key_of_workload(const cJSON *workload)
{
    const char *kind = strrchr(str_or(meta_annotation(workload, ANNOTATION_OWNER_KIND), ""), '=');
    const char *name = meta_annotation(workload, ANNOTATION_OWNER_NAME);
    const char *index = str_or(meta_annotation(workload, ANNOTATION_WORKLOAD_INDEX), "0");
    for (size_t i = SERVING_STATEFUL_SET; kind && name && i < N_SERVING_KINDS; i++) {
        if (str_equal(kind + 1, serving_kinds[i].kind)) {
            return xasprintf("%s/%s/%s", serving_kinds[i].kind, name, index);
        }
    }
    return NULL;
}

static bool
covers_pod_set(const struct pod_set *a, const struct pod_set *b)
{
    return a->name == b->name && a->count == b->count && pod_spec_covers(a->spec, b->spec);
}

bool
serving_owner_fits(const struct serving_owner *owner, const struct workload *workload)
{
    const struct pod_sets *own = owner->job.pod_sets, *stored = workload->pod_sets;
    bool fits = own->n == stored->n && owner->job.max_exec_seconds == workload->max_exec_seconds;
    for (size_t i = 0; fits && i < own->n; i++) {
        fits = covers_pod_set(&stored->items[i], &own->items[i]);
    }
    return fits;
}

/* A ReplicaSet has its Deployment's name, a dash and a hash. */
static char *
strip_hash(const char *name)
{
    const char *dash = name ? strrchr(name, '-') : NULL;
    return dash ? xstrndup(name, (size_t) (dash - name)) : NULL;
}

char *
queued_pod_deployment_name(const struct queued_pod *pod)
{
    const struct owner_ref *reference = &pod->job.owner;
    return pod->of_serving_owner && str_equal(reference->kind, "ReplicaSet")
               ? strip_hash(reference->name)
               : NULL;
}

char *
serving_owner_name_in_pod(const struct job_kind *kind, const cJSON *pod)
{
    const cJSON *reference = object_controller(pod);
    const char *name = json_string(reference, "name");
    if (serving_kind_is(kind, SERVING_DEPLOYMENT)) {
        return str_equal(json_string(reference, "kind"), "ReplicaSet") ? strip_hash(name) : NULL;
    }
    if (!name || !serving_kind_is(serving_kind_of(reference), SERVING_STATEFUL_SET)) {
        return NULL;
    }
    if (serving_kind_is(kind, SERVING_STATEFUL_SET)) {
        return xstrdup(name);
    }
    const char *set = meta_label(pod, LABEL_SET_NAME);
    return set && str_has_prefix(name, set) ? xstrdup(set) : NULL;
}

bool
pod_runs_unqueued(const cJSON *pod)
{
    if (pod_has_gate(pod, GATE_ADMISSION) || json_get(pod, "metadata.deletionTimestamp") ||
        pod_read_phase(pod) != POD_LIVE) {
        return false;
    }
    if (!str_equal(meta_label(pod, LABEL_MANAGED), "true")) {
        return true;
    }
    const struct queued_pod *queued = queued_pod_decode(pod);
    bool managed = queued->managed;
    rc_unref(queued);
    return !managed;
}

/* A leader pod gets LABEL_GROUP_INDEX from a webhook that may run after Usher's.  The leader's name
 * ends with the same index. */
static int32_t
group_index(const cJSON *pod)
{
    const char *text = meta_label(pod, LABEL_GROUP_INDEX);
    const char *dash = strrchr(str_or(json_string(pod, "metadata.name"), ""), '-');
    if (!text && dash && !meta_annotation(pod, ANNOTATION_LEADER_NAME)) {
        text = dash + 1;
    }
    int32_t index = str_to_count(text);
    return index < MAX_SERVING_GROUPS ? index : -1;
}

void
serving_owner_link_read_as(const struct job_kind *kind, const cJSON *pod,
                           struct serving_owner_link *link)
{
    const cJSON *reference = object_controller(pod);
    *link = (struct serving_owner_link){.kind = kind};
    if (serving_kind_is(kind, SERVING_LEADER_WORKER_SET)) {
        link->name = meta_label(pod, LABEL_SET_NAME);
        link->index = group_index(pod);
    } else if (serving_kind_of(reference) == kind) {
        link->name = json_string(reference, "name");
        link->uid = json_string(reference, "uid");
    }
}

bool
serving_owner_link_read(const cJSON *pod, struct serving_owner_link *link)
{
    const struct job_kind *kind =
        serving_kind_of_framework(meta_annotation(pod, ANNOTATION_SUSPENDING_PARENT));
    *link = (struct serving_owner_link){0};
    if (kind && !serving_kind_is(kind, SERVING_DEPLOYMENT)) {
        serving_owner_link_read_as(kind, pod, link);
    }
    return link->kind != NULL;
}

void
serving_owner_adopt_pod(const struct serving_owner *owner, const char *workload, cJSON *pod)
{
    cJSON *labels = json_ensure(pod, "metadata.labels");
    cJSON *annotations = json_ensure(pod, "metadata.annotations");
    json_set_string(annotations, ANNOTATION_SUSPENDING_PARENT, owner->job.kind->framework);
    if (owner->job.queue_name) {
        json_set_string(labels, LABEL_QUEUE_NAME, owner->job.queue_name);
    }
    if (strlen(workload) <= MAX_LABEL_LENGTH) {
        json_set_string(labels, LABEL_POD_GROUP, workload);
    }
    json_set_string(annotations, LABEL_POD_GROUP, workload);
    json_set_string(annotations, LABEL_PREBUILT_WORKLOAD, workload);
    json_set_string(annotations, ANNOTATION_POD_GROUP_SERVING, "true");
    if (serving_kind_is(owner->job.kind, SERVING_STATEFUL_SET)) {
        json_set_string(annotations, ANNOTATION_POD_GROUP_FAST, "true");
    }

    const struct pod_sets *sets = owner->job.pod_sets;
    bool is_worker = meta_annotation(pod, ANNOTATION_LEADER_NAME) != NULL;
    int64_t size = 0;
    VEC_FOR_EACH (set, sets) {
        size += set->count;
        if (set == sets->items || is_worker) {
            json_set_string(annotations, ANNOTATION_ROLE, set->name);
        }
    }
    set_number(annotations, ANNOTATION_POD_GROUP_TOTAL, MAX(size, 1));
}
