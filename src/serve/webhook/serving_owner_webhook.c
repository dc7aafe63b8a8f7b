#include "serving_owner_webhook.h"

#include "usher/jobs/serving_owner.h"

/* Whether a queue label would queue this object.  If its kind is disabled, refuses the label. */
static bool
is_eligible(const struct job_webhook *hook, const struct job_kind *kind, struct review *review)
{
    if (is_leader_worker_set_child(kind, review->object)) {
        return false;
    }
    if (job_webhook_is_child(hook, review)) {
        if (!review->old && meta_has_label(review->object, LABEL_QUEUE_NAME)) {
            job_webhook_require_seen_owner(hook, review);
        }
        return false;
    }
    bool enabled = config_has_framework(hook->config, kind->framework);
    if (!enabled) {
        job_webhook_refuse_label(review, kind);
    }
    return enabled;
}

static void
patch_templates(const struct job_kind *kind, struct review *review, const cJSON *edited)
{
    job_template_vec before = {0}, after = {0};
    kind->templates(review->object, &before);
    kind->templates(edited, &after);
    for (size_t i = 0; i < after.n; i++) {
        const cJSON *metadata = json_get(after.items[i].template, "metadata");
        if (!json_equal(metadata, json_get(before.items[i].template, "metadata"))) {
            json_patch_add(review->patch, "add", after.items[i].pointer, "metadata",
                           json_copy(metadata));
        }
    }
    job_templates_destroy(&before);
    job_templates_destroy(&after);
}

static void
mutate(const struct job_webhook *hook, const struct job_kind *kind, struct review *review)
{
    struct job_context context = job_webhook_context(hook, review->namespace);
    cJSON *object = json_copy(review->object);
    if (job_webhook_takes_default_queue(review, &context)) {
        cJSON *queue = json_add_string(NULL, NULL, DEFAULT_LOCAL_QUEUE);
        json_set(json_ensure(object, "metadata.labels"), LABEL_QUEUE_NAME, json_copy(queue));
        review_set(review, "metadata.labels", LABEL_QUEUE_NAME, queue);
    }
    bool queued_without_label =
        context.manages_unlabelled && (!review->old || serving_owner_is_marked(kind, review->old));
    if (meta_has_label(object, LABEL_QUEUE_NAME) || queued_without_label) {
        serving_owner_mark(kind, object, review->old, &context);
        patch_templates(kind, review, object);
    }
    /* Validate here, because the validating webhook sees only objects with a queue label. */
    if (!meta_has_label(object, LABEL_QUEUE_NAME) && queued_without_label) {
        serving_owner_validate(kind, object, review->old, &context, &review->errors);
        review_warn(review, "its pods will stay gated until it has the label " LABEL_QUEUE_NAME);
    } else if (!meta_has_label(object, LABEL_QUEUE_NAME) &&
               serving_kind_is(kind, SERVING_DEPLOYMENT) &&
               meta_has_label(json_get(object, "spec.template"), LABEL_QUEUE_NAME)) {
        review->is_queued = true;
    }
    json_free(object);
}

void
serving_owner_webhook_mutate(void *aux, struct review *review)
{
    const struct job_kind *kind = serving_kind_of(review->object);
    if (!kind) {
        job_webhook_mutate(aux, review);
    } else if (is_eligible(aux, kind, review)) {
        mutate(aux, kind, review);
    }
}

void
serving_owner_webhook_validate(void *aux, struct review *review)
{
    const struct job_kind *kind = serving_kind_of(review->object);
    if (!kind) {
        job_webhook_validate(aux, review);
    } else if ((meta_has_label(review->object, LABEL_QUEUE_NAME) ||
                meta_has_label(review->old, LABEL_QUEUE_NAME)) &&
               is_eligible(aux, kind, review)) {
        struct job_context context = job_webhook_context(aux, review->namespace);
        serving_owner_validate(kind, review->object, review->old, &context, &review->errors);
        review->is_queued = true;
    }
}

void
serving_owner_webhook_validate_scale(void *aux, struct review *review)
{
    const struct job_webhook *hook = aux;
    if (control_serving_owner(hook->control, &serving_kinds[SERVING_STATEFUL_SET],
                              review->namespace, json_string(review->object, "metadata.name"))) {
        serving_owner_validate_scaling(review->object, review->old, &review->errors);
    }
}

static void
refuse_pod(struct review *review, const struct serving_owner_link *link)
{
    struct field mark = FIELD_ANNOTATION(&review->root, ANNOTATION_SUSPENDING_PARENT);
    if (!link->name || link->index < 0) {
        field_fail(&mark, FIELD_FORBIDDEN, "the pod is of no replica of a queued %s",
                   link->kind->kind);
        return;
    }
    field_fail(&mark, FIELD_FORBIDDEN,
               "Usher knows no queued %s %.253s; give that a queue label, or take this annotation "
               "off its template",
               link->kind->kind, link->name);
    /* The warning also has the request rechecked. */
    review_warn(review, "a %s that was only just made may not have been seen", link->kind->kind);
}

/* Returns NULL unless the serving owner is queued and 'link' names one of its replicas. */
static const struct serving_owner *
find_owner(const struct job_webhook *hook, const struct review *review,
           const struct serving_owner_link *link)
{
    const struct serving_owner *owner =
        control_serving_owner(hook->control, link->kind, review->namespace, link->name);
    return owner && link->index >= 0 && (!link->uid || str_equal(link->uid, owner->job.meta.uid))
               ? owner
               : NULL;
}

static bool
link_by_owner(const struct job_webhook *hook, const struct review *review,
              struct serving_owner_link *link)
{
    for (size_t i = SERVING_STATEFUL_SET; i < N_SERVING_KINDS; i++) {
        char *name = serving_owner_name_in_pod(&serving_kinds[i], review->object);
        serving_owner_link_read_as(&serving_kinds[i], review->object, link);
        const struct serving_owner *owner = name ? find_owner(hook, review, link) : NULL;
        free(name);
        if (owner && owner->labelled && owner->marked) {
            return true;
        }
    }
    return false;
}

bool
serving_owner_webhook_owns_pod(const struct job_webhook *hook, const struct review *review)
{
    struct serving_owner_link link;
    return meta_annotation(review->object, ANNOTATION_SUSPENDING_PARENT) ||
           link_by_owner(hook, review, &link);
}

static bool
read_link(const struct job_webhook *hook, const struct review *review,
          struct serving_owner_link *link)
{
    return serving_owner_link_read(review->object, link) || link_by_owner(hook, review, link);
}

const struct serving_owner *
serving_owner_webhook_find_owner(const struct job_webhook *hook, const struct review *review)
{
    struct serving_owner_link link;
    return read_link(hook, review, &link) ? find_owner(hook, review, &link) : NULL;
}

void
serving_owner_webhook_adopt(const struct job_webhook *hook, struct review *review, cJSON *pod)
{
    struct serving_owner_link link;
    if (!read_link(hook, review, &link)) {
        return;
    }
    const struct serving_owner *owner = find_owner(hook, review, &link);
    if (!owner) {
        refuse_pod(review, &link);
        return;
    }
    char *workload = control_serving_workload_name(hook->control, owner, link.index);
    serving_owner_adopt_pod(owner, workload, pod);
    free(workload);
}
