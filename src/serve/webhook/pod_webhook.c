#include "pod_webhook.h"

#include "serving_owner_webhook.h"
#include "usher/base/clock.h"
#include "usher/jobs/queued_pod.h"

static bool
is_charged_to_job(const struct job_webhook *hook, const struct review *review)
{
    return pod_is_of_started_job(review->object) || job_webhook_is_child(hook, review);
}

static bool
needs_queue(const struct job_webhook *hook, struct review *review,
            const struct job_context *context)
{
    const cJSON *pod = review->object;
    if (serving_owner_webhook_owns_pod(hook, review)) {
        return true;
    }
    /* Gating a mirror pod is useless, because its node runs the static pod regardless. */
    bool may_queue_unlabelled = config_has_framework(hook->config, pod_kind.framework) &&
                                !meta_annotation(pod, "kubernetes.io/config.mirror");
    if (pod_is_of_started_job(pod) ||
        !(meta_has_label(pod, LABEL_QUEUE_NAME) ||
          (may_queue_unlabelled && (context->has_default_queue || context->manages_unlabelled)))) {
        return false;
    }
    job_webhook_require_seen_owner(hook, review);
    return !job_webhook_is_child(hook, review);
}

static void
add_differences(struct review *review, const cJSON *edited)
{
    static const struct {
        const char *path, *pointer;
    } parts[] = {
        {"metadata.labels", "/metadata/labels"},
        {"metadata.annotations", "/metadata/annotations"},
        {"metadata.finalizers", "/metadata/finalizers"},
        {"spec.schedulingGates", "/spec/schedulingGates"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        const cJSON *part = json_get(edited, parts[i].path);
        if (part && !json_equal(part, json_get(review->object, parts[i].path))) {
            json_patch_add(review->patch, "add", parts[i].pointer, NULL, json_copy(part));
        }
    }
}

void
pod_webhook_mutate(void *aux, struct review *review)
{
    const struct job_webhook *hook = aux;
    struct job_context context = job_webhook_context(hook, review->namespace);
    if (review->old || !needs_queue(hook, review, &context)) {
        return;
    }
    cJSON *pod = json_copy(review->object);
    pod_validate(review->object, NULL, &context, &review->errors);
    serving_owner_webhook_adopt(hook, review, pod);
    if (!meta_has_label(pod, LABEL_QUEUE_NAME) && context.has_default_queue) {
        json_set_string(json_ensure(pod, "metadata.labels"), LABEL_QUEUE_NAME, DEFAULT_LOCAL_QUEUE);
    } else if (!meta_has_label(pod, LABEL_QUEUE_NAME)) {
        review_warn(review, "the pod will stay gated until it has the label " LABEL_QUEUE_NAME);
    }
    pod_make_managed(pod, context.topology_aware);
    json_set_string(json_ensure(pod, "metadata.annotations"), ANNOTATION_QUEUED_AT,
                    usec_format_micro(clock_stamp()).text);
    add_differences(review, pod);
    json_free(pod);
    review->is_queued = true;
}

void
pod_webhook_validate(void *aux, struct review *review)
{
    const struct job_webhook *hook = aux;
    struct job_context context = job_webhook_context(hook, review->namespace);
    if (job_webhook_is_child(hook, review) && !meta_has_label(review->old, LABEL_MANAGED)) {
        return;
    }
    if (meta_has_label(review->old ? review->old : review->object, LABEL_MANAGED)) {
        pod_validate(review->object, review->old, &context, &review->errors);
        review->is_queued = true;
    } else if (review->old) {
        pod_validate_unqueued(review->object, review->old, &review->errors);
    } else if (meta_has_label(review->object, LABEL_QUEUE_NAME) &&
               !is_charged_to_job(hook, review)) {
        field_fail(FIELD_AT(&review->root, "spec.schedulingGates"), FIELD_REQUIRED,
                   "the pod got its queue label too late for Usher's mutating webhook to gate it");
    }
}

static void
refuse_if_outgrown(const struct job_webhook *hook, struct review *review)
{
    const char *workload = meta_annotation(review->object, ANNOTATION_WORKLOAD);
    if (workload && control_charge_is_outgrown(hook->control, review->namespace, workload)) {
        field_fail(FIELD_AT(&review->root, "spec"), FIELD_FORBIDDEN,
                   "a LimitRange, a RuntimeClass or the job's devices have changed, so that new "
                   "pods ask for more than Workload %.253s is charged; its job will queue again",
                   workload);
        review->needs_recheck = true;
    }
}

void
pod_webhook_validate_started(void *aux, struct review *review)
{
    const struct job_webhook *hook = aux;
    if (!review->old) {
        refuse_if_outgrown(hook, review);
    } else if (!job_webhook_is_own_write(hook, review)) {
        pod_validate_started(review->object, review->old, &review->errors);
    }
}
