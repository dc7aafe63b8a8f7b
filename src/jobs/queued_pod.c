/* Reading a queued Pod, starting it, and the Workload that stands for pods. */
#include "usher/jobs/queued_pod.h"

#include <inttypes.h>
#include <string.h>

#include "job_common.h"
#include "overlay.h"
#include "pod_role.h"
#include "template_change.h"
#include "usher/jobs/serving_owner.h"
#include "usher/model/pod.h"

/* The API server's, for all keys and values of one object. */
#define MAX_ANNOTATIONS_SIZE 262144

const struct job_kind pod_kind = {
    .framework = "pod", .group = "", .version = "v1", .plural = "pods", .kind = "Pod"};
const struct job_kind pod_group_kind = {
    .framework = "pod", .group = "", .version = "v1", .plural = "pods", .kind = "PodGroup"};

bool
pods_are_queued(const struct config *config)
{
    return config_has_framework(config, pod_kind.framework) ||
           config_has_framework(config, "deployment") ||
           config_has_framework(config, "statefulset") ||
           config_has_framework(config, "leaderworkerset.x-k8s.io/leaderworkerset");
}

const char *
pod_group_name(const cJSON *object)
{
    return str_or(meta_annotation(object, LABEL_POD_GROUP), meta_label(object, LABEL_POD_GROUP));
}

bool
pod_has_gate(const cJSON *object, const char *gate)
{
    return json_find(json_get(object, "spec.schedulingGates"), "name", gate) != NULL;
}

static bool
annotation_is(const cJSON *object, const char *key, const char *value)
{
    return str_equal(meta_annotation(object, key), value);
}

static void
read_group(struct queued_pod *pod, const cJSON *object)
{
    pod->group = rc_atom(pod, pod_group_name(object));
    pod->total = 1;
    if (!pod->group) {
        pod->job.deadline_seconds = MAX(json_int32(object, "spec.activeDeadlineSeconds", 0), 0);
        return;
    }
    int32_t total = str_to_count(meta_annotation(object, ANNOTATION_POD_GROUP_TOTAL));
    if (total >= 1) {
        pod->total = total;
    } else {
        error_set_once(pod, &pod->job.meta.error,
                       "metadata.annotations[" ANNOTATION_POD_GROUP_TOTAL
                       "]: must be a positive integer");
    }
    pod->group_is_label = str_equal(meta_label(object, LABEL_POD_GROUP), pod->group);
    pod->fast_admission = annotation_is(object, ANNOTATION_POD_GROUP_FAST, "true");
    pod->serving = annotation_is(object, ANNOTATION_POD_GROUP_SERVING, "true");
    pod->unretriable = annotation_is(object, ANNOTATION_RETRIABLE, "false");
}

static void
read_status(struct queued_pod *pod, const cJSON *object)
{
    struct job *job = &pod->job;
    const cJSON *status = json_get(object, "status");
    enum pod_phase phase = pod_read_phase(object);
    job->outcome = phase == POD_SUCCEEDED ? JOB_SUCCEEDED
                   : phase == POD_FAILED  ? JOB_FAILED
                                          : JOB_UNFINISHED;
    job->outcome_message = rc_atom(pod, json_string(status, "message"));
    JSON_FOR_EACH (condition, json_get(status, "conditions")) {
        const char *type = json_string(condition, "type");
        bool is_true = str_equal(json_string(condition, "status"), "True");
        if (str_equal(type, "Ready")) {
            job->ready = job_says(is_true);
        }
        pod->termination_target |= is_true && str_equal(type, POD_TERMINATION_TARGET);
        pod->has_conditions = true;
    }
    JSON_FOR_EACH (container, job->outcome ? json_get(status, "containerStatuses") : NULL) {
        usec_t ended = json_time(container, "state.terminated.finishedAt");
        job->finished_at = MAX(job->finished_at, ended);
    }
}

/* LABEL_MANAGED alone does not show that Usher gated the pod: the label may have come from the
 * template of a job that is queued as a whole. */
static bool
is_managed(const struct queued_pod *pod, const cJSON *object)
{
    const char *serving_kind = meta_annotation(object, ANNOTATION_SUSPENDING_PARENT);
    if (serving_kind && !pod->group && !str_equal(serving_kind, "deployment")) {
        return false;
    }
    return pod->job.suspended || pod->has_finalizer || meta_annotation(object, ANNOTATION_ROLE);
}

/* Records an error if the annotation with the Workload's name, which every start adds, would not
 * fit.  A start's other additions are tested by a dry run. */
static void
check_room_for_start(struct queued_pod *pod, const cJSON *object)
{
    size_t size = strlen(ANNOTATION_WORKLOAD) + (pod->group ? strlen(pod->group) : 1);
    JSON_FOR_EACH (annotation, json_get(object, "metadata.annotations")) {
        size += strlen(str_or(annotation->string, "")) +
                strlen(str_or(json_string(annotation, ""), ""));
    }
    if (size > MAX_ANNOTATIONS_SIZE && !meta_annotation(object, ANNOTATION_WORKLOAD)) {
        error_set_once(
            pod, &pod->job.meta.error,
            "metadata.annotations: too close to the limit of %d bytes for a start to add %s",
            MAX_ANNOTATIONS_SIZE, ANNOTATION_WORKLOAD);
    }
}

const struct queued_pod *
queued_pod_decode(const cJSON *object)
{
    struct queued_pod *pod = rc_new(sizeof *pod);
    struct job *job = &pod->job;
    char *role = pod_group_name(object) ? pod_role_name(object) : xstrdup("main");
    struct job_template template = {
        .name = role, .template = object, .count = 1, .index_label = LABEL_POD_GROUP_INDEX};
    job->kind = &pod_kind;
    job_read_common(job, object, &(job_template_vec){.items = &template, .n = 1});
    free(role);
    job->started = job->stopping = false;
    job->suspended = pod_has_gate(object, GATE_ADMISSION);
    read_group(pod, object);
    read_status(pod, object);
    if (job->suspended) {
        check_room_for_start(pod, object);
    }

    pod->usage = rc_adopt(pod, pod_usage_compute(queued_pod_set(pod)->spec));
    pod->has_finalizer = meta_has_finalizer(&job->meta, FINALIZER_MANAGED);
    pod->bound = json_string(object, "spec.nodeName") != NULL;
    pod->has_topology_gate = pod_has_gate(object, GATE_TOPOLOGY);
    const char *framework = meta_annotation(object, ANNOTATION_SUSPENDING_PARENT);
    pod->of_serving_owner = framework != NULL;
    pod->serving_kind = serving_kind_of_framework(framework);
    pod->managed = is_managed(pod, object);
    pod->phase = rc_atom(pod, json_string(object, "status.phase"));
    pod->killed_at = pod_read_killed_at(object);
    return rc_seal(pod, sizeof *pod);
}

bool
pod_usage_covers(const struct pod_usage *usage, const struct pod_usage *other)
{
    for (size_t i = 0; usage != other && i < other->amounts.n; i++) {
        const struct amount *amount = &other->amounts.items[i];
        if (amount->value > amounts_get(&usage->amounts, amount->resource)) {
            return false;
        }
    }
    return true;
}

bool
pod_spec_covers(const struct pod_spec *spec, const struct pod_spec *other)
{
    const struct pod_usage *usage = pod_usage_compute(spec), *wanted = pod_usage_compute(other);
    bool covers = pod_usage_covers(usage, wanted);
    rc_unref(usage);
    rc_unref(wanted);
    return covers;
}

static void
remove_gates(cJSON *overlay)
{
    cJSON *gates = json_parse_string("{\"schedulingGates\":[{\"name\":\"" GATE_ADMISSION "\"}]}");
    overlay_subtract(overlay, gates);
    json_free(gates);
    overlay_remove_marks(overlay);
}

char *
queued_pod_start_patch(const struct queued_pod *pod, const struct workload *workload,
                       const struct table *flavors, cJSON **patch)
{
    char *version = xasprintf("%" PRIu64, pod->job.meta.version);
    *patch = json_new_array();
    json_patch_add(*patch, "replace", "/metadata/resourceVersion", NULL,
                   json_adopt_string(NULL, NULL, version));

    struct template_change change;
    template_change_begin(&change, &pod->job, 0, NULL);
    remove_gates(change.wanted);
    char *conflict = template_change_admit(&change, workload, flavors);

    /* A pod is never stopped and restored, so it needs no usher/added.  Its role is written down,
     * because the start changes fields that pod_role_name() hashes. */
    cJSON *annotations = json_ensure(change.wanted, "annotations");
    json_remove(annotations, ANNOTATION_ADDED);
    if (!json_member(annotations, ANNOTATION_ROLE)) {
        json_add_string(annotations, ANNOTATION_ROLE, queued_pod_set(pod)->name);
    }
    const struct assignment *assignment =
        admission_find(workload->admission, queued_pod_set(pod)->name);
    if (!conflict && assignment->placement && !pod->has_topology_gate) {
        conflict = xasprintf("pod %s lacks the scheduling gate " GATE_TOPOLOGY
                             ", so it cannot be sent to its place",
                             pod->job.meta.name);
    }
    template_change_finish(&change, *patch);
    if (conflict) {
        json_free(*patch);
        *patch = NULL;
    }
    return conflict;
}

static void
make_group_workload(cJSON *workload, atom_t name)
{
    cJSON *metadata = json_edit(workload, "metadata");
    json_set_string(metadata, "name", name);
    json_remove(metadata, "ownerReferences");
    json_remove(json_edit(metadata, "labels"), LABEL_JOB_UID);
    json_add_string(json_ensure(metadata, "annotations"), ANNOTATION_GROUP_WORKLOAD, "true");
}

cJSON *
pods_compose_workload(const struct job *job, const struct pod_role *roles, size_t n,
                      const struct config *config)
{
    cJSON *texts = json_new_array();
    job_template_vec templates = {0};
    struct pod_set sets[MAX_POD_SETS];
    for (size_t i = 0; i < n; i++) {
        cJSON *template = json_add_object(texts, NULL);
        json_add(template, "spec", json_copy(json_get(roles[i].object, "spec")));
        json_remove(json_edit(template, "spec"), "schedulingGates");
        VEC_PUSH(&templates, (struct job_template){.template = template});
        sets[i] = *queued_pod_set(roles[i].pod);
        sets[i].count = roles[i].count;
    }
    struct pod_sets pod_sets = {.items = sets, .n = n};
    struct job whole = *job;
    whole.pod_sets = &pod_sets;
    cJSON *workload = job_compose_from(&whole, roles[0].object, &templates, config);
    VEC_DESTROY(&templates);
    json_free(texts);
    if (job->kind == &pod_group_kind) {
        make_group_workload(workload, job->meta.name);
    }
    return workload;
}
