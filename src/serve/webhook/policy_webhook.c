#include "policy_webhook.h"

#include "usher/control/submissions.h"
#include "usher/jobs/serving_owner.h"

void
policy_webhook_validate(void *aux, struct review *review)
{
    const struct job_webhook *hook = aux;
    struct policy_context context = control_policy_context(hook->control);
    struct field_errors warnings = {0};
    validate_policy(review->object, review->old, &review->errors);
    policy_find_warnings(review->object, &context, &warnings);
    VEC_FOR_EACH (warning, &warnings.list) {
        review_warn(review, "%s %s: %s: %s", json_string(review->object, "kind"),
                    str_or(json_string(review->object, "metadata.name"), ""), warning->path,
                    warning->detail);
    }
    field_errors_destroy(&warnings);
}

static const char *
annotation_or_label(const struct review *review, const char *key)
{
    return str_or(review_annotation(review, key), review_label(review, key));
}

static void
describe_workload(const struct review *review, struct submission *submission)
{
    submission->local_queue = json_string(review->object, "spec.queueName");
    submission->old_local_queue = json_string(review->old, "spec.queueName");
    submission->n_workloads = json_bool(review->object, "spec.active", true);
}

static void
describe_serving_owner(const struct job_webhook *hook, const struct job_kind *kind,
                       struct submission *submission)
{
    if (serving_kind_is(kind, SERVING_DEPLOYMENT)) {
        /* Its pods are submitted one by one.  This only tells its author early. */
        submission->n_workloads =
            !submission->is_update && json_int(submission->object, "spec.replicas", 1) > 0;
        submission->is_dry_run = true;
    } else {
        const struct serving_owner *owner =
            serving_owner_decode(kind, submission->object, hook->config);
        submission->n_workloads = owner->scaled_to_zero ? 0 : owner->n_groups;
        rc_unref(owner);
    }
}

static bool
has_finished(const struct job_webhook *hook, const cJSON *object)
{
    const struct job_kind *kind = control_job_kind(hook->control, json_string(object, "apiVersion"),
                                                   str_or(json_string(object, "kind"), ""));
    const struct job *job = kind ? job_decode(kind, object) : NULL;
    bool finished = job && job->outcome != JOB_UNFINISHED;
    rc_unref(job);
    return finished;
}

static bool
means_hold(const char *annotation)
{
    bool held;
    return meta_parse_bool(annotation, &held) && held;
}

/* Leaves 'n_workloads' at 0 if the object adds no waiting workload. */
static void
describe_job(const struct job_webhook *hook, const struct review *review,
             struct submission *submission)
{
    const struct job_kind *serving = serving_kind_of(review->object);
    submission->local_queue = review_label(review, LABEL_QUEUE_NAME);
    submission->is_resume = means_hold(meta_annotation(review->old, ANNOTATION_HOLD));
    submission->old_local_queue =
        submission->is_resume ? NULL : meta_label(review->old, LABEL_QUEUE_NAME);

    /* The pods of a StatefulSet or a LeaderWorkerSet name a prebuilt Workload too. */
    if (str_equal(submission->local_queue, submission->old_local_queue) ||
        means_hold(review_annotation(review, ANNOTATION_HOLD)) ||
        annotation_or_label(review, LABEL_PREBUILT_WORKLOAD) ||
        !job_webhook_manages_namespace(hook, review->namespace) ||
        (review->old && has_finished(hook, review->old))) {
        return;
    }
    if (serving) {
        describe_serving_owner(hook, serving, submission);
        return;
    }
    if (str_equal(json_string(review->object, "kind"), pod_kind.kind)) {
        submission->pod_group = annotation_or_label(review, LABEL_POD_GROUP);
    }
    submission->n_workloads = 1;
}

void
policy_webhook_limit_pending(void *aux, struct review *review)
{
    const struct job_webhook *hook = aux;
    bool is_workload = str_equal(json_string(review->object, "apiVersion"), KUEUE_API_VERSION);
    struct submission submission = {
        .request = json_string(review->request, "uid"),
        .object = review->object,
        .namespace = review->namespace,
        .user = str_nonempty(review_annotation(review, ANNOTATION_USER)),
        .queued_at = usec_parse(review_annotation(review, ANNOTATION_QUEUED_AT)),
        .is_update = review->old != NULL,
        .is_dry_run = json_bool(review->request, "dryRun", false),
    };
    if (is_workload) {
        describe_workload(review, &submission);
    } else {
        describe_job(hook, review, &submission);
    }
    struct buf refusal = {0};
    if (submission.n_workloads && !review->errors.list.n &&
        !str_equal(submission.local_queue, submission.old_local_queue) &&
        !control_allow_submission(hook->control, &submission, &refusal)) {
        struct field cause = is_workload ? field_get(&review->root, "spec.queueName")
                             : submission.is_resume
                                 ? FIELD_ANNOTATION(&review->root, ANNOTATION_HOLD)
                                 : FIELD_LABEL(&review->root, LABEL_QUEUE_NAME);
        field_fail(&cause, FIELD_FORBIDDEN, "%s", buf_string(&refusal));
        /* One of the user's jobs may have just started or been deleted. */
        review->needs_recheck = true;
    }
    buf_destroy(&refusal);
}
