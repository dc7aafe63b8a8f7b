/* Remedies that fix the LocalQueue, the ClusterQueue, and the flavors, topologies, cohorts and
 * checks that those refer to. */

#include "remedies.h"
#include "usher/model/encode.h"
#include "usher/model/names.h"

#define MAX_QUEUES_TRIED 32
#define LABEL_NAMESPACE_NAME "kubernetes.io/metadata.name"

/* Points the new LocalQueue at the first ClusterQueue that would start the workload, or else at the
 * first that selects its namespace. */
static void
create_local_queue(struct remedy *remedy)
{
    const struct remedy base = *remedy;
    const struct namespace_info *namespace =
        store_get(base.cache->namespaces, NULL, base.record->namespace);
    size_t n_tried = 0;
    VIEW_FOR_EACH (struct cluster_queue, queue, base.view, base.cache->cluster_queues) {
        if (!namespace || !selector_matches(&queue->namespaces, &namespace->labels)) {
            continue;
        }
        struct remedy candidate = base;
        atom_t name = queue->meta.name;
        remedy_create(&candidate, base.cache->local_queues, record_queue_name(base.record),
                      merge_patch("spec", "clusterQueue", json_add_string(NULL, NULL, name)),
                      rc_printf(base.view->owner, ", for ClusterQueue %s", name));
        bool works = remedy_works(&candidate);
        if (!n_tried++ || works) {
            *remedy = candidate;
        }
        if (works || n_tried == MAX_QUEUES_TRIED) {
            return;
        }
    }
}

static void
fix_local_queue(struct remedy *remedy)
{
    const struct local_queue *queue = record_local_queue(remedy->record);
    if (!queue && record_queue_name(remedy->record)) {
        create_local_queue(remedy);
    } else if (queue && queue->stop_policy) {
        struct local_queue *draft = REMEDY_DRAFT(remedy, remedy->cache->local_queues, queue);
        draft->stop_policy = STOP_NONE;
        remedy_note(remedy, "ResumeLocalQueue", BY_ADMIN,
                    change_spec(remedy->cache->local_queues, &queue->meta, "stopPolicy",
                                json_add_string(NULL, NULL, "None")),
                    "lift the stop policy of LocalQueue %s", queue->meta.name);
    }
}

/* The new ClusterQueue has no quota.  try_more_quota() adds that, as for any other queue. */
static void
create_cluster_queue(struct remedy *remedy, atom_t name)
{
    cJSON *body = merge_patch("spec.namespaceSelector.matchLabels", LABEL_NAMESPACE_NAME,
                              json_add_string(NULL, NULL, remedy->record->namespace));
    remedy_create(remedy, remedy->cache->cluster_queues, name, body, "");
}

/* The new Topology has the levels that the first pod set names, widest first, and then hosts. */
static void
create_topology(struct remedy *remedy, atom_t name)
{
    const struct topology_request *request = record_pod_sets(remedy->record)->items[0].topology;
    atom_t names[MAX_SLICE_LAYERS + 2] = {request->level};
    for (size_t i = 0; i < request->n_layers; i++) {
        names[i + 1] = request->layers[i].level;
    }
    cJSON *levels = json_new_array();
    for (size_t i = 0; i <= request->n_layers; i++) {
        if (names[i] && names[i] != names[i + 1] && !str_equal(names[i], LABEL_HOSTNAME)) {
            json_add_string(json_add_object(levels, NULL), "nodeLabel", names[i]);
        }
    }
    json_add_string(json_add_object(levels, NULL), "nodeLabel", LABEL_HOSTNAME);
    remedy_create(remedy, remedy->cache->topologies, name, merge_patch("spec", "levels", levels),
                  "");
}

static void
fix_flavor(struct remedy *remedy, atom_t name)
{
    const struct flavor *flavor = store_get(remedy->cache->flavors, NULL, name);
    if (!flavor) {
        remedy_create(remedy, remedy->cache->flavors, name, NULL, "");
    } else if (flavor->topology && record_pod_sets(remedy->record)->n &&
               !store_get(remedy->cache->topologies, NULL, flavor->topology)) {
        create_topology(remedy, flavor->topology);
        remedy_apply(
            remedy); /* So that a flavor with the same Topology does not create it again. */
    }
}

static bool
check_is_active(const struct workload_record *record, atom_t name)
{
    const struct admission_check *check = store_get(record->records->cache->checks, NULL, name);
    return check && check->active;
}

/* Without a provisioning check the job would be admitted, but would still lack its nodes. */
static bool
check_is_not_blocking(const struct workload_record *record, atom_t name)
{
    const struct admission_check *check = store_get(record->records->cache->checks, NULL, name);
    const struct check_state *state = VEC_FIND(&record->workload->extras->checks, name, name);
    return !state || state->verdict == CHECK_READY || (check && check->provisions);
}

static void
drop_checks(struct remedy *remedy, const struct cluster_queue *queue,
            bool (*may_stay)(const struct workload_record *record, atom_t name))
{
    struct check_rule *kept = REMEDY_COPY_ITEMS(remedy, &queue->checks, 0);
    cJSON *strategy = json_new_object(), *rules = json_add_array(strategy, "admissionChecks");
    struct buf dropped = {0};
    size_t n = 0;
    VEC_FOR_EACH (rule, &queue->checks) {
        if (may_stay(remedy->record, rule->check)) {
            cJSON *json = json_add_object(rules, NULL);
            json_add_string(json, "name", rule->check);
            if (rule->flavors.n) {
                view_add_strings(json, "onFlavors", rule->flavors.items, rule->flavors.n);
            }
            kept[n++] = *rule;
        } else {
            buf_separate(&dropped, ", ");
            buf_add_string(&dropped, rule->check);
        }
    }
    if (dropped.length) {
        struct cluster_queue *draft = REMEDY_DRAFT(remedy, remedy->cache->cluster_queues, queue);
        draft->checks.items = kept;
        draft->checks.n = n;
        remedy_note(remedy, "DropCheck", BY_ADMIN,
                    change_spec(remedy->cache->cluster_queues, &queue->meta,
                                "admissionChecksStrategy", n ? json_copy(strategy) : NULL),
                    "take AdmissionCheck %s off ClusterQueue %s", dropped.data, queue->meta.name);
    }
    json_free(strategy);
    buf_destroy(&dropped);
}

void
try_without_pending_checks(const struct remedy *base)
{
    const struct cluster_queue *queue = record_cluster_queue(base->record);
    struct remedy remedy = *base;
    if (queue && base->workload) {
        drop_checks(&remedy, queue, check_is_not_blocking);
    }
    if (remedy.notes != base->notes) {
        remedy_try(&remedy);
    }
}

static void
break_cycle(struct remedy *remedy, const struct cluster_queue *queue)
{
    struct table seen = {0};
    const struct cohort *last = NULL;
    const struct cohort *cohort = store_get(remedy->cache->cohorts, NULL, queue->member.parent);
    while (cohort && !table_put(&seen, NULL, cohort, cohort)) {
        last = cohort;
        cohort = store_get(remedy->cache->cohorts, NULL, cohort->member.parent);
    }
    table_destroy(&seen);
    if (cohort && last) {
        struct cohort *draft = REMEDY_DRAFT(remedy, remedy->cache->cohorts, last);
        draft->member.parent = NULL;
        remedy_note(remedy, "BreakCycle", BY_ADMIN,
                    change_spec(remedy->cache->cohorts, &last->meta, "parentName", NULL),
                    "remove the parentName of Cohort %s", last->meta.name);
    }
}

static cJSON *
encode_requirements(const requirement_span *requirements)
{
    cJSON *selector = json_new_object();
    json_add(selector, "matchExpressions", requirements_encode(requirements));
    json_add_null(selector, "matchLabels");
    return selector;
}

/* Lets a ClusterQueue that selects no namespace, or selects by name, select the workload's.  An
 * existing selector may name other teams' namespaces, so only a request without a scope is shown
 * the change to one. */
static void
widen_selector(struct remedy *remedy, const struct cluster_queue *queue)
{
    const struct view *view = remedy->view;
    if (queue->namespaces.present && view->scope.n) {
        return;
    }
    struct cluster_queue *draft = REMEDY_DRAFT(remedy, remedy->cache->cluster_queues, queue);
    requirement_span *span = &draft->namespaces.requirements;
    struct requirement *requirements = REMEDY_COPY_ITEMS(remedy, span, 1);
    if (!draft->namespaces.present) {
        requirements[span->n++].key = rc_atom(view->owner, LABEL_NAMESPACE_NAME);
    }
    for (size_t i = 0; i < span->n; i++) {
        if (requirements[i].op == MATCH_IN &&
            str_equal(requirements[i].key, LABEL_NAMESPACE_NAME)) {
            atom_t *values = REMEDY_COPY_ITEMS(remedy, &requirements[i].values, 1);
            values[requirements[i].values.n++] = remedy->record->namespace;
            requirements[i].values.items = values;
        }
    }
    span->items = requirements;
    draft->namespaces.present = true;
    remedy_note(remedy, "NamespaceSelector", BY_ADMIN,
                change_spec(remedy->cache->cluster_queues, &queue->meta, "namespaceSelector",
                            encode_requirements(span)),
                "let ClusterQueue %s select namespace %s", queue->meta.name,
                remedy->record->namespace);
}

static void
label_namespace(struct remedy *remedy, const struct namespace_info *namespace,
                const struct requirement *requirement)
{
    const char *value = requirement->op == MATCH_EXISTS ? "true"
                        : requirement->op == MATCH_IN && requirement->values.n
                            ? requirement->values.items[0]
                            : NULL;
    struct namespace_info *draft = REMEDY_DRAFT(remedy, remedy->cache->namespaces, namespace);
    cJSON *labels = json_new_object();
    json_add_string(labels, requirement->key, value);
    VEC_FOR_EACH (label, &draft->labels) {
        json_add_string(labels, label->key, label->key == requirement->key ? NULL : label->value);
    }
    labels_decode(draft, labels, &draft->labels);
    json_free(labels);

    cJSON *patch =
        merge_patch("metadata.labels", requirement->key, json_add_string(NULL, NULL, value));
    remedy_note(
        remedy, "NamespaceLabel", BY_ADMIN,
        change_patch(&remedy->cache->namespaces->type->resource, &namespace->meta, NULL, patch),
        "label namespace %s with %s%s%s", namespace->meta.name, requirement->key, value ? "=" : "-",
        str_or(value, ""));
}

static void
fix_selector(struct remedy *remedy, const struct cluster_queue *queue)
{
    const struct namespace_info *namespace =
        store_get(remedy->cache->namespaces, NULL, remedy->record->namespace);
    bool lacks_name = !queue->namespaces.present;
    VEC_FOR_EACH (requirement, &queue->namespaces.requirements) {
        if (!namespace || requirement_matches(requirement, &namespace->labels)) {
            continue;
        }
        if (str_equal(requirement->key, LABEL_NAMESPACE_NAME)) {
            lacks_name = true;
        } else {
            label_namespace(remedy, namespace, requirement);
        }
    }
    if (lacks_name) {
        widen_selector(remedy, queue);
    }
}

static void
fix_cluster_queue(struct remedy *remedy, const struct cluster_queue *queue)
{
    if (queue->stop_policy) {
        struct cluster_queue *draft = REMEDY_DRAFT(remedy, remedy->cache->cluster_queues, queue);
        draft->stop_policy = STOP_NONE;
        remedy_note(remedy, "ResumeClusterQueue", BY_ADMIN,
                    change_spec(remedy->cache->cluster_queues, &queue->meta, "stopPolicy",
                                json_add_string(NULL, NULL, "None")),
                    "lift the stop policy of ClusterQueue %s", queue->meta.name);
    }
    drop_checks(remedy, queue, check_is_active);
    break_cycle(remedy, queue);
    fix_selector(remedy, queue);
    VEC_FOR_EACH (group, &queue->member.groups) {
        VEC_FOR_EACH (quotas, &group->flavors) {
            fix_flavor(remedy, quotas->flavor);
        }
    }
}

void
fix_queues(struct remedy *remedy)
{
    const struct workload_record *record = remedy->record;
    fix_local_queue(remedy);
    remedy_apply(remedy);
    if (record_cluster_queue(record)) {
        fix_cluster_queue(remedy, record_cluster_queue(record));
    } else if (record_cluster_queue_name(record)) {
        create_cluster_queue(remedy, record_cluster_queue_name(record));
    }
    remedy_apply(remedy);
}
