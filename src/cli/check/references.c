/* references.c: finds references to missing objects, and objects that nothing refers to. */
#include "findings.h"
#include "usher/base/spell.h"
#include "usher/jobs/serving_owner.h"
#include "usher/model/core_objects.h"
#include "usher/model/field_path.h"
#include "usher/model/names.h"
#include "usher/model/queues.h"

/* A suggestion looks at every object, so only the first few mistakes get one. */
#define MAX_SUGGESTIONS 100

struct reference_check {
    struct audit *audit;
    struct table namespaced; /* By (kind, namespace), an object of each. */
    size_t n_suggestions;
};

static void
suggest(struct reference_check *check, const char *name, const char *kind, const char *namespace,
        struct buf *hint)
{
    struct spelling spelling = {.typed = name};
    if (check->n_suggestions++ < MAX_SUGGESTIONS) {
        VEC_FOR_EACH (each, &check->audit->objects) {
            const struct audit_object *object = *each;
            if (object->name && str_equal(object->kind, kind) && object->namespace == namespace) {
                spell_consider(&spelling, object->name);
            }
        }
    }
    spell_suggest(&spelling, hint);
}

static bool
namespace_has(const struct reference_check *check, atom_t namespace, const char *kind)
{
    return atom_find(kind) && table_find(&check->namespaced, atom_find(kind), namespace);
}

/* Returns the object that 'field' names, or NULL. */
static const struct audit_object *
follow(struct reference_check *check, const struct field *field, const char *kind,
       const char *namespace)
{
    const char *name = field_string(field);
    struct audit_object *object = audit_find(check->audit, kind, namespace, name);
    if (object) {
        object->is_used = true;
    } else if (name && !check->audit->partial) {
        struct buf hint = {0};
        suggest(check, name, kind, namespace, &hint);
        field_fail(field, FIELD_FORBIDDEN, "these files have no %s \"%.253s\"%s", kind, name,
                   buf_string(&hint));
        buf_destroy(&hint);
    }
    return object;
}

static void
follow_flavors(struct reference_check *check, const struct field *root)
{
    FIELD_FOR_EACH (group, FIELD_AT(root, "spec.resourceGroups")) {
        FIELD_FOR_EACH (flavor, FIELD_AT(&group, "flavors")) {
            follow(check, FIELD_AT(&flavor, "name"), "ResourceFlavor", NULL);
        }
    }
}

/* A cohort needs no object, so a missing Cohort is reported only if its name looks misspelt. */
static void
follow_parent(struct reference_check *check, const struct field *root, const char *path)
{
    struct field parent = field_get(root, path);
    const char *name = field_string(&parent);
    struct audit_object *cohort = audit_find(check->audit, "Cohort", NULL, name);
    struct buf hint = {0};
    if (cohort) {
        cohort->is_used = true;
    } else if (name && !check->audit->partial) {
        suggest(check, name, "Cohort", NULL, &hint);
    }
    if (hint.length) {
        field_fail(&parent, FIELD_NOT_FOUND,
                   "these files have no such Cohort, so this starts a new one%s", hint.data);
    }
    buf_destroy(&hint);
}

static void
follow_admission_check(struct reference_check *check, const struct field *root)
{
    struct field parameters = field_get(root, "spec.parameters");
    if (!str_equal(json_string(root->json, "spec.controllerName"), CONTROLLER_PROVISIONING)) {
        return;
    }
    if (str_equal(json_string(parameters.json, "apiGroup"), KUEUE_GROUP) &&
        str_equal(json_string(parameters.json, "kind"), "ProvisioningRequestConfig")) {
        follow(check, FIELD_AT(&parameters, "name"), "ProvisioningRequestConfig", NULL);
    } else {
        field_fail(&parameters, FIELD_FORBIDDEN,
                   "must have apiGroup: " KUEUE_GROUP ", kind: ProvisioningRequestConfig and a "
                   "name, or the check never turns active");
    }
}

static void
follow_cluster_queue(struct reference_check *check, const struct field *root)
{
    follow_flavors(check, root);
    follow_parent(check, root, "spec.cohortName");
    FIELD_FOR_EACH (item, FIELD_AT(root, "spec.admissionChecksStrategy.admissionChecks")) {
        struct field name = field_get(&item, "name");
        const struct audit_object *named = follow(check, &name, "AdmissionCheck", NULL);
        if (named &&
            str_equal(json_string(named->json, "spec.controllerName"), CONTROLLER_MULTIKUEUE)) {
            field_fail(&name, FIELD_FORBIDDEN,
                       "keeps the queue inactive: " UNSUPPORTED_CHECK_FORMAT, named->name,
                       CONTROLLER_MULTIKUEUE);
        }
    }
}

/* Whether 'cluster_queue' admits from 'namespace'.  True if the files do not tell. */
static bool
selects(const struct audit_object *cluster_queue, const struct audit_object *namespace)
{
    if (!cluster_queue || !namespace || !json_get(cluster_queue->json, "spec.namespaceSelector")) {
        return true;
    }
    cJSON *stored = json_copy(namespace->json);
    json_set_string(json_ensure(stored, "metadata.labels"), "kubernetes.io/metadata.name",
                    namespace->name);
    const struct namespace_info *info = namespace_decode(stored);
    const struct cluster_queue *queue = cluster_queue_decode(cluster_queue->json);
    bool matches = queue->meta.error || selector_matches(&queue->namespaces, &info->labels);
    rc_unref(queue);
    rc_unref(info);
    json_free(stored);
    return matches;
}

static void
follow_local_queue(struct reference_check *check, const struct audit_object *object,
                   const struct field *root)
{
    struct field name = field_get(root, "spec.clusterQueue");
    if (!name.json) {
        field_fail(&name, FIELD_REQUIRED, "is missing, so the LocalQueue leads nowhere");
    }
    if (!selects(follow(check, &name, "ClusterQueue", NULL),
                 audit_find(check->audit, "Namespace", NULL, object->namespace))) {
        field_fail(&name, FIELD_INVALID,
                   "its namespaceSelector leaves out namespace %s, so no job here can start",
                   object->namespace);
    }
}

static void
follow_resource_claims(struct reference_check *check, atom_t namespace, const struct field *pod)
{
    const struct config *config = check->audit->config;
    FIELD_FOR_EACH (claim, FIELD_AT(pod, "spec.resourceClaims")) {
        struct field shared = field_get(&claim, "resourceClaimName");
        if (shared.json && !(config && config->resources.claims == CLAIMS_FREE)) {
            field_fail(&shared, FIELD_FORBIDDEN,
                       "a shared claim cannot be charged, so the job waits; use "
                       "resourceClaimTemplateName");
        }
        if (namespace_has(check, namespace, "ResourceClaimTemplate")) {
            follow(check, FIELD_AT(&claim, "resourceClaimTemplateName"), "ResourceClaimTemplate",
                   namespace);
        }
    }
}

static void
follow_pod_templates(struct reference_check *check, const struct audit_object *object,
                     const struct field *root)
{
    const struct job_kind *kind = job_catalog_find(
        check->audit->catalog, json_string(object->json, "apiVersion"), object->kind);
    kind = kind ? kind : serving_kind_of(object->json);
    if (!kind) {
        follow_resource_claims(check, object->namespace, root); /* It is a Pod. */
        return;
    }
    job_template_vec templates;
    job_templates_list(kind, object->json, &templates);
    VEC_FOR_EACH (template, &templates) {
        struct buf path = {0};
        field_path_from_pointer(template->pointer, &path);
        struct field pod = field_get(root, buf_string(&path));
        pod.json = field_path_get(object->json, pod.name);
        follow_resource_claims(check, object->namespace, &pod);
        buf_destroy(&path);
    }
    job_templates_destroy(&templates);
}

/* Jobs are often kept apart from queues and from claim templates, so a name is looked up only if
 * the files have such objects in the job's namespace. */
static void
follow_job(struct reference_check *check, const struct audit_object *object,
           const struct field *root)
{
    struct field queue = FIELD_LABEL(root, LABEL_QUEUE_NAME);
    struct field class = FIELD_LABEL(root, LABEL_PRIORITY_CLASS);
    if (namespace_has(check, object->namespace, "LocalQueue")) {
        follow(check, &queue, "LocalQueue", object->namespace);
        follow(check, &class, "WorkloadPriorityClass", NULL);
    }
    if (queue.json) {
        follow_pod_templates(check, object, root);
    }
}

static void
follow_object(struct reference_check *check, const struct audit_object *object,
              const struct field *root)
{
    if (object->is_job) {
        follow_job(check, object, root);
    } else if (str_equal(object->kind, "AdmissionCheck")) {
        follow_admission_check(check, root);
    } else if (str_equal(object->kind, "ClusterQueue")) {
        follow_cluster_queue(check, root);
    } else if (str_equal(object->kind, "Cohort")) {
        follow_flavors(check, root);
        follow_parent(check, root, "spec.parentName");
    } else if (str_equal(object->kind, "LocalQueue")) {
        follow_local_queue(check, object, root);
    } else if (str_equal(object->kind, "ResourceFlavor")) {
        follow(check, FIELD_AT(root, "spec.topologyName"), "Topology", NULL);
    }
}

static void
note_if_unused(struct audit *audit, const struct audit_object *object)
{
    static const char *const users[][2] = {
        {"AdmissionCheck", "ClusterQueue"},   {"ClusterQueue", "LocalQueue"},
        {"Cohort", "ClusterQueue or Cohort"}, {"ResourceFlavor", "ClusterQueue or Cohort"},
        {"Topology", "ResourceFlavor"},       {"ProvisioningRequestConfig", "AdmissionCheck"},
    };
    struct field_errors errors = {0};
    struct field root = field_root(object->json, &errors), name = field_get(&root, "metadata.name");
    for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
        if (object->name && !object->is_used && str_equal(object->kind, users[i][0])) {
            field_fail(&name, FIELD_FORBIDDEN, "no %s in these files names it", users[i][1]);
        }
    }
    audit_report(audit, object, SEVERITY_NOTE, &errors);
}

void
references_check(struct audit *audit)
{
    struct reference_check check = {.audit = audit};
    VEC_FOR_EACH (object, &audit->objects) {
        table_put(&check.namespaced, (*object)->kind, (*object)->namespace, *object);
    }
    VEC_FOR_EACH (object, &audit->objects) {
        struct field_errors errors = {0};
        struct field root = field_root((*object)->json, &errors);
        follow_object(&check, *object, &root);
        audit_report(audit, *object, SEVERITY_WARNING, &errors);
    }
    table_destroy(&check.namespaced);
    for (size_t i = 0; !audit->partial && i < audit->objects.n; i++) {
        if (audit_find(audit, audit->objects.items[i]->kind, NULL, audit->objects.items[i]->name) ==
            audit->objects.items[i]) {
            note_if_unused(audit, audit->objects.items[i]);
        }
    }
}
