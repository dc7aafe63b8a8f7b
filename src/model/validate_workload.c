/* The rules for Workloads. */
#include "usher/model/validate.h"

#include "usher/model/names.h"
#include "usher/model/pod_sets.h"

#define MAX_CHECKS 8

/* Returns the element of 'list' with the same name as 'item', or NULL.  The search stops after
 * MAX_POD_SETS elements, because the CRD allows none of these lists more. */
static const cJSON *
find_by_same_name(const cJSON *list, const cJSON *item)
{
    const char *name = str_or(json_string(item, "name"), "main");
    const cJSON *each = json_first(list);
    for (size_t i = 0; each && i < MAX_POD_SETS; i++, each = each->next) {
        if (str_equal(str_or(json_string(each, "name"), "main"), name)) {
            return each;
        }
    }
    return NULL;
}

/* Returns the pod set that 'item' names, or records that there is none. */
static const cJSON *
find_pod_set(const struct field *root, const struct field *item)
{
    const cJSON *pod_set = find_by_same_name(json_get(root->json, "spec.podSets"), item->json);
    if (!pod_set) {
        field_fail(FIELD_AT(item, "name"), FIELD_NOT_FOUND, "must name one of spec.podSets");
    }
    return pod_set;
}

static bool
is_reserved(const cJSON *workload)
{
    const cJSON *conditions = json_get(workload, "status.conditions");
    return str_equal(json_string(json_find(conditions, "type", "QuotaReserved"), "status"), "True");
}

static void
check_resources(const struct field *holder, const char *path)
{
    FIELD_FOR_EACH (amount, FIELD_AT(holder, path)) {
        quantity_t quantity;
        if (str_equal(amount.name, "pods")) {
            field_fail(&amount, FIELD_INVALID, "the name pods is reserved for counting pods");
        }
        validate_quantity(&amount, &quantity);
    }
}

static void
check_requests_and_limits(const struct field *holder)
{
    check_resources(holder, "resources.requests");
    check_resources(holder, "resources.limits");
}

static void
check_containers(const struct field *spec, const char *key)
{
    struct field containers = field_get(spec, key);
    if (containers.json && !json_is_array(containers.json)) {
        field_fail(&containers, FIELD_INVALID, "must be a list");
        return;
    }
    FIELD_FOR_EACH (container, &containers) {
        check_requests_and_limits(&container);
    }
}

static void
check_template(const struct field *template)
{
    struct field spec = field_get(template, "spec");
    field_check_labels(FIELD_AT(template, "metadata.labels"));
    field_check_annotations(FIELD_AT(template, "metadata.annotations"));
    check_containers(&spec, "initContainers");
    check_containers(&spec, "containers");
    check_requests_and_limits(&spec);
    check_resources(&spec, "overhead");
}

static void
check_slices(const struct field *request)
{
    struct field size = field_get(request, "podSetSliceSize");
    bool has_level = json_get(request->json, "podSetSliceRequiredTopology") != NULL;
    if (has_level && !size.json) {
        field_fail(&size, FIELD_REQUIRED,
                   "must be set when podSetSliceRequiredTopology is specified");
    } else if (!has_level && size.json) {
        field_fail(&size, FIELD_FORBIDDEN,
                   "may not be set when podSetSliceRequiredTopology is not specified");
    } else if (json_int(size.json, "", 1) <= 0) {
        field_fail(&size, FIELD_INVALID, "must be greater than 0");
    }
}

static void
check_pod_sets(const struct field *root)
{
    struct field pod_sets = field_get(root, "spec.podSets");
    size_t n_partial = 0;
    FIELD_FOR_EACH (pod_set, &pod_sets) {
        check_template(FIELD_AT(&pod_set, "template"));
        check_slices(FIELD_AT(&pod_set, "topologyRequest"));
        n_partial += json_get(pod_set.json, "minCount") != NULL;
    }

    if (n_partial > 1) {
        field_fail(&pod_sets, FIELD_INVALID, "at most one podSet can use minCount");
    }
    if (n_partial && str_equal(meta_annotation(root->json, ANNOTATION_ELASTIC), "true")) {
        field_fail(&pod_sets, FIELD_INVALID, "an elastic Workload cannot use minCount");
    }
}

static void
check_assignment(const struct field *root, const struct field *assignment)
{
    int32_t count = json_int32(assignment->json, "count", 0);
    find_pod_set(root, assignment);
    FIELD_FOR_EACH (total, FIELD_AT(assignment, "resourceUsage")) {
        quantity_t quantity;
        if (total.name && validate_quantity(&total, &quantity) && count > 0) {
            int64_t amount = quantity_to_amount(total.name, quantity);
            if (amount != AMOUNT_MAX && amount % count) {
                field_fail(&total, FIELD_INVALID, "is not a multiple of %d", count);
            }
        }
    }
}

static void
check_admission(const struct field *root)
{
    struct field admission = field_get(root, "status.admission");
    if (!admission.json) {
        field_fail(&admission, FIELD_REQUIRED, "must be set while QuotaReserved is True");
    }
    FIELD_FOR_EACH (assignment, FIELD_AT(&admission, "podSetAssignments")) {
        check_assignment(root, &assignment);
    }
}

static void
check_reclaimable(const struct field *root)
{
    FIELD_FOR_EACH (item, FIELD_AT(root, "status.reclaimablePods")) {
        const cJSON *pod_set = find_pod_set(root, &item);
        struct field count = field_get(&item, "count");
        int32_t limit = json_int32(pod_set, "count", 1);
        if (pod_set && json_int32(count.json, "", 0) > limit) {
            field_fail(&count, FIELD_INVALID, "must not be greater than pod set count %d", limit);
        }
    }
}

static void
check_pod_set_update(const struct field *root, const struct field *update)
{
    find_pod_set(root, update);
    field_check_labels(FIELD_AT(update, "labels"));
    field_check_annotations(FIELD_AT(update, "annotations"));
    field_check_labels(FIELD_AT(update, "nodeSelector"));
    field_check_tolerations(FIELD_AT(update, "tolerations"));
}

static void
check_workload(const struct field *root, const void *aux UNUSED)
{
    check_pod_sets(root);
    if (is_reserved(root->json)) {
        check_admission(root);
    }
    check_reclaimable(root);
    FIELD_FOR_EACH (check, FIELD_AT(root, "status.admissionChecks")) {
        FIELD_FOR_EACH (update, FIELD_AT(&check, "podSetUpdates")) {
            check_pod_set_update(root, &update);
        }
    }
    validate_gated_by(root);
    validate_job_rules(root);
}

/* A typed client that reads a Workload and writes it back adds and drops empty values, and respells
 * quantities.  Returns 'json' without those differences: NULL if nothing is left. */
static cJSON *
normal_form(const cJSON *json)
{
    quantity_t quantity;
    if (quantity_decode(json, &quantity)) {
        return json_add_string(NULL, NULL, quantity_format(quantity).text);
    }
    if (!json_is_object(json) && !json_is_array(json)) {
        bool is_empty = json_is_null(json) || str_equal(json_string(json, ""), "") ||
                        !json_bool(json, "", true);
        return is_empty ? NULL : json_copy(json);
    }
    cJSON *form = json_is_array(json) ? json_new_array() : json_new_object();
    JSON_FOR_EACH (item, json) {
        json_add(form, item->string, normal_form(item));
    }
    if (!json_first(form)) {
        json_free(form);
        return NULL;
    }
    return form;
}

/* Records an error unless 'field' means the same as 'old'.  'strip', if not NULL, first removes
 * from both the members that may change. */
static void
check_frozen(const struct field *field, const cJSON *old, void (*strip)(cJSON *), const char *when)
{
    cJSON *before = normal_form(old), *after = normal_form(field->json);
    if (strip) {
        strip(before);
        strip(after);
    }
    if (!json_equal(before, after)) {
        field_fail(field, FIELD_INVALID, "field is immutable %s", when);
    }
    json_free(before);
    json_free(after);
}

static void
strip_count(cJSON *pod_set)
{
    json_remove(pod_set, "count");
}

static void
check_pod_sets_update(const struct field *root, const cJSON *old)
{
    struct field pod_sets = field_get(root, "spec.podSets");
    const cJSON *old_sets = json_get(old, "spec.podSets");
    if (json_count(pod_sets.json) != json_count(old_sets)) {
        field_fail(&pod_sets, FIELD_INVALID, "field is immutable while quota is reserved");
        return;
    }
    const cJSON *before = json_first(old_sets);
    FIELD_FOR_EACH (pod_set, &pod_sets) {
        struct field count = field_get(&pod_set, "count");
        if (json_int(count.json, "", 1) > json_int(before, "count", 1)) {
            field_fail(&count, FIELD_INVALID, "cannot rise while quota is reserved");
        }
        check_frozen(&pod_set, before, strip_count, "while quota is reserved");
        before = before->next;
    }
}

static void
check_reclaimable_update(const struct field *root, const cJSON *old)
{
    struct field list = field_get(root, "status.reclaimablePods");
    JSON_FOR_EACH (before, json_get(old, "status.reclaimablePods")) {
        int32_t least = json_int32(before, "count", 0);
        if (json_int32(find_by_same_name(list.json, before), "count", 0) < least) {
            struct field entry = field_key(&list, str_or(json_string(before, "name"), ""));
            field_fail(&entry, FIELD_INVALID, "cannot be less than %d while quota is reserved",
                       least);
        }
    }
}

static void
strip_topology(cJSON *admission)
{
    cJSON *assignments = json_edit(admission, "podSetAssignments");
    for (cJSON *each = assignments ? assignments->child : NULL; each; each = each->next) {
        json_remove(each, "topologyAssignment");
        json_remove(each, "delayedTopologyRequest");
    }
}

static void
check_admission_update(const struct field *root, const cJSON *old)
{
    struct field admission = field_get(root, "status.admission");
    const cJSON *before = json_get(old, "status.admission");
    if (admission.json && before) {
        check_frozen(&admission, before, strip_topology,
                     "except for its topology fields, until it is cleared");
    }
}

static void
check_checks_update(const struct field *root, const cJSON *old)
{
    struct field checks = field_get(root, "status.admissionChecks");
    if (!field_check_length(&checks, MAX_CHECKS)) {
        return;
    }
    FIELD_FOR_EACH (check, &checks) {
        const cJSON *before =
            find_by_same_name(json_get(old, "status.admissionChecks"), check.json);
        if (str_equal(json_string(before, "state"), "Ready") &&
            str_equal(json_string(check.json, "state"), "Ready")) {
            check_frozen(FIELD_AT(&check, "podSetUpdates"), json_get(before, "podSetUpdates"), NULL,
                         "while the check is Ready");
        }
    }
}

static void
check_cluster_name_update(const struct field *root, const cJSON *old)
{
    struct field name = field_get(root, "status.clusterName");
    if (name.json && !json_get(old, "status.clusterName") &&
        !json_contains(json_get(old, "status.nominatedClusterNames"), name.json)) {
        field_fail(&name, FIELD_INVALID, "must be one of the nominatedClusterNames");
    }
}

void
validate_workload(const cJSON *object, const cJSON *old, struct field_errors *errors)
{
    field_validate(object, old, check_workload, NULL, errors);
    if (!old) {
        return;
    }
    struct field root = field_root(object, errors);
    if (is_reserved(old)) {
        check_pod_sets_update(&root, old);
        if (is_reserved(object)) {
            check_reclaimable_update(&root, old);
        }
    }
    check_admission_update(&root, old);
    check_checks_update(&root, old);
    check_cluster_name_update(&root, old);
    validate_gated_by_update(&root, old);
}
