/* What the webhooks do to a Pod, and what they refuse. */

#include "job_common.h"
#include "pod_role.h"
#include "usher/jobs/queued_pod.h"
#include "usher/model/validate.h"
#include "validate_topology.h"

#define ONCE_STARTED "once the pod has started"
#define ONCE_QUEUED "once the pod is queued"
#define IN_QUEUED_JOB "in a pod of a queued job"

bool
pod_is_of_started_job(const cJSON *object)
{
    return meta_annotation(object, ANNOTATION_WORKLOAD) && object_controller(object) &&
           !meta_label(object, LABEL_MANAGED);
}

/* Appends 'element', which it takes, to the list 'key' unless that has it. */
static void
include(cJSON *parent, const char *key, cJSON *element)
{
    cJSON *list = json_edit(parent, key);
    if (!json_is_array(list)) {
        list = json_set(parent, key, json_new_array());
    }
    if (json_contains(list, element)) {
        json_free(element);
    } else {
        json_add(list, NULL, element);
    }
}

static void
add_gate(cJSON *object, const char *name)
{
    cJSON *gate = json_new_object();
    json_add_string(gate, "name", name);
    include(json_ensure(object, "spec"), "schedulingGates", gate);
}

void
pod_make_managed(cJSON *object, bool topology_aware)
{
    cJSON *labels = json_ensure(object, "metadata.labels");
    cJSON *annotations = json_ensure(object, "metadata.annotations");
    if (!json_member(labels, LABEL_MANAGED)) {
        json_set_string(labels, LABEL_MANAGED, "true");
    }
    /* A copy of a pod that has run must not count as a pod of the original's Workload. */
    json_remove(annotations, ANNOTATION_WORKLOAD);
    json_remove(labels, LABEL_POD_SET);

    /* A serving owner can replace a pod under the same name, which a finalizer would hold up. */
    if (!json_member(annotations, ANNOTATION_SUSPENDING_PARENT)) {
        include(json_ensure(object, "metadata"), "finalizers",
                json_add_string(NULL, NULL, FINALIZER_MANAGED));
    }
    add_gate(object, GATE_ADMISSION);
    if (topology_aware) {
        add_gate(object, GATE_TOPOLOGY);
        const char *key = meta_annotation(object, ANNOTATION_POD_GROUP_INDEX_LABEL);
        if (key && meta_label(object, key)) {
            json_set_string(labels, LABEL_POD_GROUP_INDEX, meta_label(object, key));
        }
    }
    char *role = pod_role_name(object);
    json_set_string(annotations, ANNOTATION_ROLE, role);
    free(role);
}

static void
check_role(const struct field *role)
{
    const char *name = field_string(role);
    if (name && !name_is_dns_label(name)) {
        field_fail(role, FIELD_INVALID,
                   "must be a DNS label, since it names a pod set of the group's Workload");
    }
}

static void
check_group(const struct field *root)
{
    struct field labels = field_get(root, "metadata.labels");
    struct field annotations = field_get(root, "metadata.annotations");
    bool annotated = meta_annotation(root->json, LABEL_POD_GROUP) != NULL;
    struct field name = field_key(annotated ? &annotations : &labels, LABEL_POD_GROUP);
    struct field total = field_key(&annotations, ANNOTATION_POD_GROUP_TOTAL);
    const char *group = pod_group_name(root->json);
    if (!group != !total.json) {
        field_fail(group ? &total : &name, FIELD_REQUIRED,
                   "both the '%s' annotation and the '%s' %s should be set", total.name, name.name,
                   annotated ? "annotation" : "label");
    } else if (group && str_to_count(field_string(&total)) < 1) {
        field_fail(&total, FIELD_INVALID, "must be a whole number of pods, at least 1");
    }
    if (!group) {
        return;
    }
    field_check_subdomain(&name);
    struct field role = field_key(&annotations, ANNOTATION_ROLE);
    check_role(&role);
    bool by_annotation = meta_annotation(root->json, LABEL_PREBUILT_WORKLOAD) != NULL;
    struct field prebuilt =
        field_key(by_annotation ? &annotations : &labels, LABEL_PREBUILT_WORKLOAD);
    if (prebuilt.json && !str_equal(field_string(&prebuilt), group)) {
        field_fail(&prebuilt, FIELD_INVALID, "prebuilt workload and pod group should be equal");
    }
}

static void
check_not_after_own_group(const struct field *root)
{
    struct job_rules_error error;
    const struct job_rules *rules = job_rules_read(root->json, &error);
    if (rules && VEC_FIND(&rules->after, job, atom_find(pod_group_name(root->json)))) {
        struct field after = FIELD_ANNOTATION(root, ANNOTATION_AFTER);
        field_fail(&after, FIELD_INVALID, "a pod cannot wait for its own group");
    }
    rc_unref(rules);
}

static void
check_pod(const struct field *root, const void *aux)
{
    const struct job_context *context = aux;
    struct field managed = FIELD_LABEL(root, LABEL_MANAGED);
    if (managed.json && !str_equal(field_string(&managed), "true")) {
        field_fail(&managed, FIELD_FORBIDDEN, "managed label value can only be 'true'");
    }
    job_check_metadata(root);
    check_group(root);
    check_not_after_own_group(root);
    if (context->topology_aware) {
        /* The size of its pod set is not known from one pod. */
        struct job_template template = {.template = root->json, .count = INT32_MAX};
        validate_topology(root, &(job_template_vec){.items = &template, .n = 1}, false);
    }
}

static void
check_kept(const struct field *root, const cJSON *old, const char *map, const char *key,
           const char *when)
{
    struct field entries = field_get(root, map);
    struct field entry = field_key(&entries, key);
    field_check_unchanged(&entry, json_member(json_get(old, map), key), when);
}

/* Refuses changes to the labels and annotations that tie a pod to its Workload and pod set. */
static void
check_identity_kept(const struct field *root, const cJSON *old)
{
    check_kept(root, old, "metadata.labels", LABEL_MANAGED, ONCE_QUEUED);
    bool awaits_group = !pod_group_name(old) && pod_has_gate(old, GATE_ADMISSION) &&
                        meta_annotation(old, ANNOTATION_SUSPENDING_PARENT);
    if (awaits_group) {
        return;
    }
    static const char *const keys[] = {LABEL_POD_GROUP, LABEL_PREBUILT_WORKLOAD};
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
        check_kept(root, old, "metadata.labels", keys[i], ONCE_QUEUED);
        check_kept(root, old, "metadata.annotations", keys[i], ONCE_QUEUED);
    }
    check_kept(root, old, "metadata.annotations", ANNOTATION_ROLE, ONCE_QUEUED);
    check_kept(root, old, "metadata.annotations", ANNOTATION_SUSPENDING_PARENT, ONCE_QUEUED);
}

static void
check_labels_update(const struct field *root, const cJSON *old)
{
    struct field queue = FIELD_LABEL(root, LABEL_QUEUE_NAME);
    struct field priority = FIELD_LABEL(root, LABEL_PRIORITY_CLASS);
    bool gated = pod_has_gate(old, GATE_ADMISSION);
    if (!gated) {
        check_kept(root, old, "metadata.labels", LABEL_QUEUE_NAME, ONCE_STARTED);
        check_kept(root, old, "metadata.labels", LABEL_MAX_EXEC_TIME, ONCE_STARTED);
    } else if (!queue.json && meta_label(old, queue.name)) {
        field_fail(&queue, FIELD_INVALID, "cannot be removed, since the pod would stay gated");
    }
    bool had_priority = meta_label(old, priority.name) != NULL;
    if (had_priority && !priority.json) {
        field_fail(&priority, FIELD_INVALID, "cannot be removed, only changed");
    } else if (priority.json && !had_priority && !gated) {
        field_fail(&priority, FIELD_INVALID, "cannot be added " ONCE_STARTED);
    }
}

static void
check_resize(const struct field *root, const cJSON *old, const char *when)
{
    const struct pod_spec *before = pod_spec_decode(json_get(old, "spec"));
    const struct pod_spec *after = pod_spec_decode(json_get(root->json, "spec"));
    if (!pod_spec_covers(before, after)) {
        field_fail(FIELD_AT(root, "spec.containers"), FIELD_FORBIDDEN,
                   "cannot ask for more %s, since it would outgrow its quota", when);
    }
    rc_unref(before);
    rc_unref(after);
}

static void
check_update(const struct field *root, const cJSON *old)
{
    check_identity_kept(root, old);
    check_labels_update(root, old);
    check_resize(root, old, ONCE_QUEUED);
    validate_gated_by_update(root, old);
    job_validate_queued_at(root->json, old, root->errors);

    if (pod_has_gate(old, GATE_ADMISSION) && !pod_has_gate(root->json, GATE_ADMISSION) &&
        !meta_annotation(root->json, ANNOTATION_WORKLOAD)) {
        field_fail(FIELD_AT(root, "spec.schedulingGates"), FIELD_FORBIDDEN,
                   "Usher lifts " GATE_ADMISSION " once the pod has quota");
    }

    struct field retriable = FIELD_ANNOTATION(root, ANNOTATION_RETRIABLE);
    if (pod_group_name(old) && str_equal(meta_annotation(old, retriable.name), "false") &&
        !str_equal(field_string(&retriable), "false")) {
        field_fail(&retriable, FIELD_FORBIDDEN,
                   "unretriable pod group can't be converted to retriable");
    }
}

void
pod_validate(const cJSON *object, const cJSON *old, const struct job_context *context,
             struct field_errors *errors)
{
    field_validate(object, old, check_pod, context, errors);
    struct field root = field_root(object, errors);
    struct field node = field_get(&root, "spec.nodeName");
    if (old) {
        check_update(&root, old);
    } else if (node.json) {
        field_fail(&node, FIELD_FORBIDDEN,
                   "a queued pod cannot wait if it is bound; select its node by nodeSelector");
    }
}

void
pod_validate_unqueued(const cJSON *object, const cJSON *old, struct field_errors *errors)
{
    struct field root = field_root(object, errors);
    static const char *const keys[] = {LABEL_QUEUE_NAME, LABEL_MANAGED};
    for (size_t i = 0; i < ARRAY_SIZE(keys) && !pod_has_gate(old, GATE_ADMISSION); i++) {
        struct field label = FIELD_LABEL(&root, keys[i]);
        if (label.json && !meta_label(old, keys[i])) {
            field_fail(&label, FIELD_FORBIDDEN,
                       "a pod can be queued only as it is created; create it again with a queue");
        }
    }
}

void
pod_validate_started(const cJSON *object, const cJSON *old, struct field_errors *errors)
{
    if (!meta_label(old, LABEL_POD_SET)) {
        return;
    }
    struct field root = field_root(object, errors);
    check_kept(&root, old, "metadata.labels", LABEL_POD_SET, IN_QUEUED_JOB);
    check_kept(&root, old, "metadata.annotations", ANNOTATION_WORKLOAD, IN_QUEUED_JOB);
    check_resize(&root, old, IN_QUEUED_JOB);

    if (pod_has_gate(old, GATE_TOPOLOGY) && !pod_has_gate(object, GATE_TOPOLOGY)) {
        field_fail(FIELD_AT(&root, "spec.schedulingGates"), FIELD_FORBIDDEN,
                   "Usher lifts " GATE_TOPOLOGY " once it has given the pod its place");
    }
}
