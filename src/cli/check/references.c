/* Names that lead nowhere, and objects that nothing leads to. */
#include "audit.h"
#include "usher/base/spell.h"
#include "usher/model/core_objects.h"
#include "usher/model/names.h"
#include "usher/model/queues.h"

/* A suggestion looks at every object, so only the first few mistakes get one. */
#define MAX_SUGGESTIONS 100

struct linker {
    struct audit *audit;
    struct table namespaces; /* Those that have a LocalQueue. */
    size_t n_suggestions;
};

static void
suggest(struct linker *linker, const char *name, const char *kind, const char *namespace,
        struct buf *hint)
{
    struct spelling spelling = {.typed = name};
    if (linker->n_suggestions++ < MAX_SUGGESTIONS) {
        VEC_FOR_EACH (each, &linker->audit->objects) {
            const struct object *object = *each;
            if (object->name && str_equal(object->kind, kind) && object->namespace == namespace) {
                spell_consider(&spelling, object->name);
            }
        }
    }
    spell_suggest(&spelling, hint);
}

/* Returns the object that 'field' names, or NULL. */
static const struct object *
follow(struct linker *linker, const struct field *field, const char *kind, const char *namespace)
{
    const char *name = field_string(field);
    struct object *object = audit_find(linker->audit, kind, namespace, name);
    if (object) {
        object->is_used = true;
    } else if (name && !linker->audit->partial) {
        struct buf hint = {0};
        suggest(linker, name, kind, namespace, &hint);
        field_fail(field, FIELD_FORBIDDEN, "these files have no %s \"%.253s\"%s", kind, name,
                   buf_string(&hint));
        buf_destroy(&hint);
    }
    return object;
}

static void
link_flavors(struct linker *linker, const struct field *root)
{
    struct field groups = field_get(root, "spec.resourceGroups");
    FIELD_FOR_EACH (group, &groups) {
        struct field flavors = field_get(&group, "flavors");
        FIELD_FOR_EACH (flavor, &flavors) {
            struct field name = field_get(&flavor, "name");
            follow(linker, &name, "ResourceFlavor", NULL);
        }
    }
}

/* A cohort needs no object, so a missing one is a mistake only if it looks like a slip. */
static void
link_parent(struct linker *linker, const struct field *root, const char *path)
{
    struct field parent = field_get(root, path);
    const char *name = field_string(&parent);
    struct object *cohort = audit_find(linker->audit, "Cohort", NULL, name);
    struct buf hint = {0};
    if (cohort) {
        cohort->is_used = true;
    } else if (name && !linker->audit->partial) {
        suggest(linker, name, "Cohort", NULL, &hint);
    }
    if (hint.length) {
        field_fail(&parent, FIELD_NOT_FOUND,
                   "these files have no such Cohort, so this starts a new one%s", hint.data);
    }
    buf_destroy(&hint);
}

static void
link_cluster_queue(struct linker *linker, const struct field *root)
{
    struct field checks = field_get(root, "spec.admissionChecksStrategy.admissionChecks");
    link_flavors(linker, root);
    link_parent(linker, root, "spec.cohortName");
    FIELD_FOR_EACH (check, &checks) {
        struct field name = field_get(&check, "name");
        follow(linker, &name, "AdmissionCheck", NULL);
    }
}

/* True unless the files show otherwise. */
static bool
selects(const struct object *cluster_queue, const struct object *namespace)
{
    if (!cluster_queue || !namespace || !json_get(cluster_queue->json, "spec.namespaceSelector")) {
        return true;
    }
    cJSON *stored = json_copy(namespace->json);
    json_set(json_ensure(stored, "metadata.labels"), "kubernetes.io/metadata.name",
             json_add_string(NULL, NULL, namespace->name));
    const struct namespace_info *info = namespace_decode(stored);
    const struct cluster_queue *queue = cluster_queue_decode(cluster_queue->json);
    bool matches = queue->meta.error || selector_matches(&queue->namespaces, &info->labels);
    rc_unref(queue);
    rc_unref(info);
    json_free(stored);
    return matches;
}

static void
link_local_queue(struct linker *linker, const struct object *object, const struct field *root)
{
    struct field name = field_get(root, "spec.clusterQueue");
    if (!name.json) {
        field_fail(&name, FIELD_REQUIRED, "is missing, so the LocalQueue leads nowhere");
    }
    if (!selects(follow(linker, &name, "ClusterQueue", NULL),
                 audit_find(linker->audit, "Namespace", NULL, object->namespace))) {
        field_fail(&name, FIELD_INVALID,
                   "its namespaceSelector leaves out namespace %s, so no job here can start",
                   object->namespace);
    }
}

/* Jobs are usually kept apart from their queues, and then nothing can be said. */
static void
link_job(struct linker *linker, const struct object *object, const struct field *root)
{
    struct field labels = field_get(root, "metadata.labels");
    struct field queue = field_key(&labels, LABEL_QUEUE_NAME);
    struct field class = field_key(&labels, LABEL_PRIORITY_CLASS);
    if (table_find(&linker->namespaces, NULL, object->namespace)) {
        follow(linker, &queue, "LocalQueue", object->namespace);
        follow(linker, &class, "WorkloadPriorityClass", NULL);
    }
}

static void
link_object(struct linker *linker, const struct object *object, const struct field *root)
{
    if (object->is_job) {
        link_job(linker, object, root);
    } else if (str_equal(object->kind, "ClusterQueue")) {
        link_cluster_queue(linker, root);
    } else if (str_equal(object->kind, "Cohort")) {
        link_flavors(linker, root);
        link_parent(linker, root, "spec.parentName");
    } else if (str_equal(object->kind, "LocalQueue")) {
        link_local_queue(linker, object, root);
    } else if (str_equal(object->kind, "ResourceFlavor")) {
        struct field topology = field_get(root, "spec.topologyName");
        follow(linker, &topology, "Topology", NULL);
    }
}

static void
note_if_unused(struct audit *audit, const struct object *object)
{
    static const char *const users[][2] = {
        {"AdmissionCheck", "ClusterQueue"},   {"ClusterQueue", "LocalQueue"},
        {"Cohort", "ClusterQueue or Cohort"}, {"ResourceFlavor", "ClusterQueue or Cohort"},
        {"Topology", "ResourceFlavor"},
    };
    struct field_errors errors = {0};
    struct field root = field_root(object->json, &errors), name = field_get(&root, "metadata.name");
    for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
        if (object->name && !object->is_used && str_equal(object->kind, users[i][0])) {
            field_fail(&name, FIELD_FORBIDDEN, "no %s in these files names it", users[i][1]);
        }
    }
    audit_blame(audit, object, SEVERITY_NOTE, &errors);
}

void
references_check(struct audit *audit)
{
    struct linker linker = {.audit = audit};
    VEC_FOR_EACH (object, &audit->objects) {
        if (str_equal((*object)->kind, "LocalQueue")) {
            table_put(&linker.namespaces, NULL, (*object)->namespace, *object);
        }
    }
    VEC_FOR_EACH (object, &audit->objects) {
        struct field_errors errors = {0};
        struct field root = field_root((*object)->json, &errors);
        link_object(&linker, *object, &root);
        audit_blame(audit, *object, SEVERITY_WARNING, &errors);
    }
    table_destroy(&linker.namespaces);
    for (size_t i = 0; !audit->partial && i < audit->objects.n; i++) {
        if (audit_find(audit, audit->objects.items[i]->kind, NULL, audit->objects.items[i]->name) ==
            audit->objects.items[i]) {
            note_if_unused(audit, audit->objects.items[i]);
        }
    }
}
