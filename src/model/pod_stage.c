#include "pod_stage.h"

#include "usher/base/json.h"
#include "usher/model/names.h"

#define MAX_TROUBLE 1024

atom_t
pod_trouble_text(const char *text)
{
    if (!text) {
        return NULL;
    }
    size_t length = utf8_prefix_length(text, MAX_TROUBLE);
    char *cut = xasprintf("%.*s%s", (int) length, text, text[length] ? " ..." : "");
    atom_t atom = atom_new(cut);
    free(cut);
    return atom;
}

static enum pod_stage
read_unbound(const struct pod *pod, const cJSON *object, struct buf *trouble)
{
    JSON_FOR_EACH (gate, json_get(object, "spec.schedulingGates")) {
        if (!str_equal(json_string(gate, "name"), GATE_TOPOLOGY)) {
            buf_separate(trouble, ", ");
            buf_add_string(trouble, str_or(json_string(gate, "name"), ""));
        }
    }
    if (trouble->length || pod->gate) {
        return trouble->length ? POD_GATED : POD_AWAITS_DOMAIN;
    }
    /* The reason SchedulingGated stays until the scheduler has looked at an ungated pod. */
    const cJSON *scheduled =
        json_find(json_get(object, "status.conditions"), "type", "PodScheduled");
    const char *reason = str_nonempty(json_string(scheduled, "reason"));
    if (!reason || str_equal(reason, "SchedulingGated")) {
        return POD_AWAITS_NODE;
    }
    buf_add_string(trouble, str_or(str_nonempty(json_string(scheduled, "message")), reason));
    return POD_UNSCHEDULABLE;
}

/* Returns POD_STARTING unless one of the containers is in trouble. */
static enum pod_stage
read_containers(const cJSON *statuses, struct buf *trouble)
{
    JSON_FOR_EACH (status, statuses) {
        const char *name = str_or(json_string(status, "name"), "");
        const char *reason = str_nonempty(json_string(status, "state.waiting.reason"));
        const char *message = str_nonempty(json_string(status, "state.waiting.message"));
        int32_t exit_code = json_int32(status, "state.terminated.exitCode", 0);
        if (exit_code) {
            buf_printf(trouble, "container %s: %s, with exit status %d", name,
                       str_or(json_string(status, "state.terminated.reason"), "Error"), exit_code);
            return POD_FAILING;
        }
        if (reason && !str_equal(reason, "ContainerCreating") &&
            !str_equal(reason, "PodInitializing")) {
            buf_printf(trouble, "container %s: %s%s%s", name, reason, message ? ": " : "",
                       str_or(message, ""));
            return strstr(reason, "Image") ? POD_LACKS_IMAGE : POD_FAILING;
        }
    }
    return POD_STARTING;
}

/* Init containers count only until the pod runs, since sidecars are killed as a healthy pod ends.
 */
static enum pod_stage
read_bound(const cJSON *object, struct buf *trouble)
{
    bool running = str_equal(json_string(object, "status.phase"), "Running");
    enum pod_stage stage =
        read_containers(running ? NULL : json_get(object, "status.initContainerStatuses"), trouble);
    if (stage == POD_STARTING) {
        stage = read_containers(json_get(object, "status.containerStatuses"), trouble);
    }
    return stage == POD_STARTING && running ? POD_RUNNING : stage;
}

void
pod_stage_read(struct pod *pod, const cJSON *object)
{
    struct buf trouble = {0};
    pod->stage =
        (uint8_t) (pod->node ? read_bound(object, &trouble) : read_unbound(pod, object, &trouble));
    pod->trouble = pod_trouble_text(trouble.length ? trouble.data : NULL);
    buf_destroy(&trouble);
}
