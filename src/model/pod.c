#include "usher/model/pod.h"

#include "pod_stage.h"
#include "usher/base/json.h"
#include "usher/model/intern.h"
#include "usher/model/names.h"

enum pod_phase
pod_read_phase(const cJSON *object)
{
    const char *phase = json_string(object, "status.phase");
    return str_equal(phase, "Succeeded") ? POD_SUCCEEDED
           : str_equal(phase, "Failed")  ? POD_FAILED
                                         : POD_LIVE;
}

usec_t
pod_read_killed_at(const cJSON *object)
{
    if (!json_string(object, "metadata.deletionTimestamp")) {
        return 0;
    }
    bool graceful = json_int(object, "metadata.deletionGracePeriodSeconds", 0) > 0;
    usec_t deleted_at = json_time(object, "metadata.deletionTimestamp");
    return MAX(deleted_at, 1) + (graceful ? POD_KILL_MARGIN : 0);
}

const char *
pod_read_workload(const cJSON *object)
{
    return meta_label(object, LABEL_POD_SET) ? meta_annotation(object, ANNOTATION_WORKLOAD) : NULL;
}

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

static const label_span *
decode_node_selector(const cJSON *object)
{
    label_span *selector = rc_new(sizeof *selector);
    labels_decode(selector, json_get(object, "spec.nodeSelector"), selector);
    struct buf key = intern_key("node_selector");
    VEC_FOR_EACH (label, selector) {
        intern_key_pointer(&key, label->key);
        intern_key_pointer(&key, label->value);
    }
    return intern_object(selector, &key);
}

static const struct pod_gate *
decode_gate(const cJSON *object)
{
    int32_t index = 0;
    JSON_FOR_EACH (entry, json_get(object, "spec.schedulingGates")) {
        if (str_equal(json_string(entry, "name"), GATE_TOPOLOGY)) {
            struct pod_gate *gate = rc_new(sizeof *gate);
            labels_decode(gate, json_get(object, "metadata.labels"), &gate->labels);
            gate->index = index;
            int32_t offset = str_to_count(meta_annotation(object, ANNOTATION_POD_INDEX_OFFSET));
            gate->index_offset = MAX(offset, 0);
            return gate;
        }
        index++;
    }
    return NULL;
}

static void
read_conditions(struct pod *pod, const cJSON *object)
{
    JSON_FOR_EACH (condition, json_get(object, "status.conditions")) {
        const char *type = json_string(condition, "type");
        if (str_equal(type, "Ready")) {
            pod->ready = str_equal(json_string(condition, "status"), "True");
        } else if (str_equal(type, "PodScheduled") && !pod->node) {
            pod->unschedulable = str_equal(json_string(condition, "reason"), "Unschedulable");
        }
    }
}

void
pod_init(struct pod *pod, const cJSON *object, const struct config *config)
{
    *pod = (struct pod){
        .node = atom_new(str_nonempty(json_string(object, "spec.nodeName"))),
        .pod_set = atom_new(meta_label(object, LABEL_POD_SET)),
        .killed_at = pod_read_killed_at(object),
        .phase = (uint8_t) pod_read_phase(object),
    };
    if (pod->phase == POD_LIVE) {
        pod->usage = pod_usage_decode(object, &config->resources);
        pod->node_selector = decode_node_selector(object);
        pod->gate = decode_gate(object);
        pod->ignored = is_ignored(object, config);
        read_conditions(pod, object);
        pod_stage_read(pod, object);
    }
}

void
pod_destroy(struct pod *pod)
{
    rc_unref(pod->usage);
    rc_unref(pod->node_selector);
    rc_unref(pod->gate);
    atom_unref(pod->node);
    atom_unref(pod->pod_set);
    atom_unref(pod->trouble);
}

static bool
gates_equal(const struct pod_gate *a, const struct pod_gate *b)
{
    return a && b ? a->index == b->index && a->index_offset == b->index_offset &&
                        labels_equal(&a->labels, &b->labels)
                  : a == b;
}

bool
pod_equal(const struct pod *a, const struct pod *b)
{
    return a->usage == b->usage && a->node_selector == b->node_selector && a->node == b->node &&
           a->pod_set == b->pod_set && a->killed_at == b->killed_at && a->phase == b->phase &&
           a->ready == b->ready && a->unschedulable == b->unschedulable && a->stage == b->stage &&
           a->trouble == b->trouble && a->ignored == b->ignored && gates_equal(a->gate, b->gate);
}

const struct pod_usage *
pod_node_usage(const struct pod *pod)
{
    return pod->node && !pod->ignored ? pod->usage : NULL;
}
