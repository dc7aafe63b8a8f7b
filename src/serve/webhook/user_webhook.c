#include "user_webhook.h"

#include <string.h>

#include "serving_owner_webhook.h"
#include "usher/jobs/serving_owner.h"
#include "usher/jobs/user.h"

#define MAX_USER_SIZE 512

#define LABELS "metadata.labels"
#define ANNOTATIONS "metadata.annotations"

/* The kinds of Kubernetes that make objects from templates, but for Job, which Usher watches. */
static const struct {
    struct kube_resource resource;
    bool has_user; /* The webhook sees this kind. */
} built_in_owners[] = {
    {{"batch", "v1", "cronjobs", "CronJob"}, true},
    {{"apps", "v1", "deployments", "Deployment"}, true},
    {{"apps", "v1", "replicasets", "ReplicaSet"}, true},
    {{"apps", "v1", "statefulsets", "StatefulSet"}, true},
    {{"apps", "v1", "daemonsets", "DaemonSet"}, false},
    {{"", "v1", "replicationcontrollers", "ReplicationController"}, false},
};

/* The owner of the object under review.  'resource.plural' is NULL if there is none, or if it is of
 * a kind that Usher does not know. */
struct found_owner {
    struct kube_resource resource;
    const char *user;
};

static bool
is_kind(const struct review *review, const char *kind)
{
    return str_equal(json_string(review->object, "kind"), kind);
}

static const char *
caller_of(const struct review *review)
{
    return json_string(review->request, "userInfo.username");
}

static bool
refers_to(const struct owner_ref *owner, const struct kube_resource *resource)
{
    size_t length = strchr(owner->api_version, '/') ? strcspn(owner->api_version, "/") : 0;
    return str_equal(owner->kind, resource->kind) && length == strlen(resource->group) &&
           !strncmp(owner->api_version, resource->group, length);
}

static struct found_owner
follow_reference(const struct job_webhook *hook, struct user_inquiry *inquiry,
                 const struct review *review, const struct owner_ref *owner)
{
    for (size_t i = 0; i < ARRAY_SIZE(built_in_owners); i++) {
        const struct kube_resource *resource = &built_in_owners[i].resource;
        if (refers_to(owner, resource)) {
            return (struct found_owner){
                *resource, built_in_owners[i].has_user
                               ? user_inquiry_owner_user(inquiry, review, resource, owner)
                               : NULL};
        }
    }
    const struct job_kind *kind = control_job_kind(hook->control, owner->api_version, owner->kind);
    if (!kind) {
        return (struct found_owner){0};
    }
    const struct job *job = control_find_owner(hook->control, review->namespace, owner);
    return (struct found_owner){{kind->group, kind->version, kind->plural, kind->kind},
                                job ? job->user : NULL};
}

static struct found_owner
find_owner(const struct job_webhook *hook, struct user_inquiry *inquiry,
           const struct review *review)
{
    /* A LeaderWorkerSet makes its pods through StatefulSets, which have no user. */
    const struct serving_owner *serving =
        is_kind(review, pod_kind.kind) ? serving_owner_webhook_find_owner(hook, review) : NULL;
    if (serving) {
        const struct job_kind *maker = &serving_kinds[SERVING_STATEFUL_SET];
        return (struct found_owner){{maker->group, maker->version, maker->plural, maker->kind},
                                    serving->job.user};
    }
    struct owner_ref *owner = rc_new(sizeof *owner);
    owner_ref_decode(owner, review->object, owner);
    struct found_owner found = owner->api_version && owner->kind && owner->name && owner->uid
                                   ? follow_reference(hook, inquiry, review, owner)
                                   : (struct found_owner){0};
    rc_unref(owner);
    return found;
}

static bool
may_submit_for(const struct job_webhook *hook, struct user_inquiry *inquiry,
               const struct review *review, const char *user)
{
    const atom_span *trusted = &hook->config->trusted_submitters;
    return ATOMS_CONTAIN(trusted, atom_find(caller_of(review))) ||
           user_inquiry_may_impersonate(inquiry, review, user);
}

static void PRINTF_LIKE(2, 3) warn(struct review *review, const char *format, ...)
{
    char *text = FORMAT_VARARGS(format);
    review_add_warning(review, text);
    free(text);
}

static void
check_name(struct review *review, const char *user)
{
    size_t size = 0;
    while ((unsigned char) user[size] >= ' ' && user[size] != '\x7f') {
        size++;
    }
    if (user[size] || size > MAX_USER_SIZE) {
        struct field field = FIELD_ANNOTATION(&review->root, ANNOTATION_USER);
        field_fail(&field, FIELD_FORBIDDEN,
                   "must be a user's name, of at most %d bytes and with no control characters",
                   MAX_USER_SIZE);
    }
}

/* The user that this request names, or NULL.  A value that was stored unseen is nobody's claim. */
static const char *
new_claim(const struct review *review)
{
    const char *claim = meta_annotation(review->object, ANNOTATION_USER);
    return str_equal(claim, meta_annotation(review->old, ANNOTATION_USER)) ? NULL : claim;
}

static const char *
choose_user(const struct job_webhook *hook, struct user_inquiry *inquiry, struct review *review)
{
    const char *caller = caller_of(review), *claim = new_claim(review);
    bool names_another = claim && !str_equal(claim, caller);
    struct found_owner owner = find_owner(hook, inquiry, review);
    if (owner.resource.plural && (owner.user || names_another) &&
        user_inquiry_is_controller(inquiry, review, &owner.resource)) {
        return str_or(owner.user, caller);
    }
    if (names_another && may_submit_for(hook, inquiry, review, claim)) {
        check_name(review, claim);
        return claim;
    }
    if (names_another) {
        warn(review,
             ANNOTATION_USER " is set to your name, %s: to submit for %s you need the right to "
                             "impersonate them, or a place in users.trustedSubmitters",
             caller, claim);
    }
    return caller;
}

/* A ReplicaSet is the same user's as its Deployment, also when that has none or has adopted it.
 * Otherwise the Deployment's controller, which copies annotations, would never stop trying. */
static bool
follow_deployment(const struct job_webhook *hook, struct user_inquiry *inquiry,
                  const struct review *review, const char **user)
{
    if (!is_kind(review, "ReplicaSet")) {
        return false;
    }
    struct found_owner owner = find_owner(hook, inquiry, review);
    *user = owner.user;
    return owner.resource.plural && user_inquiry_is_controller(inquiry, review, &owner.resource);
}

static const char *
keep_user(struct review *review)
{
    const char *user = meta_annotation(review->old, ANNOTATION_USER);
    if (new_claim(review)) {
        warn(review, ANNOTATION_USER " cannot be changed, so the user stays %s",
             str_or(user, UNKNOWN_USER));
    }
    return user;
}

/* Whether a template anywhere in 'json' has a queue label. */
static bool
has_queued_template(const cJSON *json) /* NOLINT(misc-no-recursion): the parser bounds the depth. */
{
    if (meta_has_label(json, LABEL_QUEUE_NAME)) {
        return true;
    }
    JSON_FOR_EACH (member, json) {
        if (has_queued_template(member)) {
            return true;
        }
    }
    return false;
}

/* Whether an object that has no user to keep gets one now. */
static bool
needs_user(const struct job_webhook *hook, const struct review *review)
{
    if (is_kind(review, pod_kind.kind)) {
        return review_label(review, LABEL_MANAGED);
    }
    if (is_kind(review, "Workload") || review_label(review, LABEL_QUEUE_NAME) ||
        new_claim(review)) {
        return true;
    }
    const struct job_kind *serving_kind = serving_kind_of(review->object);
    if (job_webhook_is_child(hook, review) ||
        (serving_kind && is_leader_worker_set_child(serving_kind, review->object))) {
        return false;
    }
    struct job_context context = job_webhook_context(hook, review->namespace);
    return (!review->old && (context.manages_unlabelled || context.has_default_queue)) ||
           (has_queued_template(review->object) && !has_queued_template(review->old));
}

static bool
has_user_to_keep(const struct review *review)
{
    if (is_kind(review, "Workload")) {
        return review->old != NULL;
    }
    /* An older CronJob can be given a user, also if it has a queue label. */
    if (is_kind(review, "CronJob") && new_claim(review)) {
        return user_of_object(review->old) != NULL;
    }
    /* The webhook does not see the creation of a pod that seems to be of a started job. */
    return user_is_guarded(review->old) &&
           (!is_kind(review, pod_kind.kind) || meta_has_label(review->old, LABEL_MANAGED));
}

static void
write_user(struct review *review, const char *user)
{
    bool is_guarded = is_kind(review, "Workload") || review_label(review, LABEL_QUEUE_NAME);
    if (user || is_guarded) {
        review_put_string(review, ANNOTATIONS, ANNOTATION_USER, user);
    }
    review_put_string(review, LABELS, LABEL_USER_CHECKED, user && !is_guarded ? "true" : NULL);
}

/* A request on a job reorders its user's jobs.  Whoever may patch a Workload asks there. */
static void
check_top_request(const struct job_webhook *hook, struct user_inquiry *inquiry,
                  struct review *review, const char *user)
{
    usec_t request = review->old ? top_request_read(review->object) : 0;
    if (request && request != top_request_read(review->old) && !is_kind(review, "Workload") &&
        !(user &&
          (str_equal(user, caller_of(review)) || may_submit_for(hook, inquiry, review, user)))) {
        struct field field = FIELD_ANNOTATION(&review->root, ANNOTATION_TOP);
        field_fail(&field, FIELD_FORBIDDEN,
                   "this job is of the user %s, and only they or someone who may patch Workloads "
                   "can put it first",
                   str_or(user, UNKNOWN_USER));
    }
}

void
user_webhook_mutate(const struct job_webhook *hook, struct user_inquiry *inquiry,
                    struct review *review)
{
    if (review->errors.list.n || (is_kind(review, "Workload") && own_user_name(hook->own_user) &&
                                  job_webhook_is_own_write(hook, review))) {
        return;
    }
    if (is_kind(review, "Binding")) {
        /* The API server copies a Binding's annotations to the pod. */
        review_put_string(review, ANNOTATIONS, ANNOTATION_USER, NULL);
        return;
    }
    const char *user;
    if (!follow_deployment(hook, inquiry, review, &user)) {
        user = has_user_to_keep(review)   ? keep_user(review)
               : needs_user(hook, review) ? choose_user(hook, inquiry, review)
                                          : NULL;
    }
    check_top_request(hook, inquiry, review, user);
    if (inquiry->failed) {
        struct field field = FIELD_ANNOTATION(&review->root, ANNOTATION_USER);
        field_fail(&field, FIELD_FORBIDDEN,
                   "Usher cannot tell whose this is, since the API server has not answered it; try "
                   "again");
    } else {
        write_user(review, user);
    }
}
