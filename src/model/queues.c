#include "usher/model/queues.h"

#include "decode.h"
#include "resource_groups.h"
#include "topology_assignment.h"
#include "usher/model/admission.h"
#include "usher/model/names.h"

/* 'meta' is the first member of its object, so this file also passes it as the 'owner'. */
#define FAIL(meta, ...) error_set_once(meta, &(meta)->error, __VA_ARGS__)

static bool
decode_flag(struct meta *meta, const cJSON *object, const char *key)
{
    const cJSON *json = json_member(json_get(object, "metadata.annotations"), key);
    bool value = false;
    if (json && !meta_parse_bool(json_string(json, ""), &value)) {
        FAIL(meta, "metadata.annotations[%s]: must be \"true\" or \"false\"", key);
    }
    return value;
}

static void
check_taints(struct flavor *flavor, const cJSON *array)
{
    size_t i = 0;
    JSON_FOR_EACH (json, array) {
        if (i == flavor->taints.n || !decode_text(json, "key") ||
            !str_equal(json_string(json, "effect"),
                       taint_effect_name(flavor->taints.items[i].effect))) {
            FAIL(&flavor->meta,
                 "spec.nodeTaints[%zu]: needs a key, and the effect NoSchedule, PreferNoSchedule "
                 "or NoExecute",
                 i);
            return;
        }
        i++;
    }
}

const struct flavor *
flavor_decode(const cJSON *object)
{
    struct flavor *flavor = decode_object(object, sizeof *flavor);
    const cJSON *labels = json_get(object, "spec.nodeLabels");
    const cJSON *taints = json_get(object, "spec.nodeTaints");
    const cJSON *tolerations = json_get(object, "spec.tolerations");
    labels_decode(flavor, labels, &flavor->node_labels);
    taints_decode(flavor, taints, &flavor->taints);
    tolerations_decode(flavor, tolerations, &flavor->tolerations);
    flavor->topology = decode_optional_name(&flavor->meta, object, "spec.topologyName");
    flavor->quota_from_nodes = decode_flag(&flavor->meta, object, ANNOTATION_QUOTA_FROM_NODES);

    if (!decode_is_string_map(labels)) {
        FAIL(&flavor->meta, "spec.nodeLabels: must be a map of strings");
    }
    check_taints(flavor, taints);
    if (flavor->tolerations.n != json_count(tolerations)) {
        FAIL(&flavor->meta, "spec.tolerations: has an unknown operator or effect");
    }
    return flavor;
}

const struct topology *
topology_decode(const cJSON *object)
{
    struct topology *topology = decode_object(object, sizeof *topology);
    const cJSON *array = json_get(object, "spec.levels");
    atom_span levels;
    decode_atoms(topology, array, "nodeLabel", &levels);
    if (!levels.n || levels.n > MAX_LEVELS || levels.n != json_count(array)) {
        FAIL(&topology->meta, "spec.levels: must list 1 to %d entries, each with a nodeLabel",
             MAX_LEVELS);
        return topology;
    }
    for (size_t i = 0; i < levels.n; i++) {
        if (atoms_contain(levels.items, i, levels.items[i])) {
            FAIL(&topology->meta, "spec.levels[%zu]: \"%s\" is listed twice", i, levels.items[i]);
        } else if (i + 1 < levels.n && str_equal(levels.items[i], LABEL_HOSTNAME)) {
            FAIL(&topology->meta, "spec.levels[%zu]: " LABEL_HOSTNAME " must come last", i);
        }
    }
    topology->levels = levels;
    return topology;
}

const struct admission_check *
admission_check_decode(const cJSON *object)
{
    struct admission_check *check = decode_object(object, sizeof *check);
    check->controller = decode_required_name(&check->meta, object, "spec.controllerName");
    condition_span conditions;
    conditions_decode(check, json_get(object, "status.conditions"), &conditions);
    check->provisions = str_equal(check->controller, CONTROLLER_PROVISIONING);
    if (str_equal(json_string(object, "spec.parameters.apiGroup"), KUEUE_GROUP) &&
        str_equal(json_string(object, "spec.parameters.kind"), "ProvisioningRequestConfig")) {
        check->config = decode_atom(check, object, "spec.parameters.name");
    }
    check->unsupported = str_equal(check->controller, CONTROLLER_MULTIKUEUE);
    check->active = condition_if_true(&conditions, "Active") && !check->unsupported;
    return check;
}

static double
decode_weight(struct meta *meta, const cJSON *object)
{
    const cJSON *json = json_get(object, "spec.fairSharing.weight");
    quantity_t weight = QUANTITY_ONE;
    const char *cause = json ? decode_nonnegative(json, &weight) : NULL;
    if (cause) {
        FAIL(meta, "spec.fairSharing.weight: %s", cause);
        return 1;
    }
    return (double) weight / (double) QUANTITY_ONE;
}

static usec_t
decode_min_runtime(struct meta *meta, const cJSON *object)
{
    const cJSON *json =
        json_member(json_get(object, "metadata.annotations"), ANNOTATION_MIN_RUNTIME);
    usec_t duration;
    if (usec_parse_duration(json_string(json, ""), &duration) && duration >= 0) {
        return duration;
    }
    if (json) {
        FAIL(meta, "metadata.annotations[" ANNOTATION_MIN_RUNTIME
                   "]: must be a duration, like 90s or 10m");
    }
    return -1;
}

static void
decode_member(struct meta *meta, const cJSON *object, const char *parent_path,
              struct tree_member *member)
{
    member->parent = decode_optional_name(meta, object, parent_path);
    atom_t error = resource_groups_decode(meta, json_get(object, "spec.resourceGroups"), member);
    if (error) {
        FAIL(meta, "%s", error);
    }
    member->weight = decode_weight(meta, object);
    member->min_runtime = decode_min_runtime(meta, object);
}

const struct cohort *
cohort_decode(const cJSON *object)
{
    struct cohort *cohort = decode_object(object, sizeof *cohort);
    decode_member(&cohort->meta, object, "spec.parentName", &cohort->member);
    cohort->preemption_fence = decode_flag(&cohort->meta, object, ANNOTATION_PREEMPTION_FENCE);
    return cohort;
}

static enum stop_policy
decode_stop_policy(struct meta *meta, const cJSON *object)
{
    return (enum stop_policy) DECODE_CHOICE(meta, object, "spec.stopPolicy", "None", "Hold",
                                            "HoldAndDrain");
}

static void
decode_fungibility(struct cluster_queue *queue, const cJSON *object)
{
    struct meta *meta = &queue->meta;
    queue->borrow_stops_search = !DECODE_CHOICE(
        meta, object, "spec.flavorFungibility.whenCanBorrow", "MayStopSearch", "TryNextFlavor");
    queue->preempt_stops_search = DECODE_CHOICE(
        meta, object, "spec.flavorFungibility.whenCanPreempt", "TryNextFlavor", "MayStopSearch");
    queue->prefer_preemption = DECODE_CHOICE(meta, object, "spec.flavorFungibility.preference",
                                             "BorrowingOverPreemption", "PreemptionOverBorrowing");
}

static void
decode_preemption(struct cluster_queue *queue, const cJSON *object)
{
    struct meta *meta = &queue->meta;
    queue->within_queue = (enum preemption_policy) DECODE_CHOICE(
        meta, object, "spec.preemption.withinClusterQueue", "Never", "LowerPriority",
        "LowerOrNewerEqualPriority");
    queue->reclaim = (enum preemption_policy) DECODE_CHOICE(
        meta, object, "spec.preemption.reclaimWithinCohort", "Never", "LowerPriority", NULL, "Any");
    queue->borrow = (enum preemption_policy) DECODE_CHOICE(
        meta, object, "spec.preemption.borrowWithinCohort.policy", "Never", "LowerPriority");

    const char *path = "spec.preemption.borrowWithinCohort.maxPriorityThreshold";
    const cJSON *threshold = json_get(object, path);
    queue->borrow_priority_threshold = json_int32(threshold, "", INT32_MAX);
    if (threshold && !json_is_number(threshold)) {
        FAIL(meta, "%s: must be an integer", path);
    }
}

static void
decode_check_rules(struct cluster_queue *queue, const cJSON *object)
{
    const char *path = "spec.admissionChecksStrategy.admissionChecks";
    const cJSON *array = json_get(object, path);
    if (array && !json_is_array(array)) {
        FAIL(&queue->meta, "%s: must be a list", path);
        return;
    }
    struct check_rule *rules = rc_array(queue, json_count(array), sizeof *rules);
    queue->checks.items = rules;
    JSON_FOR_EACH (json, array) {
        struct check_rule *rule = &rules[queue->checks.n];
        rule->check = decode_atom(queue, json, "name");
        if (!rule->check) {
            FAIL(&queue->meta, "%s[%zu]: needs a name", path, queue->checks.n);
            return;
        }
        decode_atoms(queue, json_member(json, "onFlavors"), "", &rule->flavors);
        queue->checks.n++;
    }
}

usec_t
cluster_queue_time_limit(const struct cluster_queue *queue, usec_t limit)
{
    limit = limit ? limit : queue->default_runtime;
    return queue->max_runtime && (!limit || limit > queue->max_runtime) ? queue->max_runtime
                                                                        : limit;
}

const struct cluster_queue *
cluster_queue_decode(const cJSON *object)
{
    struct cluster_queue *queue = decode_object(object, sizeof *queue);
    struct meta *meta = &queue->meta;
    decode_member(meta, object, "spec.cohortName", &queue->member);
    atom_t error =
        selector_decode(queue, json_get(object, "spec.namespaceSelector"), &queue->namespaces);
    if (error) {
        FAIL(meta, "spec.namespaceSelector: %s", error);
    }
    queue->strict_fifo =
        DECODE_CHOICE(meta, object, "spec.queueingStrategy", "BestEffortFIFO", "StrictFIFO");
    queue->usage_based_admission =
        DECODE_CHOICE(meta, object, "spec.admissionScope.admissionMode", "NoAdmissionFairSharing",
                      "UsageBasedAdmissionFairSharing");
    queue->stop_policy = decode_stop_policy(meta, object);
    decode_fungibility(queue, object);
    decode_preemption(queue, object);
    decode_check_rules(queue, object);
    queue->backfill = decode_flag(meta, object, ANNOTATION_BACKFILL);
    queue->default_runtime = decode_time_limit(meta, object, ANNOTATION_DEFAULT_RUNTIME);
    queue->max_runtime = decode_time_limit(meta, object, ANNOTATION_MAX_RUNTIME);
    return queue;
}

const struct local_queue *
local_queue_decode(const cJSON *object)
{
    struct local_queue *queue = decode_object(object, sizeof *queue);
    labels_decode(queue, json_get(object, "metadata.labels"), &queue->labels);
    queue->cluster_queue = decode_required_name(&queue->meta, object, "spec.clusterQueue");
    queue->stop_policy = decode_stop_policy(&queue->meta, object);
    queue->weight = decode_weight(&queue->meta, object);
    /* Past usage that cannot be read is dropped, and is no error in the queue. */
    quantities_decode_nonnegative(
        queue, json_get(object, "status.fairSharing.admissionFairSharingStatus.consumedResources"),
        &queue->consumed);
    return queue;
}

const struct priority_class *
priority_class_decode(const cJSON *object)
{
    struct priority_class *class = decode_object(object, sizeof *class);
    class->value = json_int32(object, "value", 0);
    class->global_default = json_bool(object, "globalDefault", false);
    if (!json_is_number(json_member(object, "value"))) {
        FAIL(&class->meta, "value: must be an integer");
    }
    return class;
}

bool
cluster_queue_has_flavor(const struct cluster_queue *queue, atom_t flavor)
{
    VEC_FOR_EACH (group, &queue->member.groups) {
        VEC_FOR_EACH (quotas, &group->flavors) {
            if (quotas->flavor == flavor) {
                return true;
            }
        }
    }
    return false;
}

bool
cluster_queue_covers(const struct cluster_queue *queue, atom_t resource)
{
    VEC_FOR_EACH (group, &queue->member.groups) {
        if (ATOMS_CONTAIN(&group->resources, resource)) {
            return true;
        }
    }
    return false;
}

bool
check_rule_covers(const struct check_rule *rule, atom_t flavor)
{
    return !rule->flavors.n || ATOMS_CONTAIN(&rule->flavors, flavor);
}

bool
check_rule_applies(const struct check_rule *rule, const struct admission *admission)
{
    VEC_FOR_EACH (flavor, &rule->flavors) {
        if (admission_has_flavor(admission, *flavor)) {
            return true;
        }
    }
    return !rule->flavors.n;
}
