#include "given_objects.h"

#include <inttypes.h>
#include <string.h>

#include "control/devices/device_watches.h"
#include "control/podgroup/pod_groups.h"
#include "control/provisioning/availability.h"
#include "control/provisioning/owned_objects.h"
#include "control/reconcile/sync_quota_objects.h"
#include "usher/base/clock.h"
#include "usher/jobs/known_keys.h"
#include "usher/jobs/user.h"
#include "usher/model/convert.h"

/* Each replica becomes a workload with its own copy of the template, in memory that counts against
 * the controller's limit.  These bound a whole request. */
#define MAX_REPLICAS 10000
#define MAX_REPLICAS_MIB 32

enum kind_role {
    CLUSTER_SETTING,
    NAMESPACE_SETTING,
    JOB_KIND,
};

struct given_kind {
    struct store *store;
    enum kind_role role;
};

typedef VEC(struct given_kind) given_kind_vec;

static given_kind_vec
list_kinds(const struct control *control)
{
    const struct cache *cache = &control->cache;
    const struct records *records = &control->records;
    const struct given_kind fixed[] = {
        {cache->namespaces, CLUSTER_SETTING},
        {cache->flavors, CLUSTER_SETTING},
        {cache->topologies, CLUSTER_SETTING},
        {cache->checks, CLUSTER_SETTING},
        {records->provisioning->configs, CLUSTER_SETTING},
        {cache->cohorts, CLUSTER_SETTING},
        {cache->cluster_queues, CLUSTER_SETTING},
        {control->policies.stores[POLICY_QUEUE_POLICY], CLUSTER_SETTING},
        {control->policies.stores[POLICY_BUDGET], CLUSTER_SETTING},
        {control->policies.stores[POLICY_RESERVATION], CLUSTER_SETTING},
        {records->priority_classes->of_pods, CLUSTER_SETTING},
        {records->priority_classes->of_workloads, CLUSTER_SETTING},
        {records->pod_defaults->runtime_classes, CLUSTER_SETTING},
        {records->pod_defaults->limit_ranges, NAMESPACE_SETTING},
        {records->devices->stores[DEVICE_CLASSES], CLUSTER_SETTING},
        {records->devices->stores[DEVICE_TEMPLATES], NAMESPACE_SETTING},
        {cache->local_queues, NAMESPACE_SETTING},
        {cache->workloads, JOB_KIND},
        {pods_are_queued(control->runtime.config) ? cache->pods : NULL, JOB_KIND},
        {cache->jobs->serving[SERVING_DEPLOYMENT].store, JOB_KIND},
        {cache->jobs->serving[SERVING_STATEFUL_SET].store, JOB_KIND},
        {cache->jobs->serving[SERVING_LEADER_WORKER_SET].store, JOB_KIND},
    };
    given_kind_vec kinds = {0};
    for (size_t i = 0; i < ARRAY_SIZE(fixed); i++) {
        if (fixed[i].store) {
            VEC_PUSH(&kinds, fixed[i]);
        }
    }
    VEC_FOR_EACH (watch, &cache->jobs->kinds) {
        VEC_PUSH(&kinds, (struct given_kind){(*watch)->store, JOB_KIND});
    }
    return kinds;
}

void
given_kinds_add(const struct view *view, cJSON *array)
{
    given_kind_vec kinds = list_kinds(view->control);
    VEC_FOR_EACH (kind, &kinds) {
        const struct kube_resource *resource = &kind->store->type->resource;
        cJSON *json = json_add_object(array, NULL);
        json_add_string(json, "group", resource->group);
        json_add_string(json, "kind", resource->kind);
        json_add_string(json, "resource", resource->plural);
        json_add_bool(json, "namespaced", kind->role != CLUSTER_SETTING);
        json_add_bool(json, "job", kind->role == JOB_KIND);
    }
    VEC_DESTROY(&kinds);
}

/* The result has no store if there is no such kind. */
static struct given_kind
find_kind(const struct control *control, const cJSON *object)
{
    const char *api_version = str_or(json_string(object, "apiVersion"), "");
    const char *slash = strchr(api_version, '/');
    char *group = xstrndup(api_version, slash ? (size_t) (slash - api_version) : 0);
    given_kind_vec kinds = list_kinds(control);
    struct given_kind found = {0};
    VEC_FOR_EACH (kind, &kinds) {
        const struct kube_resource *resource = &kind->store->type->resource;
        if (!strcmp(resource->group, group) &&
            str_equal(resource->kind, json_string(object, "kind"))) {
            found = *kind;
        }
    }
    VEC_DESTROY(&kinds);
    free(group);
    return found;
}

static void PRINTF_LIKE(4, 5)
    refuse(struct view *view, unsigned status, const cJSON *object, const char *format, ...)
{
    char *cause = FORMAT_VARARGS(format);
    view_fail(view, status, "%.63s %.253s: %s", str_or(json_string(object, "kind"), "object"),
              str_or(json_string(object, "metadata.name"), "without a name"), cause);
    free(cause);
}

/* Objects of the whole cluster need the right to see all of it, because a selector in one could
 * otherwise be used to count the jobs of any namespace. */
static void
check_object(struct view *view, cJSON *object)
{
    struct given_kind kind = find_kind(view->control, object);
    const char *namespace = str_nonempty(json_string(object, "metadata.namespace"));
    const char *error = str_equal(json_string(object, "apiVersion"), KUEUE_OLD_API_VERSION)
                            ? convert_object(object, KUEUE_GROUP "/" KUEUE_VERSION)
                            : NULL;
    if (!kind.store) {
        refuse(view, 400, object, "kind: Usher reads no such kind");
    } else if (error) {
        refuse(view, 400, object, "%s", error);
    } else if (!str_nonempty(json_string(object, "metadata.name"))) {
        refuse(view, 400, object, "metadata.name: is missing");
    } else if ((kind.role == CLUSTER_SETTING) == (namespace != NULL)) {
        refuse(view, 400, object, "metadata.namespace: %s",
               namespace ? "the kind has no namespaces" : "is missing");
    } else if (!namespace && view->scope.n) {
        refuse(view, 403, object,
               "only someone who may see every namespace can try a change to it");
    } else if (!view_may_show(view, rc_atom(view->owner, namespace))) {
        refuse(view, 403, object, "metadata.namespace: you may not see the namespace %.63s",
               namespace);
    }
}

static void
check_replicas(struct view *view, const cJSON *objects)
{
    size_t n = 0, size = 0;
    JSON_FOR_EACH (object, objects) {
        const struct job_kind *kind = serving_kind_of(object);
        if (!kind || serving_kind_is(kind, SERVING_STATEFUL_SET)) {
            continue;
        }
        size_t replicas = (size_t) MAX(json_int32(object, "spec.replicas", 1), 0);
        char *text = json_to_string(object);
        n += replicas;
        size += replicas * strlen(text);
        free(text);
        if (n > MAX_REPLICAS || size > (size_t) MAX_REPLICAS_MIB << 20) {
            refuse(view, 400, object,
                   "spec.replicas: one call can try %d replicas, and %d MiB of their templates",
                   MAX_REPLICAS, MAX_REPLICAS_MIB);
            return;
        }
    }
}

static void
add_warnings(const struct view *view, const cJSON *object, cJSON *array)
{
    const struct job_watch *watch = job_watch_of_object(&view->control->cache, object);
    cJSON *warnings = known_keys_warnings(watch ? watch->kind : NULL, object, NULL);
    JSON_FOR_EACH (warning, warnings) {
        json_add_string(given_object_add(array, object), "message", json_string(warning, ""));
    }
    json_free(warnings);
}

cJSON *
given_objects_read(struct view *view)
{
    cJSON *objects = json_edit(json_parse_string(view_parameter(view, VIEWS_BODY)), "items");
    if (!json_is_array(objects)) {
        view_fail(view, 400, "this view needs a POST of a JSON object with the array \"items\"");
    } else if (json_count(objects) > MAX_GIVEN_OBJECTS) {
        view_fail(view, 400, "items: there may be at most %d objects", MAX_GIVEN_OBJECTS);
    }
    JSON_FOR_EACH (object, view->status == 200 ? objects : NULL) {
        check_object(view, (cJSON *) object);
    }
    check_replicas(view, objects);
    if (view->status != 200) {
        return NULL;
    }
    cJSON *warnings = json_add_array(view->json, "warnings");
    JSON_FOR_EACH (object, objects) {
        add_warnings(view, object, warnings);
    }
    return objects;
}

cJSON *
given_object_add(cJSON *array, const cJSON *object)
{
    cJSON *json = json_add_object(array, NULL);
    json_copy_member(json, "kind", object);
    json_add_string(json, "namespace", json_string(object, "metadata.namespace"));
    json_add_string(json, "name", json_string(object, "metadata.name"));
    return json;
}

/* Sets the metadata that the API server would, and stores the object. */
static void
put_object(struct store *store, cJSON *object)
{
    const struct meta *old = store_find(store, object);
    cJSON *metadata = json_edit(object, "metadata");
    usec_t now = clock_stamp();
    json_set(metadata, "uid",
             json_adopt_string(NULL, NULL,
                               old ? xstrdup(str_or(old->uid, ""))
                                   : xasprintf("dry-run-%" PRId64, now)));
    json_set(metadata, "resourceVersion",
             json_adopt_string(NULL, NULL, xasprintf("%" PRIu64, old ? old->version + 1 : 1)));
    json_set(metadata, "generation", json_add_int(NULL, NULL, old ? old->generation + 1 : 1));
    json_set(metadata, "creationTimestamp", json_add_time(NULL, NULL, old ? old->created : now));
    store_put(store, object);
}

/* Without the watches that the first topology starts, every node would seem to be missing. */
static bool
lacks_nodes(const struct dry_run *run, const cJSON *flavor)
{
    return json_string(flavor, "spec.topologyName") &&
           run->control->runtime.config->topology_aware && !run->control->pod_index.other_pods;
}

/* Gives each provisioning check the condition Active that the controller would write.  Until a
 * first such check exists, Usher does not know what configs there are, or whether requests are
 * served. */
static void
activate_checks(const struct dry_run *run)
{
    struct records *records = &run->control->records;
    struct store *checks = records->cache->checks;
    VEC(const struct meta *) changed = {0};
    TABLE_FOR_EACH (const struct admission_check, check, &checks->objects) {
        bool active = run->knows_provisioning
                          ? provisioning_check_is_active(records->provisioning, check)
                          : check->config != NULL;
        if (check->provisions && check->active != active) {
            struct admission_check *copy = memcpy(rc_new(sizeof *copy), check, sizeof *copy);
            copy->active = active;
            VEC_PUSH(&changed, &copy->meta);
        }
    }
    VEC_FOR_EACH (check, &changed) {
        table_put(&checks->objects, NULL, (*check)->name, *check);
        sync_quota_object(records, checks, *check, *check);
    }
    VEC_DESTROY(&changed);
}

static void
apply_setting(struct dry_run *run, struct store *store, cJSON *object)
{
    const struct cache *cache = &run->control->cache;
    if (store == cache->flavors && lacks_nodes(run, object)) {
        refuse(run->view, 400, object,
               "spec.topologyName: Usher watches nodes only once a flavor has a topology.  Apply "
               "the Topology and a flavor that no queue names yet, which changes nothing, and ask "
               "again");
        return;
    }
    if (store == cache->namespaces) {
        json_set_string(json_ensure(object, "metadata.labels"), "kubernetes.io/metadata.name",
                        json_string(object, "metadata.name"));
    }
    put_object(store, object);
    if (store == cache->checks || store == run->control->records.provisioning->configs) {
        activate_checks(run);
    }
    if (store == cache->checks && !run->knows_provisioning &&
        ((const struct admission_check *) store_find(store, object))->provisions) {
        json_add_string(given_object_add(json_edit(run->view->json, "warnings"), object), "message",
                        "this is the first provisioning check, so the answer takes its config and "
                        "the CRD of ProvisioningRequest to exist");
    }
}

static void
set_caller_as_user(const struct dry_run *run, cJSON *object)
{
    user_set(object, str_or(view_parameter(run->view, VIEWS_CALLER), UNKNOWN_USER));
}

/* Each pod of a Deployment is queued by itself. */
static void
put_replicas(struct dry_run *run, const cJSON *deployment)
{
    int32_t replicas = json_int32(deployment, "spec.replicas", 1);
    const cJSON *template = json_get(deployment, "spec.template");
    for (int32_t i = 0; i < replicas && meta_has_label(template, LABEL_MANAGED); i++) {
        cJSON *pod = json_copy(template), *metadata = json_edit(pod, "metadata");
        json_copy_member(metadata, "namespace", json_get(deployment, "metadata"));
        json_set_string(metadata, "name",
                        rc_printf(run->view->owner, "%s-new%d",
                                  json_string(deployment, "metadata.name"), i + 1));
        pod_make_managed(pod, run->control->runtime.config->topology_aware);
        set_caller_as_user(run, pod);
        put_object(run->control->cache.pods, pod);
        json_free(pod);
    }
}

/* Does what the mutating webhook would, in case that has not seen the object. */
static void
mark_as_queued(const struct dry_run *run, const struct store *store, cJSON *object)
{
    const struct cache *cache = &run->control->cache;
    bool topology_aware = run->control->runtime.config->topology_aware;
    const struct job_watch *watch = job_watch_of_object(cache, object);
    bool labelled = meta_has_label(object, LABEL_QUEUE_NAME);
    if (watch) {
        const char *path = watch->kind->suspend_path, *dot = strrchr(path, '.');
        char *parent = xstrndup(path, (size_t) (dot - path));
        json_set(json_ensure(object, parent), dot + 1, json_add_bool(NULL, NULL, true));
        free(parent);
    } else if (labelled && store == cache->pods) {
        pod_make_managed(object, topology_aware);
    } else if (labelled && serving_kind_of(object)) {
        serving_owner_mark(serving_kind_of(object), object, NULL,
                           &(struct job_context){.topology_aware = topology_aware});
    }
}

static void
submit(struct dry_run *run, struct store *store, cJSON *object)
{
    if (store_find(store, object)) {
        refuse(run->view, 400, object, "metadata.name: it exists, and only a new job can be tried");
        return;
    }
    json_remove(object, "status");
    json_remove(json_edit(object, "metadata"), "ownerReferences");
    json_set_string(json_ensure(object, "metadata.annotations"), ANNOTATION_QUEUED_AT,
                    usec_format_micro(clock_stamp()).text);
    mark_as_queued(run, store, object);
    set_caller_as_user(run, object);
    const struct job_kind *serving_kind = serving_kind_of(object);
    if (!serving_kind || !store->type->label_selector || meta_has_label(object, LABEL_QUEUE_NAME)) {
        put_object(store, object);
    }
    const struct job *job =
        job_watch_of_object(&run->control->cache, object) ? store_find(store, object) : NULL;
    if (job && job->started) {
        /* The controller would take those additions out with a write, which a dry run cannot. */
        refuse(run->view, 400, object,
               "spec: a pod template has what Usher adds when it starts a job.  Try the manifest "
               "that the job was made from");
    }
    if (serving_kind_is(serving_kind, SERVING_DEPLOYMENT)) {
        put_replicas(run, object);
    }
}

static void
add_workload(struct given_jobs *jobs, const struct workload_record *record)
{
    struct given_workload *given = rc_new(sizeof *given);
    *given =
        (struct given_workload){rc_atom(given, record->namespace), rc_atom(given, record->name)};
    table_put(&jobs->workloads, given->namespace, given->name, given);
}

static void
apply_job(struct dry_run *run, struct store *store, cJSON *object, struct given_jobs *jobs)
{
    struct control *control = run->control;
    struct list *all = &control->records.all, *last = all->prev;
    submit(run, store, object);

    /* A pod may join a group that has a record already, and a job a prebuilt Workload. */
    atom_t namespace = atom_find(json_string(object, "metadata.namespace"));
    atom_t joined = atom_find(store == control->cache.pods && pod_group_name(object)
                                  ? pod_group_name(object)
                                  : meta_label(object, LABEL_PREBUILT_WORKLOAD));
    pod_groups_enqueue(&control->groups, namespace, joined);
    while (!pod_groups_reconcile(&control->groups)) {
    }
    const struct workload_record *record = records_find(&control->records, namespace, joined);
    if (record) {
        add_workload(jobs, record);
    } else if (last->next == all) {
        VEC_PUSH(&jobs->unqueued, object);
    }
    for (struct list *link = last->next; link != all; link = link->next) {
        add_workload(jobs, CONTAINER_OF(link, struct workload_record, link));
    }
}

bool
given_objects_apply(struct dry_run *run, cJSON *objects, struct given_jobs *jobs)
{
    JSON_FOR_EACH (object, objects) {
        struct given_kind kind = find_kind(run->control, object);
        if (kind.role == JOB_KIND) {
            apply_job(run, kind.store, (cJSON *) object, jobs);
        } else {
            apply_setting(run, kind.store, (cJSON *) object);
        }
        if (run->view->status != 200) {
            return false;
        }
        dry_run_decide(run);
    }
    return true;
}
