#include "usher/model/pod.h"

#include "usher/base/json.h"
#include "usher/model/names.h"

static bool
is_ignored(const cJSON *object, const struct config *config)
{
    if (!config->ignored_pods.n) {
        return false;
    }
    const char *namespace = json_string(object, "metadata.namespace");
    void *scratch = rc_new(0);
    label_span labels = {0};
    labels_decode(scratch, json_get(object, "metadata.labels"), &labels);
    bool ignored = false;
    VEC_FOR_EACH (rule, &config->ignored_pods) {
        ignored |= (!rule->namespace || str_equal(rule->namespace, namespace)) &&
                   selector_matches(&rule->selector, &labels);
    }
    rc_unref(scratch);
    return ignored;
}

static int32_t
find_gate(const cJSON *object)
{
    int32_t index = 0;
    JSON_FOR_EACH (gate, json_get(object, "spec.schedulingGates")) {
        if (str_equal(json_string(gate, "name"), GATE_TOPOLOGY)) {
            return index;
        }
        index++;
    }
    return -1;
}

static bool
is_unschedulable(const cJSON *object)
{
    JSON_FOR_EACH (condition, json_get(object, "status.conditions")) {
        if (str_equal(json_string(condition, "type"), "PodScheduled")) {
            return str_equal(json_string(condition, "reason"), "Unschedulable");
        }
    }
    return false;
}

static void
decode_membership(struct pod *pod, const cJSON *object)
{
    pod->workload = rc_atom(pod, meta_annotation(object, ANNOTATION_WORKLOAD));
    pod->pod_set = rc_atom(pod, meta_label(object, LABEL_POD_SET));
    labels_decode(pod, json_get(object, "metadata.labels"), &pod->labels);
    labels_decode(pod, json_get(object, "spec.nodeSelector"), &pod->node_selector);
    pod->gate = find_gate(object);
    pod->unschedulable = !pod->node && is_unschedulable(object);
    int64_t offset;
    if (str_to_int64(meta_annotation(object, ANNOTATION_POD_INDEX_OFFSET), &offset) &&
        offset >= 0 && offset <= INT32_MAX) {
        pod->index_offset = (int32_t) offset;
    }
}

bool
pod_names_workload(const cJSON *object)
{
    return meta_annotation(object, ANNOTATION_WORKLOAD) && meta_label(object, LABEL_POD_SET);
}

const struct pod_usage *
pod_room(const cJSON *object, const struct config *config)
{
    if (!*str_or(json_string(object, "spec.nodeName"), "") || is_ignored(object, config)) {
        return NULL;
    }
    const struct pod_spec *spec = pod_spec_decode(json_get(object, "spec"));
    const struct pod_usage *usage = pod_usage_compute(spec);
    rc_unref(spec);
    return usage;
}

const struct pod *
pod_decode(const cJSON *object, const struct config *config)
{
    struct pod *pod = rc_new(sizeof *pod);
    meta_decode(pod, object, &pod->meta);
    pod->node = rc_atom(pod, json_string(object, "spec.nodeName"));
    pod->usage = rc_adopt(pod, pod_room(object, config));
    decode_membership(pod, object);
    return pod;
}
