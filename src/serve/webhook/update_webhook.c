#include "update_webhook.h"

#include "usher/control/control.h"
#include "usher/jobs/job_update.h"
#include "usher/model/names.h"

#define HOLD_ADVICE "set the annotation " ANNOTATION_HOLD "=true, or run kubectl usher hold"

/* Both versions of the object under review. */
struct job_versions {
    const struct job *job, *old;
};

static struct job_versions
update_decode(const struct job_kind *kind, const struct review *review)
{
    const struct job *(*decode)(const struct job_kind *, const cJSON *) =
        kind->suspend_path ? job_decode : job_decode_pod_sets;
    return (struct job_versions){decode(kind, review->object), decode(kind, review->old)};
}

static void
update_destroy(struct job_versions *update)
{
    rc_unref(update->job);
    rc_unref(update->old);
}

static bool
is_running(const struct job *job)
{
    return !job->suspended && job->outcome == JOB_UNFINISHED;
}

static void
warn_of_suspend(const struct job *job, struct review *review)
{
    const char *path = job->kind->suspend_path;
    if (!job->suspended) {
        review_warn(review, "%s stays true until Usher starts the job%s", path,
                    job->hold ? "; to lift its " ANNOTATION_HOLD ", run kubectl usher resume"
                              : "; only " ANNOTATION_HOLD " (kubectl usher hold) pauses a job");
    } else if (!job->hold) {
        review_warn(review, "%s stays false, since Usher has started the job; to pause it, %s",
                    path, HOLD_ADVICE);
    }
}

void
update_webhook_mutate(const struct job_kind *kind, struct review *review)
{
    struct job_versions update = update_decode(kind, review);
    job_update_keep_start(update.job, update.old, review->old, review->patch);
    if (is_running(update.old) && job_update_changes_pods(update.job, update.old)) {
        job_webhook_set_suspend(kind, review, true);
        review_warn(review, "this changes the pods of a running job, so it stops and queues again");
    } else if (update.job->suspended != update.old->suspended) {
        job_webhook_set_suspend(kind, review, update.old->suspended);
        warn_of_suspend(update.job, review);
    }
    update_destroy(&update);
}

/* Takes 'cause'. */
static void
refuse_growth(const struct job *job, size_t index, char *cause, struct review *review)
{
    field_fail(FIELD_AT(&review->root, "spec"), FIELD_FORBIDDEN,
               "pod set %s cannot have more or larger pods %s",
               str_or(job->pod_sets->items[index].name, ""), cause);
    free(cause);
}

void
update_webhook_validate(const struct job_kind *kind, struct review *review)
{
    if (review->errors.list.n || json_bool(review->object, kind->suspend_path, false)) {
        return;
    }
    struct job_versions update = update_decode(kind, review);
    for (size_t i = 0; is_running(update.old) && i < update.job->pod_sets->n; i++) {
        if (job_update_grows(update.job, update.old, i)) {
            refuse_growth(update.job, i, xstrdup("while the job runs; first " HOLD_ADVICE), review);
        }
    }
    update_destroy(&update);
}

void
update_webhook_mutate_child(const struct job_webhook *hook, const struct job_kind *kind,
                            struct review *review)
{
    /* An operator may copy its job's new size to the child before it copies the suspension. */
    struct job_versions update = update_decode(kind, review);
    const struct job *owner =
        control_find_owner(hook->control, review->namespace, &update.job->owner);
    bool grows = false;
    for (size_t i = 0; i < update.job->pod_sets->n; i++) {
        grows |= job_update_grows(update.job, update.old, i);
    }
    if (grows && owner && owner->suspended) {
        job_webhook_set_suspend(kind, review, true);
    } else if (grows) {
        review->needs_recheck = true; /* The owner's edit may not have reached Usher yet. */
    }
    update_destroy(&update);
}

void
update_webhook_validate_child(const struct job_webhook *hook, const struct job_kind *kind,
                              struct review *review)
{
    struct job_versions update = update_decode(kind, review);
    const struct job *child = update.job;
    const struct job *owner = control_find_owner(hook->control, review->namespace, &child->owner);
    bool may_grow = owner && (child->suspended || !owner->suspended);
    for (size_t i = 0; i < child->pod_sets->n; i++) {
        if (job_update_grows(child, update.old, i) &&
            !(may_grow && job_declares_child_pod_set(owner, child, review->object, i))) {
            refuse_growth(child, i,
                          xasprintf("than its queued %.63s %.253s is charged for; edit that",
                                    str_or(child->owner.kind, ""), str_or(child->owner.name, "")),
                          review);
            review->needs_recheck = true;
        }
    }
    if (owner && owner->suspended && update.old->suspended && !child->suspended) {
        struct field suspend = field_get(&review->root, kind->suspend_path);
        field_fail(&suspend, FIELD_FORBIDDEN, "must stay true until Usher starts its %.63s %.253s",
                   owner->kind->kind, owner->meta.name);
        review->needs_recheck = true;
    }
    update_destroy(&update);
}

/* Whether 'scale' is newer than the cached job, which may therefore have started since. */
static bool
is_newer(const cJSON *scale, const struct job *job)
{
    return kube_version(scale) > job->meta.version;
}

static void
refuse_child_scale(const struct field *replicas, const char *owner_kind, const char *owner_name)
{
    field_fail(replicas, FIELD_FORBIDDEN,
               "cannot rise above what its queued %.63s %.253s is charged for; edit that",
               owner_kind, owner_name);
}

static void
check_job_scale(const struct job_webhook *hook, const struct job *job, const struct field *replicas,
                const struct review *review)
{
    bool queued =
        job->queue_name || job_webhook_context(hook, review->namespace).manages_unlabelled;
    if (control_has_queued_ancestor(hook->control, review->namespace, &job->owner)) {
        refuse_child_scale(replicas, job->owner.kind, job->owner.name);
    } else if (queued && is_running(job)) {
        field_fail(replicas, FIELD_FORBIDDEN,
                   "cannot rise through the scale subresource while the job runs; edit the %s "
                   "itself, which stops it and queues it again",
                   job->kind->kind);
    } else if (queued && job->suspended && is_newer(review->old, job)) {
        field_fail(replicas, FIELD_FORBIDDEN,
                   "Usher cannot tell yet whether the job has started; try again");
    }
}

void
update_webhook_validate_scale(void *aux, struct review *review)
{
    const struct job_webhook *hook = aux;
    struct field replicas = field_get(&review->root, "spec.replicas");
    int64_t wanted = json_int(review->object, "spec.replicas", 0);
    if (wanted <= json_int(review->old, "spec.replicas", 0)) {
        return;
    }
    const char *group = json_string(review->request, "resource.group");
    const char *plural = str_or(json_string(review->request, "resource.resource"), "");
    const char *name = str_or(json_string(review->object, "metadata.name"), "");
    const struct job *job = control_find_job(hook->control, group, plural, review->namespace, name);
    const struct job *wrapper =
        control_find_wrapper(hook->control, plural, review->namespace, name);
    if (job) {
        check_job_scale(hook, job, &replicas, review);
    } else if (wrapper && wanted > job_find_wrapped(wrapper, plural, name)->count) {
        refuse_child_scale(&replicas, wrapper->kind->kind, wrapper->meta.name);
    }
    if (review->errors.list.n) {
        review->needs_recheck = true;
    }
}
