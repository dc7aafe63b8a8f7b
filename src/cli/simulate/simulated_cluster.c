#include "simulated_cluster.h"

#include <string.h>

#include "cli/check/schema.h"
#include "usher/base/spell.h"
#include "usher/base/yaml.h"
#include "usher/model/convert.h"
#include "usher/model/node_capacity.h"
#include "usher/model/validate.h"
#include "usher/model/validate_policy.h"

struct cluster_loader {
    struct simulated_cluster *cluster;
    const char *path;
    struct table namespaces;
    bool has_nodes;
    struct table provisioning_checks; /* By (NULL, name). */
    struct schemas *schemas;          /* NULL until a policy needs them. */
    struct table policies;            /* Each policy's object in the file, by (NULL, policy). */
    const cJSON *original;            /* Of the object that is being loaded. */
};

#define KEEP(loader, object) rc_adopt((loader)->cluster->objects, object)

/* A file of manifests has no Nodes, and shares of no nodes would let nothing run. */
static const void *
load_flavor(struct cluster_loader *loader, cJSON *json)
{
    cJSON *annotations = json_edit(json, "metadata.annotations");
    if (!loader->has_nodes &&
        str_equal(json_member_string(annotations, ANNOTATION_QUOTA_FROM_NODES), "true")) {
        json_remove(annotations, ANNOTATION_QUOTA_FROM_NODES);
        buf_printf(&loader->cluster->notes,
                   "%s:%d: ResourceFlavor %s has " ANNOTATION_QUOTA_FROM_NODES
                   ", but the file has no Nodes, so its quota counts as written\n",
                   loader->path, yaml_line(loader->original), json_string(json, "metadata.name"));
    }
    const struct flavor *flavor = KEEP(loader, flavor_decode(json));
    sched_set_flavor(loader->cluster->sched, flavor->meta.name, flavor);
    table_put(&loader->cluster->flavors, NULL, flavor->meta.name, flavor);
    return flavor;
}

static const void *
load_topology(struct cluster_loader *loader, cJSON *json)
{
    const struct topology *topology = KEEP(loader, topology_decode(json));
    sched_set_topology(loader->cluster->sched, topology->meta.name, topology);
    return topology;
}

static const void *
load_cohort(struct cluster_loader *loader, cJSON *json)
{
    const struct cohort *cohort = KEEP(loader, cohort_decode(json));
    sched_set_cohort(loader->cluster->sched, cohort->meta.name, cohort);
    table_put(&loader->cluster->cohorts, NULL, cohort->meta.name, cohort);
    return cohort;
}

/* No controller is there to answer an admission check, so a simulation keeps only those that
 * provision nodes.  They pass at once, and their flavors need no Nodes in the file. */
static const void *
load_cluster_queue(struct cluster_loader *loader, cJSON *json)
{
    cJSON *kept = json_new_array();
    JSON_FOR_EACH (rule, json_get(json, "spec.admissionChecksStrategy.admissionChecks")) {
        atom_t name = atom_find(str_or(json_string(rule, "name"), ""));
        if (table_find(&loader->provisioning_checks, NULL, name)) {
            json_add(kept, NULL, json_copy(rule));
        }
    }
    json_set(json_ensure(json, "spec.admissionChecksStrategy"), "admissionChecks", kept);
    const struct cluster_queue *queue = KEEP(loader, cluster_queue_decode(json));
    sched_set_cluster_queue(loader->cluster->sched, queue->meta.name, queue);
    table_put(&loader->cluster->cluster_queues, NULL, queue->meta.name, queue);
    return queue;
}

static const void *
load_namespace(struct cluster_loader *loader, cJSON *json)
{
    json_set(json_ensure(json, "metadata.labels"), "kubernetes.io/metadata.name",
             json_copy(json_get(json, "metadata.name")));
    const struct namespace_info *namespace = KEEP(loader, namespace_decode(json));
    sched_set_namespace(loader->cluster->sched, namespace->meta.name, namespace);
    table_put(&loader->namespaces, NULL, namespace->meta.name, namespace);
    return namespace;
}

static const void *
load_local_queue(struct cluster_loader *loader, cJSON *json)
{
    if (!json_string(json, "metadata.namespace")) {
        json_set_string(json_edit(json, "metadata"), "namespace", "default");
    }
    json_remove(json, "status");
    const struct local_queue *queue = KEEP(loader, local_queue_decode(json));
    const struct meta *meta = &queue->meta;
    sched_set_local_queue(loader->cluster->sched, meta->namespace, meta->name, queue);
    table_put(&loader->cluster->local_queues, meta->namespace, meta->name, queue);
    if (!table_find(&loader->namespaces, NULL, meta->namespace)) {
        cJSON *namespace = json_new_object();
        json_add_string(json_add_object(namespace, "metadata"), "name", meta->namespace);
        load_namespace(loader, namespace);
        json_free(namespace);
    }
    return queue;
}

static const void *
load_priority_class(struct cluster_loader *loader, cJSON *json)
{
    const struct priority_class *class = KEEP(loader, priority_class_decode(json));
    table_put(&loader->cluster->priority_classes, NULL, class->meta.name, class);
    return class;
}

static const void *
load_runtime_class(struct cluster_loader *loader, cJSON *json)
{
    const struct runtime_class *class = KEEP(loader, runtime_class_decode(json));
    table_put(&loader->cluster->runtime_classes, NULL, class->meta.name, class);
    return class;
}

/* Fills in what a kubelet would, for a node that was written by hand. */
static const void *
load_node(struct cluster_loader *loader, cJSON *json)
{
    cJSON *status = json_ensure(json, "status"), *labels = json_ensure(json, "metadata.labels");
    if (!json_member(labels, LABEL_HOSTNAME)) {
        json_set(labels, LABEL_HOSTNAME, json_copy(json_get(json, "metadata.name")));
    }
    if (!json_member(status, "conditions")) {
        json_set(status, "conditions",
                 json_parse_string("[{\"type\": \"Ready\", \"status\": \"True\"}]"));
    }
    if (!json_get(status, "allocatable.pods")) {
        json_set(json_ensure(status, "allocatable"), "pods", json_add_int(NULL, NULL, 110));
    }
    const struct node *node = KEEP(loader, node_decode(json));
    sched_set_node(loader->cluster->sched, node->meta.name, node);
    table_put(&loader->cluster->nodes, NULL, node->meta.name, node);
    return node;
}

static const void *
load_policy(struct cluster_loader *loader, cJSON *json)
{
    const struct policy *policy = KEEP(loader, policy_decode(policy_kind_of(json), json));
    sched_set_policy(loader->cluster->sched, policy->kind, policy->meta.name, policy);
    table_put(&loader->policies, NULL, policy, loader->original);
    return policy;
}

static const struct loadable_kind {
    const char *name;
    const void *(*load)(struct cluster_loader *, cJSON *);
    void (*validate)(const cJSON *, const cJSON *, struct field_errors *);
} kinds[] = {
    {"ResourceFlavor", load_flavor, validate_flavor},
    {"Topology", load_topology, NULL},
    {"Cohort", load_cohort, validate_cohort},
    {"ClusterQueue", load_cluster_queue, validate_cluster_queue},
    {"LocalQueue", load_local_queue, NULL},
    {"WorkloadPriorityClass", load_priority_class, NULL},
    {"PriorityClass", load_priority_class, NULL},
    {"RuntimeClass", load_runtime_class, NULL},
    {"Namespace", load_namespace, NULL},
    {"Node", load_node, NULL},
    {"QueuePolicy", load_policy, validate_policy},
    {"Budget", load_policy, validate_policy},
    {"Reservation", load_policy, validate_policy},
};

/* Appends what is wrong with an object of a known kind, if anything is. */
static void
load_known(struct cluster_loader *loader, const struct loadable_kind *kind, cJSON *object,
           struct buf *problem)
{
    bool is_own = str_has_prefix(str_or(json_string(object, "apiVersion"), ""), KUEUE_GROUP "/");
    const char *error = is_own ? convert_object(object, KUEUE_API_VERSION) : NULL;
    if (error) {
        buf_add_string(problem, error);
        return;
    }
    const char *name = str_or(json_string(object, "metadata.name"), "");
    if (!name_is_subdomain(name, strlen(name))) {
        buf_add_string(problem, "metadata.name: must be lower-case letters, digits, - and .");
        return;
    }
    if (kind->validate) {
        struct field_errors errors = {0};
        if (kind->load == load_policy) {
            /* Only the schema finds a misspelt field, which would change the result unnoticed. */
            struct field root = field_root(loader->original, &errors);
            loader->schemas = loader->schemas ? loader->schemas : schemas_create();
            schemas_check(loader->schemas, &root);
        }
        if (!errors.list.n) {
            kind->validate(object, NULL, &errors);
        }
        if (errors.list.n) {
            field_errors_format(&errors, problem);
        }
        field_errors_destroy(&errors);
    }
    if (!problem->length) {
        json_remove(json_edit(object, "metadata"),
                    "generation"); /* So a later duplicate replaces it. */
        const struct meta *meta = kind->load(loader, object);
        buf_add_string(problem, str_or(meta->error, ""));
    }
}

/* Skips kinds that do not affect admission, unless they look like a misspelling of one that
 * does. */
static void
load_object(struct cluster_loader *loader, const cJSON *object, const char *name,
            struct buf *problem)
{
    const char *api_version = str_or(json_string(object, "apiVersion"), "");
    bool is_policy = str_has_prefix(api_version, POLICY_GROUP);
    if (str_index(name, policy_kind_names, N_POLICY_KINDS) >= 0 &&
        !str_equal(api_version, POLICY_API_VERSION)) {
        /* Other projects have a Budget or a Reservation too. */
        if (is_policy || !strchr(api_version, '/') || str_has_prefix(api_version, KUEUE_GROUP)) {
            buf_add_string(problem, "apiVersion: must be " POLICY_API_VERSION);
        }
        return;
    }
    struct spelling spelling = {.typed = name};
    loader->original = object;
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        if (str_equal(kinds[i].name, name)) {
            cJSON *copy = json_copy(object);
            load_known(loader, &kinds[i], copy, problem);
            json_free(copy);
            return;
        }
        spell_consider(&spelling, kinds[i].name);
    }
    if (is_policy || (spelling.best && str_has_prefix(api_version, KUEUE_GROUP))) {
        buf_add_string(problem, "unknown kind");
        spell_suggest(&spelling, problem);
    }
}

/* What a List or an array of objects holds.  The result is no array for any other object. */
static const cJSON *
items_of(const cJSON *object)
{
    return json_is_array(object) ? object : json_member(object, "items");
}

static void
load_provisioning_check(struct cluster_loader *loader, const cJSON *object)
{
    const struct admission_check *stored = KEEP(loader, admission_check_decode(object));
    if (stored->provisions && stored->meta.name) {
        struct admission_check *check = rc_new(sizeof *check);
        *check = *stored;
        check->active = true;
        sched_set_check(loader->cluster->sched, check->meta.name, KEEP(loader, check));
        table_put(&loader->provisioning_checks, NULL, check->meta.name, check);
    }
}

/* Reads what affects the loading of other objects, wherever in the file it is. */
static void
survey(struct cluster_loader *loader, const cJSON *objects)
{
    JSON_FOR_EACH (object, objects) {
        const char *kind = json_string(object, "kind");
        if (json_is_array(items_of(object))) {
            survey(loader, items_of(object));
        } else if (str_equal(kind, "AdmissionCheck")) {
            load_provisioning_check(loader, object);
        }
        loader->has_nodes |= str_equal(kind, "Node");
    }
}

static char *
load_all(struct cluster_loader *loader, const cJSON *objects)
{
    char *error = NULL;
    for (const cJSON *object = json_first(objects); object && !error; object = object->next) {
        const char *kind = json_string(object, "kind");
        const cJSON *items = items_of(object);
        if (json_is_array(items)) {
            error = load_all(loader, items);
        } else if (!kind) {
            error = xasprintf("%s:%d: expected a Kubernetes object, with a kind", loader->path,
                              yaml_line(object));
        } else {
            struct buf problem = {0};
            load_object(loader, object, kind, &problem);
            if (problem.length) {
                error = xasprintf("%s:%d: %s %s: %s", loader->path, yaml_line(object), kind,
                                  str_or(json_string(object, "metadata.name"), "without a name"),
                                  problem.data);
            }
            buf_destroy(&problem);
        }
    }
    return error;
}

/* Notes why a policy is not in force, or else what keeps it from working as written. */
static void
check_policy(const struct cluster_loader *loader, const struct policy *policy)
{
    struct simulated_cluster *cluster = loader->cluster;
    const cJSON *object = table_find(&loader->policies, NULL, policy);
    struct buf problem = {0};
    bool in_force = !sched_policy_problem(cluster->sched, policy, &problem);
    if (in_force) {
        struct policy_context context = {&cluster->cluster_queues, &cluster->cohorts,
                                         &cluster->local_queues, &cluster->flavors,
                                         .absence = "the file has no"};
        struct field_errors warnings = {0};
        policy_find_warnings(object, &context, &warnings);
        VEC_FOR_EACH (warning, &warnings.list) {
            buf_separate(&problem, "; ");
            buf_printf(&problem, "%s: %s", warning->path, warning->detail);
        }
        field_errors_destroy(&warnings);
        VEC_PUSH(&cluster->policies, policy);
    }
    if (problem.length) {
        buf_printf(&cluster->notes, "%s:%d: %s %s%s: %s\n", loader->path, yaml_line(object),
                   policy_kind_names[policy->kind], policy->meta.name,
                   in_force ? "" : " is not in force", problem.data);
    }
    buf_destroy(&problem);
}

static void
check_policies(const struct cluster_loader *loader)
{
    policy_vec policies = {0};
    for (enum policy_kind kind = 0; kind < N_POLICY_KINDS; kind++) {
        sched_list_policies(loader->cluster->sched, kind, &policies);
    }
    VEC_FOR_EACH (policy, &policies) {
        check_policy(loader, *policy);
    }
    VEC_DESTROY(&policies);
}

struct simulated_cluster *
simulated_cluster_load(const char *path, const struct config *config, char **error)
{
    cJSON *documents = yaml_load_file(path, error);
    if (!documents) {
        return NULL;
    }
    static const struct sched_listener nobody;
    struct simulated_cluster *cluster = xcalloc(1, sizeof *cluster);
    cluster->config = config;
    cluster->sched = sched_create(&config->sched, &nobody, NULL);
    cluster->objects = rc_new(0);

    struct cluster_loader loader = {.cluster = cluster, .path = path};
    survey(&loader, documents);
    *error = load_all(&loader, documents);
    if (!*error) {
        check_policies(&loader);
    }
    table_destroy(&loader.namespaces);
    table_destroy(&loader.provisioning_checks);
    table_destroy(&loader.policies);
    schemas_destroy(loader.schemas);
    json_free(documents);
    if (!*error && !table_count(&cluster->local_queues)) {
        *error = xasprintf("%s: there is no LocalQueue to send jobs to", path);
    }
    if (*error) {
        simulated_cluster_destroy(cluster);
        return NULL;
    }
    return cluster;
}

void
simulated_cluster_destroy(struct simulated_cluster *cluster)
{
    if (cluster) {
        sched_destroy(cluster->sched);
        table_destroy(&cluster->flavors);
        table_destroy(&cluster->nodes);
        table_destroy(&cluster->cohorts);
        table_destroy(&cluster->cluster_queues);
        table_destroy(&cluster->local_queues);
        table_destroy(&cluster->priority_classes);
        table_destroy(&cluster->runtime_classes);
        VEC_DESTROY(&cluster->policies);
        buf_destroy(&cluster->notes);
        rc_unref(cluster->objects);
        free(cluster);
    }
}

int64_t
simulated_cluster_quota_from_nodes(const struct simulated_cluster *cluster, atom_t flavor_name,
                                   atom_t resource)
{
    const struct flavor *flavor = table_find(&cluster->flavors, NULL, flavor_name);
    if (!flavor || !flavor->quota_from_nodes) {
        return -1;
    }
    struct node_capacity capacity = {0};
    TABLE_FOR_EACH (const struct node, node, &cluster->nodes) {
        node_capacity_add(&capacity, flavor, node);
    }
    int64_t amount = node_capacity_get(&capacity, &cluster->config->resources, resource);
    VEC_DESTROY(&capacity.amounts);
    return amount;
}

atom_t
simulated_cluster_resource(const struct simulated_cluster *cluster, const char *name)
{
    TABLE_FOR_EACH (const struct cluster_queue, queue, &cluster->cluster_queues) {
        VEC_FOR_EACH (group, &queue->member.groups) {
            VEC_FOR_EACH (covered, &group->resources) {
                if (!strcasecmp(*covered, name)) {
                    return *covered;
                }
            }
        }
    }
    VEC_FOR_EACH (transformation, &cluster->config->resources.transformations) {
        if (!strcasecmp(transformation->input, name)) {
            return transformation->input;
        }
    }
    return NULL;
}
