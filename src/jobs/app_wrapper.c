/* workload.codeflare.dev/v1beta2 AppWrapper: any objects, some of which have pod templates.
 *
 * A component declares its templates in 'podSets', or the AppWrapper controller infers them from
 * the component's kind.  A start leaves the templates alone and writes its additions to the list
 * 'podSetInfos', in the templates' order.  The controller's counts can be too low, because it knows
 * nothing of Ray's numOfHosts and submitter.  So a wrapped kind that Usher knows is charged as if
 * it stood alone.  'podSetInfos' has no entry for a RayJob's submitter: see ray_submitter.h. */
#include <string.h>

#include "kind.h"
#include "usher/model/field_path.h"

#define RANK_ANNOTATION(name) "workload.codeflare.dev.appwrapper/tas-" name

/* Leaves room in a pod set's name for a dash and two digits. */
#define MAX_NAME_PREFIX 60

struct component {
    const cJSON *json, *wrapped;
    const cJSON *status; /* Has the name of 'wrapped', if that was generated. */
    const char *pointer;
    job_template_vec own; /* The templates that Usher finds, with pointers from 'wrapped'. */
    bool inferred;        /* The AppWrapper controller would find 'own' too. */

    const char *name_prefix;
    job_template_vec *templates;
};

static bool
wraps(const struct component *component, const char *api_version, const char *kind)
{
    return str_equal(json_string(component->wrapped, "apiVersion"), api_version) &&
           str_equal(json_string(component->wrapped, "kind"), kind);
}

static void
refuse(const struct component *component, const char *pointer, const char *cause)
{
    job_template_vec *templates = component->templates;
    job_templates_refuse(
        templates, job_templates_printf(templates, "%s%s", component->pointer, pointer), cause);
}

static void
read_wrapped(struct component *component)
{
    const cJSON *wrapped = component->wrapped;
    const struct job_kind *kind =
        job_kind_find(json_string(wrapped, "apiVersion"), json_string(wrapped, "kind"));
    component->inferred = true;
    if (wraps(component, "v1", "Pod")) {
        job_templates_add(&component->own, "",
                          (struct job_template){.template = wrapped, .count = 1});
    } else if (wraps(component, "apps/v1", "Deployment") ||
               wraps(component, "apps/v1", "StatefulSet")) {
        const char *scalable = job_templates_printf(
            component->templates, "%s/%s",
            wraps(component, "apps/v1", "Deployment") ? "deployments" : "statefulsets",
            str_or(json_string(wrapped, "metadata.name"),
                   str_or(json_string(component->status, "name"), "")));
        job_templates_add(&component->own, "/spec/template",
                          (struct job_template){.template = json_get(wrapped, "spec.template"),
                                                .count = kind_count(wrapped, "spec.replicas", 1),
                                                .scalable = scalable});
    } else if (kind && str_equal(kind->framework, app_wrapper_kind.framework)) {
        refuse(component, "/template", "an AppWrapper cannot wrap another");
    } else if (kind) {
        job_templates_list(kind, wrapped, &component->own);
        component->inferred = !str_equal(kind->group, "kubeflow.org") ||
                              wraps(component, "kubeflow.org/v1", "PyTorchJob");
    } else {
        component->inferred = false;
    }
    if (component->own.refusal) {
        refuse(component,
               job_templates_printf(&component->own, "/template%s", component->own.refused_pointer),
               component->own.refusal);
    }
}

/* 'source' may be a whole Pod.  The containers' env is left out, as Kueue does, so that Usher and
 * Kueue each take the other's Workloads for up to date. */
static cJSON *
copy_template(const cJSON *source)
{
    cJSON *template = json_new_object(), *metadata = json_add_object(template, "metadata");
    json_add(metadata, "labels", json_copy(json_get(source, "metadata.labels")));
    json_add(metadata, "annotations", json_copy(json_get(source, "metadata.annotations")));
    cJSON *spec = json_add(template, "spec", json_copy(json_get(source, "spec")));
    static const char *const lists[] = {"initContainers", "containers"};
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        JSON_FOR_EACH (container, json_get(spec, lists[i])) {
            json_remove(json_is_object(container) ? (cJSON *) container : NULL, "env");
        }
    }
    return template;
}

/* 'pointer' starts at the component. */
static void
add_template(const struct component *component, const char *pointer, struct job_template template,
             enum job_injection injection)
{
    job_template_vec *templates = component->templates;
    template.name = job_templates_printf(templates, "%s-%zu", component->name_prefix, templates->n);
    template.template = job_templates_keep(templates, copy_template(template.template));
    template.min_count = 0;
    template.implied = false;
    template.injection = injection;
    if (injection == INJECT_INTO_LIST) {
        template.list_pointer =
            job_templates_printf(templates, "%s/podSetInfos", component->pointer);
        template.has_list = json_first(json_get(component->json, "podSetInfos")) != NULL;
    }
    job_templates_add(
        templates, job_templates_printf(templates, "%s%s", component->pointer, pointer), template);
}

static void
read_declared_ranks(const cJSON *set, struct job_template *template)
{
    const cJSON *annotations = json_get(set, "annotations");
    const char *label = json_member_string(annotations, RANK_ANNOTATION("pod-index-label"));
    int32_t count =
        str_to_count(json_member_string(annotations, RANK_ANNOTATION("sub-group-count")));
    if (label) {
        template->index_label = label;
        template->subgroup_count = MAX(count, 0);
        template->subgroup_label =
            count >= 0 ? json_member_string(annotations, RANK_ANNOTATION("sub-group-index-label"))
                       : NULL;
    }
}

/* Adds the template that 'set', an entry of the component's podSets, declares.  If 'component->own'
 * has that template, clears its count there, so that add_component() does not add it again. */
static void
add_declared(struct component *component, const cJSON *set)
{
    const char *path = str_or(json_string(set, "path"), "");
    struct buf pointer = {0};
    field_path_to_pointer(path, &pointer);
    struct job_template template = {.template = field_path_get(component->json, path)};
    VEC_FOR_EACH (own, &component->own) {
        if (str_has_prefix(buf_string(&pointer), "/template") &&
            str_equal(own->pointer, pointer.data + strlen("/template"))) {
            template = *own;
            own->count = 0;
        }
    }
    template.count = MAX(template.count, kind_count(set, "replicas", 1));
    read_declared_ranks(set, &template);
    add_template(component, buf_string(&pointer), template, INJECT_INTO_LIST);
    buf_destroy(&pointer);
}

static bool
has_containers(const cJSON *json)
{
    JSON_FOR_EACH (part, json) {
        if ((str_equal(part->string, "containers") && json_is_array(part)) ||
            has_containers(part)) {
            return true;
        }
    }
    return false;
}

static void
add_component(struct component *component)
{
    const cJSON *declared = json_first(json_get(component->json, "podSets"));
    read_wrapped(component);
    if (!declared && !component->inferred &&
        (has_containers(component->wrapped) || json_get(component->wrapped, "spec.runtimeRef"))) {
        refuse(component, "/podSets", "must list the component's pod templates, to charge them");
    }
    if (component->own.n > MAX_POD_SETS) {
        refuse(component, "/template", "has more pod templates than a Workload can hold");
        return;
    }
    /* Each template is copied, so stop at the first beyond MAX_POD_SETS, which refuses the job. */
    for (const cJSON *set = declared; set && component->templates->n <= MAX_POD_SETS;
         set = set->next) {
        add_declared(component, set);
    }
    VEC_FOR_EACH (own, &component->own) {
        bool has_entry = !declared && !str_equal(own->pointer, RAY_SUBMITTER_POINTER);
        if (!has_entry && own->count && !component->inferred) {
            refuse(component, "/podSets",
                   "must list every pod template of the component, to put each on its flavor");
        }
        if (has_entry || own->count) {
            add_template(component,
                         job_templates_printf(component->templates, "/template%s", own->pointer),
                         *own, has_entry ? INJECT_INTO_LIST : INJECT_INTO_CHILD);
        }
    }
}

static void
list_templates(const cJSON *object, job_template_vec *templates)
{
    char *prefix =
        xasprintf("%.*s", MAX_NAME_PREFIX, str_or(json_string(object, "metadata.name"), "wrapper"));
    for (char *dot = strchr(prefix, '.'); dot; dot = strchr(dot, '.')) {
        *dot = '-';
    }
    size_t index = 0;
    const cJSON *status = json_first(json_get(object, "status.componentStatus"));
    JSON_FOR_EACH (json, json_get(object, "spec.components")) {
        struct component component = {
            .json = json,
            .wrapped = json_get(json, "template"),
            .status = status,
            .pointer = job_templates_printf(templates, "/spec/components/%zu", index++),
            .name_prefix = prefix,
            .templates = templates,
        };
        add_component(&component);
        job_templates_destroy(&component.own);
        status = status ? status->next : NULL;
    }
    free(prefix);
}

/* Whether a component makes new pods for as long as it exists. */
static bool
wraps_endless_kind(const cJSON *object)
{
    static const char *const kinds[] = {
        "CronJob",    "DaemonSet",   "Deployment",           "LeaderWorkerSet",
        "ReplicaSet", "StatefulSet", "ReplicationController"};
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        if (json_find(json_get(object, "spec.components"), "template.kind", kinds[i])) {
            return true;
        }
    }
    return false;
}

/* The controller reports success once enough pods have succeeded and no others exist, which can
 * happen while a Deployment is between pods.  The controller then ignores 'suspend', and keeps the
 * components for a week unless APP_WRAPPER_SUCCESS_TTL shortens that.  So an AppWrapper that can
 * still make pods counts as unfinished until its components are gone. */
static void
read_status(const cJSON *object, struct job *job)
{
    const char *phase = json_string(object, "status.phase");
    bool deployed = kind_true_condition(object, "ResourcesDeployed");
    bool makes_pods = deployed && wraps_endless_kind(object);
    job->awaits_cleanup = makes_pods && job->meta.deleting;
    if (str_equal(phase, "Succeeded") && makes_pods) {
        const char *ttl = meta_annotation(object, APP_WRAPPER_SUCCESS_TTL);
        job->ignores_suspend = job->suspended && !str_equal(ttl, APP_WRAPPER_SHORTEST_TTL);
    } else if (str_equal(phase, "Succeeded")) {
        job->outcome = JOB_SUCCEEDED;
    } else if (str_equal(phase, "Failed") && !deployed) {
        const cJSON *cause = kind_true_condition(object, "Unhealthy");
        kind_set_outcome(job, JOB_FAILED, json_get(cause, "message"), NULL);
    }
    job->stopped = job_says(!phase || str_equal(phase, "Suspended"));
}

const struct job_kind app_wrapper_kind = {
    .framework = "workload.codeflare.dev/appwrapper",
    .group = "workload.codeflare.dev",
    .version = "v1beta2",
    .plural = "appwrappers",
    .kind = "AppWrapper",
    .suspend_path = "spec.suspend",
    .templates = list_templates,
    .read_status = read_status,
};
