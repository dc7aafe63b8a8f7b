#include "usher/model/pod.h"

#include "usher/base/json.h"
#include "usher/model/names.h"

static bool
is_ignored(const cJSON *object, atom_t namespace, const struct config *config)
{
    if (!config->ignored_pods.n) {
        return false;
    }
    void *scratch = rc_new(0);
    label_span labels = {0};
    labels_decode(scratch, json_get(object, "metadata.labels"), &labels);
    bool ignored = false;
    VEC_FOR_EACH (rule, &config->ignored_pods) {
        ignored |= (!rule->namespace || rule->namespace == namespace) &&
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
    const char *workload = meta_annotation(object, ANNOTATION_WORKLOAD);
    const char *pod_set = meta_label(object, LABEL_POD_SET);
    if (!workload || !pod_set) {
        return;
    }
    pod->workload = rc_atom(pod, workload);
    pod->pod_set = rc_atom(pod, pod_set);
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

const struct pod *
pod_decode(const cJSON *object, const struct config *config)
{
    struct pod *pod = rc_new(sizeof *pod);
    meta_decode(pod, object, &pod->meta);
    pod->node = rc_atom(pod, json_string(object, "spec.nodeName"));
    if (pod->node && !is_ignored(object, pod->meta.namespace, config)) {
        const struct pod_spec *spec = pod_spec_decode(json_get(object, "spec"));
        pod->usage = rc_adopt(pod, pod_usage_compute(spec));
        rc_unref(spec);
    }
    decode_membership(pod, object);
    return pod;
}
