/* What the webhooks do to a serving owner, and what they refuse. */
#include <inttypes.h>

#include "job_common.h"
#include "kind.h"
#include "usher/jobs/serving_owner.h"
#include "usher/model/field_path.h"
#include "usher/model/validate.h"
#include "validate_topology.h"

#define WHILE_READY "while a replica is ready"

/* The labels that a Deployment's pods inherit, since each pod has a Workload of its own. */
static const char *const inherited_labels[] = {LABEL_QUEUE_NAME, LABEL_PRIORITY_CLASS,
                                               LABEL_MAX_EXEC_TIME};

static job_template_vec
templates_of(const struct job_kind *kind, const cJSON *object)
{
    job_template_vec templates = {0};
    kind->templates(object, &templates);
    return templates;
}

static bool
has_mark(const struct job_kind *kind, const cJSON *template)
{
    return str_equal(meta_annotation(template, ANNOTATION_SUSPENDING_PARENT), kind->framework);
}

bool
serving_owner_is_marked(const struct job_kind *kind, const cJSON *object)
{
    job_template_vec templates = templates_of(kind, object);
    bool marked = true;
    VEC_FOR_EACH (template, &templates) {
        marked &= has_mark(kind, template->template);
    }
    job_templates_destroy(&templates);
    return marked;
}

static void
put(cJSON *template, const char *map, const char *key, const char *value)
{
    if (value) {
        json_set_string(json_ensure(template, map), key, value);
    } else {
        json_remove(json_edit(template, map), key);
    }
}

/* Copies a label, or its removal, from 'object' to 'template'.  A label that neither 'object' nor
 * 'old' has is left alone, because the user put it on the template. */
static void
inherit_label(cJSON *template, const cJSON *object, const cJSON *old, const char *key)
{
    if (meta_label(object, key) || meta_label(old, key)) {
        put(template, "metadata.labels", key, meta_label(object, key));
    }
}

/* The index of the pod that has rank 0 in the last of 'templates'. */
static int32_t
first_index(const cJSON *object, const job_template_vec *templates)
{
    if (templates->n == 1) {
        return kind_count(object, "spec.ordinals.start", 0);
    }
    return !meta_annotation(templates->items[1].template, ANNOTATION_GROUP_NAME);
}

static void
mark_ranks(const cJSON *object, const cJSON *old, const job_template_vec *templates)
{
    cJSON *template = (cJSON *) templates->items[templates->n - 1].template;
    int32_t first = first_index(object, templates);
    if (json_is_object(template) && (first || json_int(old, "spec.ordinals.start", 0))) {
        char *text = xasprintf("%" PRId32, first);
        put(template, "metadata.annotations", ANNOTATION_POD_INDEX_OFFSET, text);
        free(text);
    }
}

/* Whether an update leaves the marked templates, and what they inherit, unchanged.  Any change to a
 * template replaces the pods, so such an update must not add the marks that Kueue did not set. */
static bool
templates_can_stay(const struct job_kind *kind, const cJSON *object, const cJSON *old)
{
    static const char *const paths[] = {"spec.template", "spec.leaderWorkerTemplate",
                                        "spec.ordinals"};
    bool same = old && serving_owner_is_marked(kind, object);
    for (size_t i = 0; same && i < ARRAY_SIZE(paths); i++) {
        const cJSON *part = json_get(object, paths[i]);
        same = json_equal(part, json_get(old, paths[i]));
    }
    for (size_t i = 0; same && i < ARRAY_SIZE(inherited_labels); i++) {
        const char *key = inherited_labels[i];
        same = !serving_kind_is(kind, SERVING_DEPLOYMENT) ||
               str_equal(meta_label(object, key), meta_label(old, key));
    }
    return same;
}

void
serving_owner_mark(const struct job_kind *kind, cJSON *object, const cJSON *old,
                   const struct job_context *context)
{
    if (templates_can_stay(kind, object, old)) {
        return;
    }
    job_template_vec templates = templates_of(kind, object);
    VEC_FOR_EACH (each, &templates) {
        cJSON *template = (cJSON *) each->template;
        if (!json_is_object(template)) {
            continue;
        }
        put(template, "metadata.annotations", ANNOTATION_SUSPENDING_PARENT, kind->framework);
        /* Copied from a started job, it would take the pods past the webhook. */
        json_remove(json_edit(template, "metadata.annotations"), ANNOTATION_WORKLOAD);
        inherit_label(template, object, old, LABEL_QUEUE_NAME);
        if (serving_kind_is(kind, SERVING_DEPLOYMENT)) {
            put(template, "metadata.labels", LABEL_MANAGED, "true");
            for (size_t i = 0; i < ARRAY_SIZE(inherited_labels); i++) {
                inherit_label(template, object, old, inherited_labels[i]);
            }
        } else if (serving_kind_is(kind, SERVING_LEADER_WORKER_SET)) {
            put(template, "metadata.annotations", ANNOTATION_POD_GROUP_SERVING, "true");
        }
    }
    if (context->topology_aware) {
        mark_ranks(object, old, &templates);
    }
    job_templates_destroy(&templates);
}

cJSON *
serving_owner_probe_patch(const struct serving_owner *owner)
{
    bool has_roles = serving_kind_is(owner->job.kind, SERVING_LEADER_WORKER_SET);
    const char *path = has_roles ? "spec.leaderWorkerTemplate.workerTemplate" : "spec.template";
    cJSON *patch = json_new_object();
    put(patch, "metadata", "uid", owner->job.meta.uid);
    put(json_ensure(patch, path), "metadata.annotations", ANNOTATION_SUSPENDING_PARENT, "none");
    return patch;
}

static void
add_test(cJSON *patch, const cJSON *object, const char *key)
{
    json_patch_add(patch, "test", "/metadata", key,
                   json_copy(json_member(json_get(object, "metadata"), key)));
}

static void
add_marks(cJSON *patch, const struct job_kind *kind, const cJSON *marked)
{
    job_template_vec templates = templates_of(kind, marked);
    VEC_FOR_EACH (each, &templates) {
        json_patch_add(patch, "add", each->pointer, "metadata",
                       json_copy(json_get(each->template, "metadata")));
    }
    job_templates_destroy(&templates);
}

cJSON *
serving_owner_mark_patch(const struct serving_owner *owner, const cJSON *marked)
{
    cJSON *patch = json_new_array();
    add_test(patch, marked, "uid");
    /* The dry run's own change has raised the generation of 'marked' by one. */
    json_patch_add(patch, "test", "/metadata/generation", NULL,
                   json_add_int(NULL, NULL, json_int(marked, "metadata.generation", 1) - 1));
    add_marks(patch, owner->job.kind, marked);
    return patch;
}

cJSON *
serving_owner_replica_set_patch(const cJSON *marked, const cJSON *replica_set)
{
    const struct job_kind *kind = &serving_kinds[SERVING_DEPLOYMENT];
    cJSON *earlier = json_copy(marked), *patch = json_new_array();
    json_set(json_ensure(earlier, "spec"), "template",
             json_copy(json_get(replica_set, "spec.template")));
    serving_owner_mark(kind, earlier, NULL, &(struct job_context){0});
    add_test(patch, replica_set, "uid");
    add_test(patch, replica_set, "ownerReferences");
    add_marks(patch, kind, earlier);
    json_free(earlier);
    return patch;
}

/* 'part' is a path below the template. */
static void
forbid(const struct field *root, const struct job_template *template, const char *part,
       const char *cause)
{
    struct buf path = {0};
    field_path_from_pointer(template->pointer, &path);
    buf_add_string(&path, part);
    struct field field = field_get(root, buf_string(&path));
    field_fail(&field, FIELD_FORBIDDEN, "%s", cause);
    buf_destroy(&path);
}

static void
check_serving_owner(const struct field *root, const void *aux)
{
    const struct job_check_args *args = aux;
    struct field prebuilt = FIELD_LABEL(root, LABEL_PREBUILT_WORKLOAD);
    struct field replicas = field_get(root, "spec.replicas");
    bool has_roles = serving_kind_is(args->kind, SERVING_LEADER_WORKER_SET);
    job_check_metadata(root);
    if (prebuilt.json) {
        field_fail(&prebuilt, FIELD_FORBIDDEN, "a %s cannot take a prebuilt Workload",
                   args->kind->kind);
    }
    if (has_roles && json_int(replicas.json, "", 1) > MAX_SERVING_GROUPS) {
        field_fail(&replicas, FIELD_INVALID, "can be at most %d in a queue", MAX_SERVING_GROUPS);
    }

    job_template_vec templates = templates_of(args->kind, root->json);
    VEC_FOR_EACH (template, &templates) {
        if (!json_is_object(json_get(template->template, "spec"))) {
            forbid(root, template, "", "must be a pod template, with a spec");
        } else if (!has_mark(args->kind, template->template)) {
            forbid(root, template, ".metadata.annotations",
                   "lacks " ANNOTATION_SUSPENDING_PARENT ", which Usher's mutating webhook sets");
        } else if (*str_or(json_string(template->template, "spec.nodeName"), "")) {
            forbid(root, template, ".spec.nodeName",
                   "a queued pod cannot wait if it is bound; select its node by nodeSelector");
        }
        /* A StatefulSet may be scaled to 0 for now, so slice sizes are not checked against it. */
        template->count = has_roles ? template->count : INT32_MAX;
    }
    if (args->context->topology_aware) {
        validate_topology(root, &templates, has_roles);
    }
    job_templates_destroy(&templates);
}

static void
check_labels_update(const struct field *root, const cJSON *old)
{
    struct field queue = FIELD_LABEL(root, LABEL_QUEUE_NAME);
    struct field priority = FIELD_LABEL(root, LABEL_PRIORITY_CLASS);
    struct field limit = FIELD_LABEL(root, LABEL_MAX_EXEC_TIME);
    bool ready = json_int(old, "status.readyReplicas", 0) > 0;
    if (!queue.json && label_of(old, queue.name)) {
        field_fail(&queue, FIELD_INVALID, "cannot be removed");
    } else if (ready) {
        field_check_unchanged(&queue, label_of(old, queue.name), WHILE_READY);
        field_check_unchanged(&limit, label_of(old, limit.name), WHILE_READY);
    }
    if (!priority.json && label_of(old, priority.name)) {
        field_fail(&priority, FIELD_INVALID, "cannot be removed, only changed");
    } else if (ready && priority.json && !label_of(old, priority.name)) {
        field_fail(&priority, FIELD_INVALID, "cannot be added " WHILE_READY);
    }
}

/* Allows a queue label to be added only at zero replicas.  Pods from the old template have no gate,
 * and a rollout can keep or remake them for ever. */
static void
check_late_label(const struct field *root, const cJSON *old)
{
    struct field queue = FIELD_LABEL(root, LABEL_QUEUE_NAME);
    if (json_int(old, "spec.replicas", 1) || json_int(old, "status.replicas", 0) ||
        json_int(root->json, "spec.replicas", 1) || json_bool(root->json, "spec.paused", false)) {
        field_fail(&queue, FIELD_FORBIDDEN,
                   "its pods would run outside quota; scale it to zero, add the label while it is "
                   "not paused, and then scale it up");
    }
}

static const struct pod_sets *
pod_set_of(const struct job_template *template)
{
    void *scratch = rc_new(0);
    struct pod_set_source source = {.name = template->name, .template = template->template};
    topology_request_parse(scratch, json_get(template->template, "metadata.annotations"),
                           &source.topology);
    const struct pod_sets *sets = pod_sets_create(&source, 1);
    rc_unref(scratch);
    return sets;
}

static void
check_template_kept(const struct field *root, const struct job_template *template,
                    const struct job_template *old)
{
    const struct pod_sets *now = pod_set_of(template), *before = pod_set_of(old);
    if (now->items->spec != before->items->spec && !before->items->spec->error) {
        forbid(root, template, ".spec",
               "what queued pods ask for and where they can run is immutable: resources, "
               "nodeSelector, node affinity, tolerations, runtime class and priority class");
    } else if (now->items->topology != before->items->topology) {
        forbid(root, template, ".metadata.annotations",
               "the topology request of queued pods is immutable");
    }
    rc_unref(now);
    rc_unref(before);
}

/* During a rollout, pods of both revisions run under one Workload, so they must cost the same. */
static void
check_pod_sets_kept(const struct field *root, const cJSON *old, const struct job_kind *kind)
{
    job_template_vec now = templates_of(kind, root->json), before = templates_of(kind, old);
    struct field size = field_get(root, "spec.leaderWorkerTemplate.size");
    if (now.n != before.n) {
        field_fail(FIELD_AT(root, "spec.leaderWorkerTemplate.leaderTemplate"), FIELD_FORBIDDEN,
                   "cannot be added or removed once it is queued");
    }
    for (size_t i = 0; i < now.n && now.n == before.n; i++) {
        check_template_kept(root, &now.items[i], &before.items[i]);
    }
    if (json_int(size.json, "", 1) != json_int(old, size.name, 1)) {
        field_fail(&size, FIELD_INVALID, "field is immutable once it is queued");
    }
    job_templates_destroy(&now);
    job_templates_destroy(&before);
}

void
serving_owner_validate_scaling(const cJSON *object, const cJSON *old, struct field_errors *errors)
{
    /* A missing count is 0: a Scale omits a zero, and a StatefulSet's has been defaulted. */
    struct field root = field_root(object, errors);
    struct field replicas = field_get(&root, "spec.replicas");
    int64_t from = json_int(old, replicas.name, 0), to = json_int(replicas.json, "", 0);
    if (from && to && from != to) {
        field_fail(&replicas, FIELD_INVALID,
                   "field is immutable in a queued StatefulSet, except to or from 0");
    } else if (!from && to && json_int(old, "status.replicas", 0)) {
        field_fail(&replicas, FIELD_FORBIDDEN, "scaling down is still in progress");
    }
}

void
serving_owner_validate(const struct job_kind *kind, const cJSON *object, const cJSON *old,
                       const struct job_context *context, struct field_errors *errors)
{
    bool was_queued =
        old && (label_of(old, LABEL_QUEUE_NAME) || serving_owner_is_marked(kind, old));
    field_validate(object, was_queued ? old : NULL, check_serving_owner,
                   &(struct job_check_args){kind, context}, errors);
    struct field root = field_root(object, errors);
    if (!was_queued) {
        if (old) {
            check_late_label(&root, old);
        }
        return;
    }
    check_labels_update(&root, old);
    validate_gated_by_update(&root, old);
    if (!serving_kind_is(kind, SERVING_DEPLOYMENT)) {
        check_pod_sets_kept(&root, old, kind);
    }
    if (serving_kind_is(kind, SERVING_STATEFUL_SET)) {
        serving_owner_validate_scaling(object, old, errors);
    }
}
